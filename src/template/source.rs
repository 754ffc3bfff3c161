//! The text of a template or a spec.

use std::sync::{Arc, OnceLock};

use crate::fault::{Fault, Lines, Position};

/// A template or a spec, which faults may quote.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub file: Position,
    pub content: Arc<[u8]>,
    lines: Arc<OnceLock<Lines>>,
}

impl Source {
    pub fn new(file: Position, content: impl Into<Arc<[u8]>>) -> Self {
        Self { file, content: content.into(), lines: Arc::default() }
    }

    /// Places a fault in this file and quotes its line.
    pub fn locate(&self, fault: Fault, at: &Position) -> Fault {
        self.quote(fault.at(at))
    }

    /// Quotes the line of a fault that is in this file.
    pub fn quote(&self, fault: Fault) -> Fault {
        fault.quoting_from(&self.content, self.lines.get_or_init(|| Lines::of(&self.content)))
    }

    pub fn locate_at_line(&self, fault: Fault, line: usize) -> Fault {
        self.locate(fault, &self.file.moved(line, 0))
    }
}
