//! An ERB template, hand-written or compiled from Handlebars.

use std::sync::{Arc, OnceLock};

use super::marshal::Marshal;
use super::mention::Mention;
use super::scan;
use super::script::script;
use crate::template::Source;

#[derive(Debug)]
pub struct Template {
    /// What faults quote. For compiled Handlebars this is the source, whose lines the code keeps.
    pub source: Source,
    pub code: Arc<[u8]>,
    traces: OnceLock<scan::Traces>,
    pub(super) words: OnceLock<String>,
    pub(super) tracer: OnceLock<Option<Arc<Self>>>,
}

impl Template {
    pub fn new(source: Source, code: Arc<[u8]>) -> Self {
        Self { source, code, traces: OnceLock::new(), words: OnceLock::new(), tracer: OnceLock::new() }
    }

    /// Whether there is no tag, so that the code is its own output.
    pub fn is_plain_text(code: &[u8]) -> bool {
        memchr::memmem::find(code, b"<%").is_none()
    }

    /// The properties and links that it names. This needs no Ruby.
    pub fn mentions(&self) -> Vec<Mention> {
        scan::mentions(&String::from_utf8_lossy(&self.code))
    }

    pub(super) fn traces(&self) -> &scan::Traces {
        self.traces.get_or_init(|| scan::traces(&String::from_utf8_lossy(&self.code)))
    }

    /// Adds its Ruby to a request: the script, or else a list that holds the ERB for the worker to compile.
    pub(super) fn add_code_to(&self, request: &mut Marshal) {
        match script(&self.code) {
            Some(script) => request.bytes(&script),
            None => request.array(1).bytes(&self.code),
        };
    }

    /// The words within its tags, with spaces between, by which the worker knows what to load.
    pub(super) fn words(&self) -> &str {
        self.words.get_or_init(|| Vec::from_iter(scan::words(&String::from_utf8_lossy(&self.code))).join(" "))
    }
}
