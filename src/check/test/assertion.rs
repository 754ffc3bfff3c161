//! What a test can say of a rendered file, or of a value within it. Its values are fixtures, so failures show them.

use fancy_regex::Regex;
use similar::TextDiff;

use crate::fault::{Fault, Position, Result};
use crate::job::RenderedFile;
use crate::template::handlebars::{equal, json, yaml as to_yaml};
use crate::yaml::{self, Lookup, Pointer, Value, route};

/// How many lines of a value a failure shows.
const MOST_LINES: usize = 40;

/// A value within a YAML or JSON file.
#[derive(Clone)]
pub(super) struct Place {
    pub document: usize,
    pub path: Pointer,
}

pub(super) enum Assertion {
    Equals(Value),
    /// The flag is false where the opposite is expected.
    Contains(Value, bool),
    Matches(Box<Regex>, bool),
    Exists(bool),
}

impl Place {
    /// A path that does not fit the file is a fault, and no proof that something is absent.
    fn find(&self, file: &RenderedFile) -> Result<Option<Value>> {
        let documents = yaml::parse_all(&file.content, &Position::file(format!("the rendered {}", file.destination)))?;
        match documents.get(self.document).map(|root| self.path.look_up(root)) {
            Some(Lookup::Found(node)) => Ok(Some(route::as_written(node))),
            Some(Lookup::Wrong(fault)) => Err(fault.note(format!("the path does not fit {}", file.destination)).into()),
            Some(Lookup::Absent(_)) | None => Ok(None),
        }
    }
}

pub(super) fn check(file: &RenderedFile, place: Option<&Place>, assertion: &Assertion) -> Result<()> {
    let (subject, found) = match place {
        Some(place) => {
            (format!("/{} in {}", place.path.text().trim_start_matches('/'), file.destination), place.find(file)?)
        }
        None => (file.destination.clone(), Some(String::from_utf8_lossy(&file.content).into_owned().into())),
    };
    let not = |is_wanted: &bool| if *is_wanted { "" } else { "not " };
    let (value, holds, wanted) = match (assertion, &found) {
        (Assertion::Exists(false), None) => return Ok(()),
        (_, None) => return Err(Fault::new(format!("there is no {subject}")).into()),
        (Assertion::Exists(is_wanted), Some(value)) => (value, *is_wanted, "not exist".to_owned()),
        (Assertion::Equals(expected), Some(value)) if !equal(expected, value) => {
            let as_text = expected.as_str().zip(value.as_str()).map(|(expected, value)| diff(expected, value));
            let shown = as_text.unwrap_or_else(|| diff(&(to_yaml(expected) + "\n"), &(to_yaml(value) + "\n")));
            return Err(Fault::new(format!("{subject} is not as expected")).note(shown).into());
        }
        (Assertion::Equals(_), Some(_)) => return Ok(()),
        (Assertion::Contains(part, is_wanted), Some(value)) => {
            let cannot =
                || Fault::new(format!("{subject} is {}, which cannot contain {}", value.type_name(), part.type_name()));
            (
                value,
                contains(value, part).ok_or_else(cannot)? == *is_wanted,
                format!("{}contain {}", not(is_wanted), json(part)),
            )
        }
        (Assertion::Matches(pattern, is_wanted), Some(value)) => {
            let matched =
                pattern.is_match(&shown(value)).map_err(|error| Fault::new(format!("the pattern gave up: {error}")))?;
            (value, matched == *is_wanted, format!("{}match /{}/", not(is_wanted), pattern.as_str()))
        }
    };
    if holds {
        return Ok(());
    }
    let lines = shown(value).lines().take(MOST_LINES).collect::<Vec<_>>().join("\n");
    Err(Fault::new(format!("{subject} should {wanted}")).note(format!("it is:\n{lines}")).into())
}

fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| to_yaml(value), str::to_owned)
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
