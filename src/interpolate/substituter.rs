//! One pass over a document, which gives each variable its value as it is met.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use indexmap::IndexMap;

use super::filled::FilledTexts;
use super::generate::Generator;
use super::report::{MOST_SUGGESTIONS_TRIED, Substitution};
use super::stand_ins::{Recipe, StandIns};
use super::unknown;
use super::variables::Variables;
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::go::Typed;
use crate::yaml::{Data, MAX_DEPTH, Node, Placeholder, placeholders};

/// How much variables may add to a document, in values. Every 64 bytes of text count as one more.
const MAX_ADDED_VALUES: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// Its options are being filled in.
    Pending,
    Ready,
    Missing,
    /// It cannot be generated, and a fault says why.
    Failed,
}

pub(super) struct Substituter<'a> {
    variables: &'a Variables,
    declarations: &'a [Node],
    declared: HashMap<&'a str, &'a Node>,
    pub generator: Option<Generator>,
    pub generated: IndexMap<String, Node>,
    /// What each of those was made from.
    pub recipes: HashMap<String, Recipe>,
    pub earlier: Option<&'a StandIns>,
    states: HashMap<&'a str, Standing>,
    depth: usize,
    added_values: usize,
    /// How many placeholders have been left in place so far.
    left: usize,
    /// Whether what is being filled in is only handed on, so that a made-up value will do.
    is_in_setting: bool,
    /// The stand-ins of variables that are not declared, by name and type.
    made_up: HashMap<(String, &'static str), Node>,
    pub filled: FilledTexts,
    pub found: Substitution,
    pub faults: Faults,
}

impl<'a> Substituter<'a> {
    pub(super) fn new(variables: &'a Variables, declarations: &'a [Node], generator: Option<Generator>) -> Self {
        let named = declarations.iter().rev().filter_map(|node| Some((name_of(node)?, node)));
        Self {
            variables,
            declarations,
            declared: named.collect(),
            generator,
            generated: IndexMap::new(),
            recipes: HashMap::new(),
            earlier: None,
            states: HashMap::new(),
            depth: 0,
            added_values: 0,
            left: 0,
            is_in_setting: false,
            made_up: HashMap::new(),
            filled: FilledTexts::default(),
            found: Substitution::default(),
            faults: Faults::new(),
        }
    }

    /// Goes through the declarations in order, and says of each whether it has a value.
    pub(super) fn resolve_declared(&mut self) -> Vec<bool> {
        let declarations = self.declarations;
        let resolve = |declaration: &Node| {
            let Some(name) = self.faults.keep(declaration.text_at("name", "a variable")) else { return false };
            let (state, first) = (self.resolve(name), self.declared[name]);
            if state == Standing::Missing {
                self.found.undefined.push((name.to_owned(), declaration.at.clone()));
            } else if !std::ptr::eq(first, declaration) {
                let fault = Fault::new(format!("variable '{name}' is declared twice")).at(&declaration.at);
                self.faults.push(fault.note(format!("it is first declared at {}", first.at)));
            }
            state == Standing::Ready
        };
        declarations.iter().map(resolve).collect()
    }

    fn value(&self, name: &str) -> Option<&Node> {
        self.generated.get(name).or_else(|| self.variables.get(name))
    }

    fn resolve(&mut self, name: &str) -> Standing {
        if !self.found.used.contains(name) {
            self.found.used.insert(name.to_owned());
        }
        let Some((&name, &declaration)) = self.declared.get_key_value(name) else {
            return if self.value(name).is_some() { Standing::Ready } else { Standing::Missing };
        };
        let cause = match self.states.get(name) {
            Some(Standing::Pending) => "depend on the variable itself".to_owned(),
            Some(state) => return *state,
            None if self.depth == MAX_DEPTH => format!("are reached through over {MAX_DEPTH} other variables"),
            None => {
                self.states.insert(name, Standing::Pending);
                self.depth += 1;
                let state = self.define(name, declaration);
                self.depth -= 1;
                self.states.insert(name, state);
                return state;
            }
        };
        self.faults.push(Fault::new(format!("the options of variable '{name}' {cause}")).at(&declaration.at));
        Standing::Failed
    }

    fn define(&mut self, name: &str, declaration: &Node) -> Standing {
        let mut options = declaration.get("options").cloned().unwrap_or_default();
        let left_before = self.left;
        self.fill_under("options", &mut options);
        // As in bosh, a variable whose options lack a value counts as missing even if it was given one.
        if self.left > left_before && !self.generator.as_ref().is_some_and(Generator::makes_stand_ins) {
            return Standing::Missing;
        }
        // The bosh CLI fills in a given value, but one that was exported is still the config server's to renew.
        let exported = self.variables.get(name).filter(|_| self.variables.exported.contains(name));
        let may_be_renewed = exported.is_some() && self.earlier.is_some() && declaration.get("type").is_some();
        if self.value(name).is_some() && !may_be_renewed {
            return Standing::Ready;
        }
        let authority = options.get("ca").and_then(Node::text).and_then(|ca| self.value(ca)).cloned();
        let (Some(generator), Some(kind)) = (&mut self.generator, declaration.get("type")) else {
            return Standing::Missing;
        };
        let recipe = Recipe { kind: kind.clone(), options, authority, consumes: declaration.get("consumes").cloned() };
        let value = match self.earlier.and_then(|earlier| earlier.0.get(name)) {
            Some(earlier) if earlier.is_kept(declaration, &recipe, self.variables.renewal) => {
                Ok(Some(exported.unwrap_or(&earlier.value).clone()))
            }
            Some(_) => generator.generate(&format!("{name}, renewed"), &recipe),
            None if exported.is_some() => Ok(exported.cloned()),
            None => generator.generate(name, &recipe),
        };
        match value.map(|value| value.or_else(|| exported.cloned())) {
            Ok(None) => Standing::Missing,
            Ok(Some(value)) => {
                self.generated.insert(name.to_owned(), value);
                self.recipes.insert(name.to_owned(), recipe);
                Standing::Ready
            }
            Err(faults) => {
                self.faults.extend(faults.map(|fault| Fault {
                    message: format!("cannot generate variable '{name}': {}", fault.message),
                    position: fault.position.clone().or_else(|| Some(declaration.at.clone())),
                    ..fault
                }));
                Standing::Failed
            }
        }
    }

    pub(super) fn fill(&mut self, node: &mut Node) {
        match &mut node.data {
            Data::List(items) => items.iter_mut().for_each(|item| self.fill(item)),
            Data::Map(entries) => {
                entries.iter_mut().for_each(|(key, value)| self.fill_under(key.key_text(), value));
                if entries.iter().any(|(key, _)| key.key_text().contains("((")) {
                    *entries = std::mem::take(entries).into_iter().map(|(key, value)| (self.key(key), value)).collect();
                }
            }
            Data::Scalar(scalar) if scalar.text.contains("((") => {
                let text = scalar.text.clone();
                node.data = self.filled_text(&text, &node.at);
            }
            Data::Scalar(_) => {}
        }
    }

    fn fill_under(&mut self, key: &str, value: &mut Node) {
        let was_in_setting = self.is_in_setting;
        self.is_in_setting |= unknown::is_setting(key, value);
        self.fill(value);
        self.is_in_setting = was_in_setting;
    }

    fn key(&mut self, written: Node) -> Node {
        let mut key = written.clone();
        self.fill(&mut key);
        if key.scalar().is_none() {
            self.faults.extend(key.must_be(&format!("the map key {}", written.key_text()), "a scalar"));
            return written;
        }
        key
    }

    fn filled_text(&mut self, text: &str, at: &Position) -> Data {
        let (mut filled, mut copied, mut pieces) = (String::new(), 0, Vec::new());
        for Placeholder { reference, span, spaced } in placeholders(text) {
            let Some(value) = self.referent(reference, at) else {
                self.left += 1;
                continue;
            };
            let piece = match value.typed() {
                _ if span.len() == text.len() => {
                    self.filled.add_whole(&value);
                    return value.data;
                }
                Some(Typed::Text(piece)) => piece.to_owned(),
                Some(Typed::Int(number)) => number.to_string(),
                other => {
                    let kind = if let Some(Typed::Float(_)) = other { "a decimal number" } else { value.type_name() };
                    let fault = Fault::new(format!("variable '{reference}' is {kind}, so it cannot be part of text"));
                    self.faults.push(fault.at(at).help("only strings and integers can: put the value in quotes"));
                    continue;
                }
            };
            if !spaced {
                filled.extend([&text[copied..span.start], &piece]);
                copied = span.end;
                pieces.push(piece);
            }
        }
        filled += &text[copied..];
        self.filled.add_pieces(&filled, pieces);
        Node::string(filled, at).data
    }

    /// The value that `name` or `name.key.0` refers to.
    fn referent(&mut self, reference: &str, at: &Position) -> Option<Node> {
        let (name, parts) = reference.split_once('.').map_or((reference, None), |(name, rest)| (name, Some(rest)));
        let parts: Vec<_> = parts.into_iter().flat_map(|parts| parts.split(['.', '/'])).collect();
        let whole = match self.resolve(name) {
            Standing::Ready if self.added_values <= MAX_ADDED_VALUES => self.value(name)?,
            Standing::Missing => return self.stand_in_for(name, &parts, reference, at),
            _ => return None,
        };
        let value = parts.iter().try_fold(whole, |value, part| member(value, part, reference, at)).cloned();
        let value = self.faults.keep(value)?;
        self.added_values += size(&value);
        if self.added_values > MAX_ADDED_VALUES {
            let message = format!("variables add more than the limit of {MAX_ADDED_VALUES} values to the document");
            self.faults.push(Fault::new(message).at(at));
        }
        Some(value)
    }

    /// Makes up what a variable with no value refers to, if that is allowed here, and otherwise notes its lack.
    fn stand_in_for(&mut self, name: &str, parts: &[&str], reference: &str, at: &Position) -> Option<Node> {
        let (rule, is_compared) =
            (self.variables.stand_in_rules.iter().rfind(|rule| rule.covers(name)), self.earlier.is_some());
        let usage = (name.to_owned(), at.clone());
        if !self.is_in_setting {
            self.found.structural.insert(usage.0.clone());
        }
        if !self.is_in_setting || (rule.is_none() && !is_compared) {
            self.found.unresolved.push(usage);
            return None;
        }
        if rule.is_none() {
            self.found.assumed.push(usage);
        }
        let declared = self.declared.get(name).and_then(|declaration| declaration.get("type")?.text());
        let stated = rule.and_then(|rule| rule.kind).or_else(|| unknown::known_type(declared?));
        let Some(kind) = stated.or_else(|| if let [field] = parts { unknown::type_with(field) } else { None }) else {
            self.found.untyped.push(at.clone());
            return Some(unknown::untyped(reference, at));
        };
        let whole = match self.made_up.entry((name.to_owned(), kind)) {
            Entry::Occupied(made) => made.into_mut(),
            Entry::Vacant(place) => place.insert(self.faults.keep(unknown::of_type(name, kind, is_compared, at))?),
        };
        self.faults.keep(parts.iter().try_fold(&*whole, |value, part| member(value, part, reference, at)).cloned())
    }
}

pub(super) fn name_of(declaration: &Node) -> Option<&str> {
    declaration.get("name")?.text()
}

fn member<'n>(value: &'n Node, part: &str, reference: &str, at: &Position) -> Result<&'n Node> {
    let found = match &value.data {
        Data::Map(entries) => entries.get(part),
        Data::List(items) => part.parse().ok().and_then(|index: isize| {
            items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs() })
        }),
        Data::Scalar(_) => None,
    };
    found.ok_or_else(|| {
        let keys = value.as_map().into_iter().flat_map(|entries| entries.iter()).map(|(key, _)| key.key_text());
        let fault = Fault::new(format!("cannot follow (({reference})): there is no '{part}' in {}", value.type_name()));
        fault
            .at(at)
            .note(format!("the value is at {}", value.at))
            .suggesting(part, keys.take(MOST_SUGGESTIONS_TRIED))
            .into()
    })
}

/// How many values a node holds. Every 64 bytes of text count as one more.
pub(super) fn size(node: &Node) -> usize {
    1 + match &node.data {
        Data::Scalar(scalar) => scalar.text.len() / 64,
        Data::List(items) => items.iter().map(size).sum(),
        Data::Map(entries) => entries.iter().map(|(key, value)| size(key) + size(value)).sum(),
    }
}
