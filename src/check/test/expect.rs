//! What a test can expect, and whether a rendering meets it. A test's values are fixtures, so failures show them.

use fancy_regex::{Regex, RegexBuilder};
use similar::TextDiff;

use super::Rendering;
use super::snapshot::Snapshots;
use super::suite::Test;
use crate::fault::{Fault, Faults, Position, Result};
use crate::job::RenderedFile;
use crate::template::handlebars::{equal, json, yaml as to_yaml};
use crate::yaml::{self, Node, Value, route};

const CHECKS: [&str; 9] =
    ["equals", "contains", "not_contains", "matches", "not_matches", "exists", "snapshot", "error", "warning"];

/// How many lines of a value a failure shows.
const MOST_LINES: usize = 40;

pub(super) struct Expectation {
    at: Position,
    check: Check,
}

enum Check {
    Error(String),
    Warning(String),
    /// Of one file, or of all.
    Snapshot(Option<String>),
    Content {
        file: String,
        place: Option<Place>,
        assertion: Assertion,
    },
}

/// A value within a YAML or JSON file.
#[derive(Clone)]
struct Place {
    document: usize,
    path: String,
}

enum Assertion {
    Equals(Value),
    /// The flag is false where the opposite is expected.
    Contains(Value, bool),
    Matches(Box<Regex>, bool),
    Exists(bool),
}

impl Expectation {
    /// One item of `expect`, which may hold several checks of the same thing.
    pub fn parse(item: &Node, default_file: Option<&str>) -> Result<Vec<Self>> {
        let entries = item.want_map("an expectation")?;
        item.unknown_keys("an expectation", &[&CHECKS[..], &["file", "path", "document"]].concat()).strict().or(())?;
        let named_file = item.get("file").map(|file| file.want_text("'file'")).transpose()?;
        let file = named_file.or(default_file).map(str::to_owned);
        let place = place(item)?;
        let checks = entries.iter().filter(|(key, _)| CHECKS.contains(&key.key_text())).map(|(key, value)| {
            let name = key.key_text();
            let (what, is_wanted) = (format!("'{name}'"), !name.starts_with("not_"));
            let text =
                || Some(value.want_text(&what)?).filter(|text| !text.is_empty()).ok_or_else(|| always_holds(value));
            let assertion = match name {
                "error" => return Ok(Self { at: key.at.clone(), check: Check::Error(text()?.to_owned()) }),
                "warning" => return Ok(Self { at: key.at.clone(), check: Check::Warning(text()?.to_owned()) }),
                "snapshot" if value.want_bool(&what)? => {
                    return Ok(Self { at: key.at.clone(), check: Check::Snapshot(file.clone()) });
                }
                "snapshot" => return Err(always_holds(value)),
                "exists" => Assertion::Exists(value.want_bool(&what)?),
                "matches" | "not_matches" => Assertion::Matches(pattern(text()?, value)?, is_wanted),
                "equals" if place.is_some() => Assertion::Equals(route::as_written(value)),
                "equals" => Assertion::Equals(value.want_text(&what)?.into()),
                _ if place.is_some() && value.text() != Some("") => {
                    Assertion::Contains(route::as_written(value), is_wanted)
                }
                _ => Assertion::Contains(text()?.into(), is_wanted),
            };
            let no_file =
                || Fault::new("this expectation names no file").at(&item.at).help("add 'file', here or to the test");
            Ok(Self {
                at: key.at.clone(),
                check: Check::Content { file: file.clone().ok_or_else(no_file)?, place: place.clone(), assertion },
            })
        });
        let nothing = || {
            Fault::new("this expectation checks nothing").at(&item.at).help(format!("add one of {}", CHECKS.join(", ")))
        };
        Ok(Some(Faults::gather(checks)?).filter(|checks| !checks.is_empty()).ok_or_else(nothing)?)
    }
}

fn always_holds(value: &Node) -> Faults {
    Fault::new("this expectation checks nothing").at(&value.at).into()
}

fn pattern(text: &str, node: &Node) -> Result<Box<Regex>> {
    let built = RegexBuilder::new(text).multi_line(true).build();
    Ok(Box::new(built.map_err(|error| Fault::new(format!("invalid pattern: {error}")).at(&node.at))?))
}

fn place(item: &Node) -> Result<Option<Place>> {
    let document = item.get("document").map(|node| {
        node.as_int()
            .and_then(|index| usize::try_from(index).ok())
            .ok_or_else(|| node.must_be("'document'", "an index from 0"))
    });
    let path = match item.get("path") {
        Some(node) if !node.want_text("'path'")?.starts_with('/') => {
            return Err(Fault::new("a path starts with a slash, as in /users/0/name").at(&node.at).into());
        }
        None if document.is_none() => return Ok(None),
        path => path.and_then(Node::text).unwrap_or("/"),
    };
    Ok(Some(Place { document: document.transpose()?.unwrap_or(0), path: path.to_owned() }))
}

impl Place {
    /// Steps are keys, indexes, and `key=value` for the list item that has that field.
    fn find(&self, file: &RenderedFile) -> Result<Option<Value>> {
        let documents = yaml::parse_all(&file.content, &Position::file(format!("the rendered {}", file.destination)))?;
        let mut steps =
            self.path.split('/').filter(|step| !step.is_empty()).map(|step| step.replace("~1", "/").replace("~0", "~"));
        let found = documents.get(self.document).and_then(|root| {
            steps.try_fold(root, |node, step| match (node.as_list(), step.split_once('=')) {
                (Some(items), Some((key, wanted))) => {
                    items.iter().find(|item| item.get(key).and_then(Node::text) == Some(wanted))
                }
                (Some(items), None) => items.get(step.parse::<usize>().ok()?),
                (None, _) => node.as_map()?.iter().find(|(key, _)| key.key_text() == step).map(|(_, value)| value),
            })
        });
        Ok(found.map(route::as_written))
    }
}

/// The failures of a test. An error that it does not expect is one, and so is a property that the job would ignore.
pub(super) fn check(test: &Test, rendering: &Rendering, snapshots: &mut Snapshots) -> Faults {
    let says = |fault: &Fault, text: &str| {
        [&fault.message].into_iter().chain(&fault.notes).chain(&fault.help).any(|line| line.contains(text))
    };
    let expects_error = test.expectations.iter().any(|expectation| matches!(expectation.check, Check::Error(_)));
    let is_expected =
        |fault: &Fault| test.expectations.iter().any(|e| matches!(&e.check, Check::Warning(text) if says(fault, text)));
    let is_ignored_input = |fault: &Fault| matches!(fault.rule, Some("undeclared-property") | None);
    let unexpected = rendering
        .faults
        .iter()
        .filter(|fault| if fault.is_error() { !expects_error } else { is_ignored_input(fault) && !is_expected(fault) });
    let mut failures = unexpected.cloned().collect::<Faults>().strict();
    if !failures.is_empty() {
        return failures;
    }
    for Expectation { at, check } in &test.expectations {
        let outcome = match check {
            Check::Error(text) | Check::Warning(text) => {
                let (wants_error, kind) =
                    if let Check::Error(_) = check { (true, "error") } else { (false, "warning") };
                let mut found = rendering.faults.iter().filter(|fault| fault.is_error() == wants_error);
                let failure = Fault::new(format!("no {kind} says '{text}'"));
                let failure = found.clone().fold(failure, |failure, fault| failure.note(format!("there is: {fault}")));
                if found.any(|fault| says(fault, text)) { Ok(()) } else { Err(failure.into()) }
            }
            Check::Snapshot(None) => snapshots.check_all(&rendering.files),
            Check::Snapshot(Some(file)) => rendered(rendering, file).and_then(|file| snapshots.check(file)),
            Check::Content { file, place: None, assertion: Assertion::Exists(false) } => {
                match rendered(rendering, file) {
                    Ok(_) => Err(Fault::new(format!("the job writes {file}")).into()),
                    Err(_) => Ok(()),
                }
            }
            Check::Content { file, place, assertion } => {
                rendered(rendering, file).and_then(|file| content(file, place.as_ref(), assertion))
            }
        };
        failures.extend(
            outcome.err().into_iter().flatten().map(|fault| Fault::new(fault.to_string()).at(at).with_advice_of(fault)),
        );
    }
    failures
}

impl Fault {
    fn with_advice_of(self, other: Fault) -> Self {
        Self { notes: other.notes, help: other.help, ..self }
    }
}

fn rendered<'a>(rendering: &'a Rendering, destination: &str) -> Result<&'a RenderedFile> {
    let missing = || {
        Fault::new(format!("the job writes no {destination}"))
            .suggesting(destination, rendering.files.iter().map(|f| &f.destination))
    };
    Ok(rendering.files.iter().find(|file| file.destination == destination).ok_or_else(missing)?)
}

fn content(file: &RenderedFile, place: Option<&Place>, assertion: &Assertion) -> Result<()> {
    let (subject, found) = match place {
        Some(place) => (format!("{} in {}", place.path, file.destination), place.find(file)?),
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
        (Value::Map(entries), Value::Map(some)) => {
            Some(some.iter().all(|(key, part)| entries.get(key).is_some_and(|v| equal(v, part))))
        }
        _ => None,
    }
}

pub(super) fn diff(expected: &str, rendered: &str) -> String {
    TextDiff::from_lines(expected, rendered).unified_diff().header("expected", "rendered").to_string()
}
