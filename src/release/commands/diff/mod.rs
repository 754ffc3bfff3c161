//! `release diff`.

mod comparison;
mod difference;
mod inventory;

pub use comparison::{Comparison, Uncompared, diff};
pub use difference::{ArtifactDifference, FileDifference, OldAndNew, PropertyDifference};
