//! A job's spec: the `document` that its author wrote, each `property` in it, and the `names` that it declares.

mod document;
mod names;
mod property;

pub use document::{GUARD, Named, SPEC_KEYS, Spec, is_valid_name};
pub use property::{PROPERTY_KEYS, Property, ancestors};
