//! What `bosh interpolate` does to a document: ops files, then `((variables))`, then writing it out.

mod certificate;
pub mod emit;
mod generate;
mod keys;
mod ops;
mod store;
mod substitute;
mod variables;

pub use ops::Operations;
pub use substitute::{Declared, Substitution};
pub use variables::Variables;
