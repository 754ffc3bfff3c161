//! What `bosh interpolate` does to a document: ops files, then `((variables))`, then writing it out.

mod certificate;
pub mod emit;
mod generate;
mod keys;
mod ops;
mod placeholder;
mod pointer;
mod substitute;
mod variables;

pub use ops::OpsFile;
pub use placeholder::first_variable;
pub use pointer::Pointer;
pub use substitute::{Declared, Substitution};
pub use variables::Variables;
