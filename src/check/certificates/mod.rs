//! Finds certificates that have expired, soon will, or do not match their key or their CA.

mod inspector;
mod material;
mod roles;

pub use inspector::{Holder, Inspector};
