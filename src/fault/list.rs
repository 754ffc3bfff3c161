//! Several faults, so that one run can report all that is wrong.

use std::fmt;
use std::path::Path;

use super::position::Lines;
use super::single::{Fault, Severity};

/// The outcome of a step that reports every fault it finds, not just the first.
pub type Result<T> = std::result::Result<T, Faults>;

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
