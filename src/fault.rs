//! What went wrong, where, and what to do about it. Every module reports through these types.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// The outcome of a step that reports every fault it finds, not just the first.
pub type Result<T> = std::result::Result<T, Faults>;

/// A place in a file. Lines and columns count from 1, and 0 means "not known".
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// How many characters it spans on that line.
    pub width: u32,
}

impl Position {
    /// A whole file.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { file: path.as_ref().to_string_lossy().into(), line: 0, column: 0, width: 0 }
    }

    /// Another place in the same file.
    pub fn moved(&self, line: usize, column: usize) -> Self {
        Self { file: self.file.clone(), line: line as u32, column: column as u32, width: 0 }
    }

    pub fn spanning(self, width: usize) -> Self {
        Self { width: width as u32, ..self }
    }

    /// This file's content as text, or the fault of the first line that is not UTF-8.
    pub fn text<'a>(&self, content: &'a [u8]) -> std::result::Result<&'a str, Fault> {
        str::from_utf8(content).map_err(|error| {
            let line = content[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Fault::new("the file is not UTF-8 text").at(&self.moved(line, 0)).help("save it as UTF-8")
        })
    }

    pub fn is_known(&self) -> bool {
        !self.file.is_empty()
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (0, _) => write!(f, "{}", self.file),
            (line, 0) => write!(f, "{}:{line}", self.file),
            (line, column) => write!(f, "{}:{line}:{column}", self.file),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

/// What happened, for code that must tell faults apart. Nothing reads a fault's message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Other,
    /// A template needed one of these properties, and none has a value.
    MissingProperty(Box<[String]>),
    /// A template needed this link.
    MissingLink(Box<str>),
    /// The spec requires a link that was not provided.
    UnresolvedLink,
    /// A director would refuse this property's value, or its lack of one, before it rendered anything.
    RefusedProperty(Box<str>),
    /// Something that was supplied has no effect.
    IgnoredInput,
    /// A map has one key twice.
    RepeatedKey,
    UndefinedConstant,
    OutOfTime,
    /// Ruby cannot be started.
    NoRuby,
    /// The release's folder has no job of that name.
    NoSuchJob,
}

/// One error or warning. No field may hold a value that a user supplied, since any of those may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub severity: Severity,
    pub kind: Kind,
    /// The name of the lint rule that this fault belongs to.
    pub rule: Option<&'static str>,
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

    pub fn rule(self, rule: &'static str) -> Self {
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

/// Where each line of a file ends.
#[derive(Debug)]
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(source: &[u8]) -> Self {
        let breaks = source.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
        Self(breaks.map(|(offset, _)| offset).chain([source.len()]).collect())
    }

    fn range(&self, line: u32) -> Option<Range<usize>> {
        let index = (line as usize).checked_sub(1)?;
        let end = *self.0.get(index)?;
        let start = if index == 0 { 0 } else { self.0[index - 1] + 1 };
        Some(start..end)
    }
}

/// Errors and warnings in the order found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults(Vec<Fault>);

impl Faults {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn push(&mut self, fault: Fault) {
        self.0.push(fault);
    }

    /// Records a step's faults so that the caller can go on looking for more.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|faults| self.extend(faults)).ok()
    }

    /// Every value, or the faults of every step that failed.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut faults = Self::new();
        let values = results.into_iter().filter_map(|result| faults.keep(result)).collect();
        faults.or(values)
    }

    /// These faults if there are any, else `value`.
    pub fn or<T>(self, value: T) -> Result<T> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }

    pub fn has_errors(&self) -> bool {
        self.iter().any(Fault::is_error)
    }

    pub fn map(self, change: impl FnMut(Fault) -> Fault) -> Self {
        self.into_iter().map(change).collect()
    }

    /// Quotes each fault's line from `source`, the content of a template or spec.
    pub fn quoting(self, source: &[u8]) -> Self {
        if self.is_empty() {
            return self;
        }
        let lines = Lines::of(source);
        self.map(|fault| fault.quoting_from(source, &lines))
    }

    /// Says what to do about each fault of one kind. Only a command knows which flags it has.
    pub fn advising(self, kind: Kind, help: &str) -> Self {
        self.map(|fault| if fault.kind == kind && fault.help.is_none() { fault.help(help) } else { fault })
    }

    /// Turns every warning into an error, as `--strict` asks.
    pub fn strict(self) -> Self {
        self.map(|fault| Fault { severity: Severity::Error, ..fault })
    }

    /// Drops each fault that repeats an earlier one.
    pub fn distinct(self) -> Self {
        self.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

impl std::ops::Deref for Faults {
    type Target = [Fault];

    fn deref(&self) -> &[Fault] {
        &self.0
    }
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Self(vec![fault])
    }
}

impl FromIterator<Fault> for Faults {
    fn from_iter<I: IntoIterator<Item = Fault>>(faults: I) -> Self {
        Self(faults.into_iter().collect())
    }
}

impl Extend<Fault> for Faults {
    fn extend<I: IntoIterator<Item = Fault>>(&mut self, faults: I) {
        self.0.extend(faults);
    }
}

impl IntoIterator for Faults {
    type Item = Fault;
    type IntoIter = std::vec::IntoIter<Fault>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))
    }
}

/// Names the file and the action in an I/O error: `fs::read(path).or_cannot("read", path)?`.
pub trait OrCannot<T> {
    fn or_cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: fmt::Display> OrCannot<T> for std::result::Result<T, E> {
    fn or_cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| Fault::io(action, path.as_ref(), error).into())
    }
}
