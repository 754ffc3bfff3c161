//! The two template languages, and what a template of either can see. Nothing here knows of jobs or folders.

mod context;
pub mod erb;
pub mod handlebars;
mod redact;

use std::sync::Arc;
use std::time::Duration;

pub use context::{Context, LINK_INSTANCE_FIELDS, Link, Links, SPEC_FIELDS};
pub use redact::MASK;
use redact::Redactor;

use crate::fault::{Fault, Position};

/// How long one template may take to render.
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The most that one template may write.
pub const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// A template or a spec, which faults may quote.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub file: Position,
    pub content: Arc<[u8]>,
}

impl Source {
    /// Places a fault in this file and quotes its line.
    pub fn locate(&self, fault: Fault, at: &Position) -> Fault {
        fault.at(at).quoting(&self.content)
    }
}

fn missing_property(names: &[impl AsRef<str>]) -> Fault {
    let names: Vec<_> = names.iter().map(|name| format!("'{}'", name.as_ref())).collect();
    Fault::new(format!("can't find property {}", names.join(" or ")))
        .help("give it a value in the properties, or a default in the spec")
}

fn missing_link(name: &str) -> Fault {
    Fault::new(format!("can't find link '{name}'"))
        .rule("missing-link")
        .help("provide the link, or read it with if_link")
}

fn out_of_time() -> Fault {
    Fault::new(format!("the template was stopped at the limit of {} seconds", TIME_LIMIT.as_secs()))
        .help("look for a loop that never ends")
}

fn too_much_output() -> Fault {
    Fault::new(format!("the template writes more than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20))
}
