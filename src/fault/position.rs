//! Places in files.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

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

/// Where each line of a file ends.
#[derive(Debug)]
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(source: &[u8]) -> Self {
        let breaks = source.iter().enumerate().filter(|(_, byte)| **byte == b'\n');
        Self(breaks.map(|(offset, _)| offset).chain([source.len()]).collect())
    }

    pub(super) fn range(&self, line: u32) -> Option<Range<usize>> {
        let index = (line as usize).checked_sub(1)?;
        let end = *self.0.get(index)?;
        let start = if index == 0 { 0 } else { self.0[index - 1] + 1 };
        Some(start..end)
    }
}
