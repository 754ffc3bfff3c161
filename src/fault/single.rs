//! One error or warning.

use std::fmt;
use std::path::Path;

use super::kind::Kind;
use super::position::{Lines, Position};
use super::rule::Rule;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

/// One error or warning. No field may hold a value that a user supplied, since any of those may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub severity: Severity,
    pub kind: Kind,
    pub rule: Option<Rule>,
    /// A short phrase in lower case.
    pub message: String,
    pub position: Option<Position>,
    /// The line at `position`. Only templates and specs are quoted.
    pub excerpt: Option<Box<str>>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            kind: Kind::Other,
            rule: None,
            message: message.into(),
            position: None,
            excerpt: None,
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(message).into_warning()
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// A failure to `action` a file, such as "read" or "create".
    pub fn io(action: &str, path: &Path, error: impl fmt::Display) -> Self {
        Self::new(format!("cannot {action} {}: {error}", path.display()))
    }

    pub fn at(self, position: &Position) -> Self {
        Self { position: position.is_known().then(|| position.clone()), ..self }
    }

    /// Places a fault that has no position of its own.
    pub fn or_at(self, position: &Position) -> Self {
        if self.position.is_some() { self } else { self.at(position) }
    }

    pub fn in_file(self, path: impl AsRef<Path>) -> Self {
        self.at(&Position::file(path))
    }

    /// Quotes the fault's line from `source`, the content of a template or spec.
    pub fn quoting(self, source: impl AsRef<[u8]>) -> Self {
        let lines = Lines::of(source.as_ref());
        self.quoting_from(source.as_ref(), &lines)
    }

    /// As [`Self::quoting`], for a file that may have many faults.
    pub fn quoting_from(self, source: &[u8], lines: &Lines) -> Self {
        let line = self.position.as_ref().and_then(|at| source.get(lines.range(at.line)?));
        let line = line.filter(|line| line.len() <= LONGEST_EXCERPT);
        Self { excerpt: line.map(|line| String::from_utf8_lossy(line).trim_end().into()), ..self }
    }

    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Says what to do.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Offers the candidate nearest to `name` as help, if one is near enough.
    pub fn suggesting<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match crate::suggest::nearest(name, candidates) {
            Some(nearest) => self.help(format!("did you mean '{}'?", nearest.as_ref())),
            None => self,
        }
    }

    pub fn rule(self, rule: Rule) -> Self {
        Self { rule: Some(rule), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.position {
            Some(position) => write!(f, "{position}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// A longer line is not written by hand, and a copy for each of its faults would be large.
const LONGEST_EXCERPT: usize = 2000;

impl Position {
    /// This file's content as text, or the fault of the first line that is not UTF-8.
    pub fn text<'a>(&self, content: &'a [u8]) -> Result<&'a str, Fault> {
        str::from_utf8(content).map_err(|error| {
            let line = content[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Fault::new("the file is not UTF-8 text").at(&self.moved(line, 0)).help("save it as UTF-8")
        })
    }
}
