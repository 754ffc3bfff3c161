//! `release diff`.

mod comparison;
mod difference;
mod inventory;
mod properties;

pub use comparison::{Comparison, Uncompared, diff};
pub use difference::{ArtifactDifference, FileDifference, OldAndNew};
pub use properties::PropertyDifference;
