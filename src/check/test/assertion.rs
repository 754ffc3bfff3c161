//! What a test can say of a rendered file, or of a value within it. Its values are fixtures, so failures show them.

use fancy_regex::Regex;
use similar::TextDiff;

use super::pattern::is_match;
use super::subject::Subject;
use crate::fault::{Fault, Result};
use crate::job::RenderedFile;
use crate::template::handlebars::{equal, json, yaml as to_yaml};
use crate::yaml::Value;

/// How many lines of a value a failure shows.
const MOST_LINES: usize = 40;

pub(super) enum Assertion {
    Equals(Value),
    /// The flag is false where the opposite is expected, of each item if there are several.
    Contains(Value, bool),
    Matches(Vec<Regex>, bool),
    Exists(bool),
}

pub(super) fn check(file: &RenderedFile, subject: &Subject, assertion: &Assertion) -> Result<()> {
    let value = match (subject.find(file)?, assertion) {
        (Ok(value), _) => value,
        (Err(_), Assertion::Exists(false)) => return Ok(()),
        (Err(absence), _) => return Err(absence.into()),
    };
    let name = subject.name(file);
    let text = || match value.as_str() {
        Some(text) => text.to_owned(),
        None if subject.is_lines() => value.texts().join("\n"),
        None => to_yaml(&value),
    };
    let not = |is_wanted: &bool| if *is_wanted { "" } else { "not " };
    let mut unmet = Vec::new();
    match assertion {
        Assertion::Exists(is_wanted) => unmet.extend((!is_wanted).then(|| "not exist".to_owned())),
        Assertion::Equals(expected) if equal(expected, &value) => {}
        Assertion::Equals(expected) => {
            let as_text = expected.as_str().zip(value.as_str()).map(|(expected, value)| diff(expected, value));
            let shown = as_text.unwrap_or_else(|| diff(&(to_yaml(expected) + "\n"), &(to_yaml(&value) + "\n")));
            return Err(Fault::new(format!("{name} is not as expected")).note(shown).into());
        }
        Assertion::Contains(expected, is_wanted) => {
            let noun = if subject.is_lines() { "the line " } else { "" };
            for part in parts(expected, &value) {
                let cannot = || format!("{name} is {}, which cannot contain {}", value.type_name(), part.type_name());
                if contains(&value, part).ok_or_else(|| Fault::new(cannot()))? != *is_wanted {
                    unmet.push(format!("{}contain {noun}{}", not(is_wanted), json(part)));
                }
            }
        }
        Assertion::Matches(patterns, is_wanted) => {
            let text = text();
            for pattern in patterns {
                if is_match(pattern, &text)? != *is_wanted {
                    unmet.push(format!("{}match /{}/", not(is_wanted), pattern.as_str()));
                }
            }
        }
    }
    let Some((first, others)) = unmet.split_first() else { return Ok(()) };
    let fault = Fault::new(format!("{name} should {first}"));
    let fault = others.iter().fold(fault, |fault, other| fault.note(format!("it should also {other}")));
    Err(fault.note(format!("it is:\n{}", beginning(&text()))).into())
}

/// The first lines of a long text, and how many more there are.
pub(super) fn beginning(text: &str) -> String {
    let mut lines = text.lines();
    let shown = lines.by_ref().take(MOST_LINES).collect::<Vec<_>>().join("\n");
    match lines.count() {
        0 => shown,
        more => format!("{shown}\n… and {more} more"),
    }
}

/// A list stands for its items, unless it may itself be an item of `whole`.
fn parts<'a>(expected: &'a Value, whole: &Value) -> &'a [Value] {
    let holds_lists = whole.as_list().is_some_and(|items| items.iter().any(|item| item.as_list().is_some()));
    expected.as_list().filter(|items| !items.is_empty() && !holds_lists).unwrap_or(std::slice::from_ref(expected))
}

/// Whether a string has that text, a list that item, or a map that key or those entries.
fn contains(whole: &Value, part: &Value) -> Option<bool> {
    match (whole, part) {
        (Value::Text(text), Value::Text(part)) => Some(text.contains(&**part)),
        (Value::List(items), _) => Some(items.iter().any(|item| equal(item, part))),
        (Value::Map(entries), Value::Text(key)) => Some(entries.contains_key(key)),
        (Value::Map(entries), Value::Map(some)) if !some.is_empty() => {
            Some(some.iter().all(|(key, part)| entries.get(key).is_some_and(|v| equal(v, part))))
        }
        _ => None,
    }
}

pub(super) fn diff(expected: &str, rendered: &str) -> String {
    TextDiff::from_lines(expected, rendered).unified_diff().header("expected", "rendered").to_string()
}
