//! Reads what a test expects.

use fancy_regex::{Regex, RegexBuilder};

use super::assertion::{Assertion, Place};
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::{Node, Pointer, Value, route};

const CHECKS: [&str; 9] =
    ["equals", "contains", "not_contains", "matches", "not_matches", "exists", "snapshot", "error", "warning"];

pub(super) struct Expectation {
    pub at: Position,
    pub check: Check,
}

pub(super) enum Check {
    /// With a `file`, only an error of the template that writes it will do.
    Error {
        text: String,
        file: Option<String>,
    },
    Warning(String),
    /// Of one file, or of all.
    Snapshot(Option<String>),
    Content {
        file: String,
        place: Option<Place>,
        assertion: Assertion,
    },
}

/// What the checks in one item of `expect` are about.
struct Subject<'a> {
    /// The file that the item itself names.
    named_file: Option<&'a str>,
    /// That, or else the test's.
    file: Option<&'a str>,
    place: Option<Place>,
}

impl Expectation {
    /// One item of `expect`, which may hold several checks of the same thing.
    pub fn parse(item: &Node, default_file: Option<&str>) -> Result<Vec<Self>> {
        let entries = item.want_map("an expectation")?;
        item.unknown_keys("an expectation", &[&CHECKS[..], &["file", "path", "document"]].concat()).strict().or(())?;
        let named_file = item.get("file").map(|file| file.want_text("'file'")).transpose()?;
        let subject = Subject { named_file, file: named_file.or(default_file), place: place(item)? };
        let written = entries.iter().filter(|(key, _)| CHECKS.contains(&key.key_text()));
        let checks = Faults::gather(
            written.map(|(key, value)| Ok(Self { at: key.at.clone(), check: check(key, value, &subject)? })),
        )?;
        if checks.is_empty() {
            return Err(checks_nothing(item).help(format!("add one of {}", CHECKS.join(", "))).into());
        }
        if subject.place.is_some() && !checks.iter().any(|one| matches!(one.check, Check::Content { .. })) {
            return Err(Fault::new("no check here looks at 'path' or 'document'").at(&item.at).into());
        }
        Ok(checks)
    }
}

fn check(key: &Node, value: &Node, subject: &Subject) -> Result<Check> {
    let name = key.key_text();
    let (what, is_wanted) = (format!("'{name}'"), !name.starts_with("not_"));
    let text = || match value.want_text(&what)? {
        "" => Err(Faults::from(checks_nothing(value))),
        text => Ok(text),
    };
    let assertion = match name {
        "error" => return Ok(Check::Error { text: text()?.to_owned(), file: subject.named_file.map(str::to_owned) }),
        "warning" => return Ok(Check::Warning(text()?.to_owned())),
        "snapshot" if value.want_bool(&what)? => return Ok(Check::Snapshot(subject.file.map(str::to_owned))),
        "snapshot" => return Err(checks_nothing(value).into()),
        "exists" => Assertion::Exists(value.want_bool(&what)?),
        "matches" | "not_matches" => Assertion::Matches(pattern(text()?, value)?, is_wanted),
        "equals" if subject.place.is_some() => Assertion::Equals(route::as_written(value)),
        "equals" => Assertion::Equals(value.want_text(&what)?.into()),
        _ if subject.place.is_some() && value.text() != Some("") => {
            Assertion::Contains(route::as_written(value), is_wanted)
        }
        _ => Assertion::Contains(Value::from(text()?), is_wanted),
    };
    let Some(file) = subject.file else {
        return Err(Fault::new("this expectation names no file")
            .at(&key.at)
            .help("add 'file', here or to the test")
            .into());
    };
    Ok(Check::Content { file: file.to_owned(), place: subject.place.clone(), assertion })
}

fn checks_nothing(node: &Node) -> Fault {
    Fault::new("this expectation checks nothing").at(&node.at)
}

fn pattern(text: &str, node: &Node) -> Result<Box<Regex>> {
    let built = RegexBuilder::new(text).multi_line(true).build();
    Ok(Box::new(built.map_err(|error| Fault::new(format!("invalid pattern: {error}")).at(&node.at))?))
}

fn place(item: &Node) -> Result<Option<Place>> {
    let (document, path) = (item.get("document"), item.get("path"));
    if document.is_none() && path.is_none() {
        return Ok(None);
    }
    let document = match document {
        Some(node) => {
            let index = node.as_int().and_then(|index| usize::try_from(index).ok());
            index.ok_or_else(|| node.must_be("'document'", "an index from 0"))?
        }
        None => 0,
    };
    let written = path.map_or(Ok("/"), |node| node.want_text("'path'"))?;
    let at = path.map_or(&item.at, |node| &node.at);
    if !written.starts_with('/') {
        return Err(Fault::new("a path starts with a slash, as in /users/0/name").at(at).into());
    }
    // A spare slash would name the empty key, which no file has.
    let steps: String = written.split('/').filter(|step| !step.is_empty()).flat_map(|step| ["/", step]).collect();
    let path = Pointer::parse(&steps).map_err(|faults| faults.map(|fault| fault.at(at)))?;
    Ok(Some(Place { document, path }))
}
