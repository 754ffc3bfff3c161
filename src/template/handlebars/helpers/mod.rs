//! The helpers. Each exists twice: in a `.rs` file for local rendering, and as `h_NAME` in the `.rb` file beside it for
//! directors. A property test holds the twins equal. Argument types are checked from the tables, for both.

mod collections;
mod dialect;
mod encodings;
mod formats;
mod logic;
mod numbers;
mod patterns;
pub(super) mod runtime;
mod size;
mod text;

use std::collections::HashSet;

pub(super) use collections::{lookup, merged};
pub use formats::{json, json_string, yaml};
pub use logic::equal;
pub(super) use size::steps;

use super::tree::Expr;
use crate::fault::Fault;
use crate::yaml::{Map, Value};

/// Each lambda stands alone between blank lines, has one statement to a line, and calls only those above it.
/// Their order is compiled into jobs.
const RUBY: [&str; 8] = [
    include_str!("runtime.rb"),
    include_str!("logic.rb"),
    include_str!("numbers.rb"),
    include_str!("collections.rb"),
    include_str!("text.rb"),
    include_str!("formats.rb"),
    include_str!("encodings.rb"),
    include_str!("patterns.rb"),
];

const TABLES: [&[Helper]; 7] = [
    logic::HELPERS,
    collections::HELPERS,
    text::HELPERS,
    formats::HELPERS,
    encodings::HELPERS,
    numbers::HELPERS,
    patterns::HELPERS,
];

/// More than this would nest `and`, `or` and `coalesce` too deeply for Ruby's parser.
const MAX_ARGUMENTS: usize = 200;

/// A larger value is worked out while rendering, and not written out in the compiled template.
const MAX_FOLDED_VALUES: usize = 100_000;

type Outcome = Result<Value, String>;

/// Checks or rewrites a call's arguments once, while the job is built.
type Prepare = fn(&mut [Expr]) -> Result<(), Fault>;

/// What a helper accepts as an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Takes {
    Any,
    /// A string, or a number or boolean as it prints.
    Text,
    Integer,
    List,
    /// A map, or null for an empty one.
    Map,
}

#[derive(Debug)]
pub struct Helper {
    pub name: &'static str,
    takes: &'static [Takes],
    /// How many arguments it needs. It accepts as many as `takes` lists, or any number if it `repeats` them.
    needs: usize,
    repeats: bool,
    prepare: Prepare,
    body: fn(&[Value]) -> Outcome,
}

impl Helper {
    const fn new(name: &'static str, takes: &'static [Takes], body: fn(&[Value]) -> Outcome) -> Self {
        Self { name, takes, needs: takes.len(), repeats: false, prepare: |_| Ok(()), body }
    }

    const fn prepared_by(self, prepare: Prepare) -> Self {
        Self { prepare, ..self }
    }

    const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    const fn last_is_optional(self) -> Self {
        Self { needs: self.needs - 1, ..self }
    }

    /// Whether its result is an argument, or a part of one, so that a call costs the same whatever its size.
    pub(super) fn only_selects(&self) -> bool {
        self.takes.is_empty() || self.name == "lookup"
    }

    pub(super) fn run(&self, arguments: &[Value]) -> Outcome {
        // Only a helper that takes any number of lists or maps can make one that is larger than each.
        if self.repeats && self.takes != [Takes::Text] && !size::are_within(arguments, size::MAX_VALUES) {
            return Err(size::too_large());
        }
        let value = (self.body)(arguments)?;
        size::text_fits(text_of(&value).len()).map(|()| value)
    }

    /// A call that first checks each argument's type. One whose arguments are all known is worked out now.
    pub(super) fn checked_call(&'static self, arguments: Vec<Expr>) -> Result<Expr, Fault> {
        let (given, listed) = (arguments.len(), self.takes.len());
        let fits = if self.repeats { given.is_multiple_of(listed) && given <= MAX_ARGUMENTS } else { given <= listed };
        if given < self.needs || !fits {
            let wanted = match (self.repeats, listed) {
                (true, 1) => format!("from 1 to {MAX_ARGUMENTS} arguments"),
                (true, _) => "pairs of arguments".to_owned(),
                (false, 1) => "1 argument".to_owned(),
                (false, _) if self.needs < listed => format!("{} or {listed} arguments", self.needs),
                (false, _) => format!("{listed} arguments"),
            };
            return Err(Fault::new(format!("'{}' takes {wanted}, not {given}", self.name)));
        }
        let checked = arguments.into_iter().zip(self.takes.iter().cycle()).map(|(argument, takes)| {
            match runtime::check_for(*takes) {
                Some(check) => folded(check, vec![argument, Expr::Literal(self.name.into())]),
                None => argument,
            }
        });
        let mut arguments: Vec<_> = checked.collect();
        (self.prepare)(&mut arguments)?;
        Ok(folded(self, arguments))
    }
}

fn folded(helper: &'static Helper, arguments: Vec<Expr>) -> Expr {
    let known =
        arguments.iter().map(|argument| if let Expr::Literal(value) = argument { Some(value.clone()) } else { None });
    let known = known.collect::<Option<Vec<_>>>().filter(|values| size::are_within(values, MAX_FOLDED_VALUES));
    let value = known.and_then(|values| helper.run(&values).ok());
    let value = value.filter(|value| size::are_within(std::slice::from_ref(value), MAX_FOLDED_VALUES));
    value.map_or(Expr::Call(helper, arguments), Expr::Literal)
}

pub(super) fn find(name: &str) -> Option<&'static Helper> {
    TABLES.into_iter().flatten().find(|helper| helper.name == name)
}

/// Every helper that a template can call.
pub fn names() -> impl Iterator<Item = &'static str> {
    TABLES.into_iter().flatten().map(|helper| helper.name).chain(super::expression::FORMS)
}

/// A call that the resolver itself makes, with arguments of the right types.
pub(super) fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    folded(find(name).expect("the resolver calls only helpers that exist"), arguments.into_iter().collect())
}

/// The Ruby twins of `used`, and of the helpers that those call, on one line.
pub(super) fn ruby_definitions(used: &[&str]) -> String {
    let mut needed: HashSet<&str> = used.iter().copied().collect();
    let mut definitions = Vec::new();
    for paragraph in RUBY.into_iter().rev().flat_map(|file| file.rsplit("\n\n")) {
        let lines: Vec<_> = paragraph.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
        let mut named = lines.iter().flat_map(|line| {
            line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter_map(|word| word.strip_prefix("h_"))
        });
        if named.next().is_some_and(|name| needed.contains(name)) {
            needed.extend(named);
            definitions.push(lines.join("; ") + "; ");
        }
    }
    definitions.into_iter().rev().collect()
}

/// The accessors below read arguments that have passed their checks.
fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn integer_of(value: &Value) -> i128 {
    if let Value::Int(number) = value { *number } else { 0 }
}

fn items_of(value: &Value) -> &[Value] {
    value.as_list().unwrap_or_default()
}

fn entries_of(value: &Value) -> impl Iterator<Item = (&std::sync::Arc<str>, &Value)> {
    value.as_map().into_iter().flat_map(Map::iter)
}
