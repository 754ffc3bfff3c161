//! The two template languages, and what a template of either can see. Nothing here knows of jobs or folders.

mod branch;
mod context;
pub mod erb;
mod failure;
pub mod handlebars;
mod redact;
mod source;

pub use branch::Branch;
pub use context::{Context, LINK_INSTANCE_FIELDS, Link, LinkDns, Links, SPEC_FIELDS};
pub use failure::unseen_property;
pub use redact::MASK;
pub use source::Source;
