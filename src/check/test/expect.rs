//! Reads what a test expects.

use super::assertion::Assertion;
use super::pattern;
use super::subject::{Defaults, INHERITED_KEYS, Subject};
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::{Node, Value, route};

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
        subject: Subject,
        assertion: Assertion,
    },
}

/// What the checks in one item of `expect` are about.
struct Target<'a> {
    /// The file that the item itself names.
    named_file: Option<&'a str>,
    /// That, or else the test's.
    file: Option<&'a str>,
    subject: Subject,
}

impl Expectation {
    /// One item of `expect`, which may hold several checks of the same thing.
    pub fn parse(item: &Node, defaults: &Defaults) -> Result<Vec<Self>> {
        let entries = item.want_map("an expectation")?;
        let known = [&CHECKS[..], &INHERITED_KEYS, &["path", "document"]].concat();
        item.unknown_keys("an expectation", &known).strict().or(())?;
        let defaults = defaults.with(item);
        let file = defaults.file.as_ref().map(|file| file.want_text("'file'")).transpose()?;
        let target = Target { named_file: item.get("file").and(file), file, subject: Subject::parse(item, &defaults)? };
        let written = entries.iter().filter(|(key, _)| CHECKS.contains(&key.key_text()));
        let checks = Faults::gather(
            written.map(|(key, value)| Ok(Self { at: key.at.clone(), check: check(key, value, &target)? })),
        )?;
        if checks.is_empty() {
            return Err(checks_nothing(item).help(format!("add one of {}", CHECKS.join(", "))).into());
        }
        for key in ["path", "document", "section", "lines"] {
            let looks_at_key = |one: &Self| match &one.check {
                Check::Content { assertion: Assertion::Exists(_), .. } => key != "lines",
                Check::Content { .. } => true,
                _ => false,
            };
            if item.get(key).is_some_and(|value| value.as_bool() != Some(false)) && !checks.iter().any(looks_at_key) {
                return Err(Fault::new(format!("no check here looks at '{key}'")).at(&item.at).into());
            }
        }
        Ok(checks)
    }
}

fn check(key: &Node, value: &Node, target: &Target) -> Result<Check> {
    let (name, subject) = (key.key_text(), &target.subject);
    let (what, is_wanted) = (format!("'{name}'"), !name.starts_with("not_"));
    let text = |node: &Node| match node.want_text(&what)? {
        "" => Err(Faults::from(checks_nothing(node))),
        text => Ok(text.to_owned()),
    };
    let items = || match value.as_list() {
        Some([]) => Err(Faults::from(checks_nothing(value))),
        Some(items) => Ok(items),
        None => Ok(std::slice::from_ref(value)),
    };
    // No line has space around it or a break within it, so `not_contains` could not fail on one that had.
    let line_or_text = |node: &Node| match text(node)? {
        text if !subject.is_lines() => Ok(Value::from(text)),
        text if text.trim().lines().count() == 1 => Ok(Value::from(text.trim())),
        _ => Err(Fault::new("under 'lines', each item must be one line").at(&node.at).into()),
    };
    let assertion = match name {
        "error" => return Ok(Check::Error { text: text(value)?, file: target.named_file.map(str::to_owned) }),
        "warning" => return Ok(Check::Warning(text(value)?)),
        "snapshot" if value.want_bool(&what)? => return Ok(Check::Snapshot(target.file.map(str::to_owned))),
        "snapshot" => return Err(checks_nothing(value).into()),
        "exists" => Assertion::Exists(value.want_bool(&what)?),
        "matches" | "not_matches" => {
            let patterns = items()?.iter().map(|item| text(item).and_then(|_| Ok(*pattern::parse(item, &what)?)));
            Assertion::Matches(Faults::gather(patterns)?, is_wanted)
        }
        "equals" if subject.is_lines() => {
            let lines = value.want_list("'equals' under 'lines'")?.iter().map(line_or_text);
            Assertion::Equals(Value::list(Faults::gather(lines)?))
        }
        "equals" if subject.is_value() => Assertion::Equals(route::as_written(value)),
        "equals" => Assertion::Equals(value.want_text(&what)?.into()),
        _ if subject.is_value() && value.text() != Some("") => Assertion::Contains(route::as_written(value), is_wanted),
        _ => Assertion::Contains(Value::list(Faults::gather(items()?.iter().map(line_or_text))?), is_wanted),
    };
    let Some(file) = target.file else {
        return Err(Fault::new("this expectation names no file")
            .at(&key.at)
            .help("add 'file', here or to the test")
            .into());
    };
    Ok(Check::Content { file: file.to_owned(), subject: subject.clone(), assertion })
}

fn checks_nothing(node: &Node) -> Fault {
    Fault::new("this expectation checks nothing").at(&node.at)
}
