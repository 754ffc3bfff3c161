//! How long-running work tells the user what it is doing, without printing anything itself.

use crate::fault::{Fault, Faults};

/// Called with each further count of bytes done. Dropping it ends the task.
pub type Meter = Box<dyn Fn(u64) + Send + Sync>;

pub trait Reporter: Sync {
    fn warn(&self, warning: Fault);
    /// Something that every user should see.
    fn status(&self, line: String);
    /// Something to see on request.
    fn detail(&self, line: String);
    fn start(&self, task: String, bytes: Option<u64>) -> Meter;

    fn warn_of_all(&self, warnings: Faults) {
        warnings.into_iter().for_each(|warning| self.warn(warning));
    }
}

impl dyn Reporter + '_ {
    /// Runs a reader that collects warnings, and shows them whether or not it succeeds.
    pub fn showing_warnings<T>(&self, read: impl FnOnce(&mut Faults) -> T) -> T {
        let mut warnings = Faults::new();
        let outcome = read(&mut warnings);
        self.warn_of_all(warnings);
        outcome
    }
}

/// For callers that only want an answer.
pub struct Silent;

impl Reporter for Silent {
    fn warn(&self, _: Fault) {}
    fn status(&self, _: String) {}
    fn detail(&self, _: String) {}
    fn start(&self, _: String, _: Option<u64>) -> Meter {
        Box::new(|_| {})
    }
}
