//! An ERB template, hand-written or compiled from Handlebars.

use std::sync::Arc;

use super::mention::Mention;
use super::scan;
use crate::template::Source;

#[derive(Debug)]
pub struct Template {
    /// What faults quote. For compiled Handlebars this is the source, whose lines the code keeps.
    pub source: Source,
    pub code: Arc<[u8]>,
}

impl Template {
    /// Whether there is no tag, so that the code is its own output.
    pub fn is_plain_text(code: &[u8]) -> bool {
        !code.windows(2).any(|pair| pair == b"<%")
    }

    /// The properties and links that it names. This needs no Ruby.
    pub fn mentions(&self) -> Vec<Mention> {
        scan::mentions(&String::from_utf8_lossy(&self.code))
    }

    pub(super) fn traces(&self) -> scan::Traces {
        scan::traces(&String::from_utf8_lossy(&self.code))
    }

    /// The words within its tags, with spaces between, by which the worker knows what to load.
    pub(super) fn words(&self) -> String {
        Vec::from_iter(scan::words(&String::from_utf8_lossy(&self.code))).join(" ")
    }
}
