//! What went wrong, where, and what to do about it. Every module reports through these types.

mod kind;
mod list;
mod position;
mod rule;
mod single;

pub use kind::Kind;
pub use list::{Faults, OrCannot, Result};
pub use position::{Lines, Position};
pub use rule::Rule;
pub use single::{Fault, Severity};
