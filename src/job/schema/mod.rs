//! Typed properties: the `properties_schema.json` that a director enforces, generated or written by hand.

mod formats;
mod generate;
mod keywords;
mod pattern;
mod report;
mod schemas;
mod short_names;
mod validator;

pub use generate::describe_schema;
pub(super) use schemas::Schemas;
pub use short_names::SHORT_NAMES;
