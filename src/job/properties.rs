//! The values of a job's properties, and where each came from.

use crate::fault::Position;
use crate::yaml::Value;

/// A job's properties for one instance group.
#[derive(Clone, Debug)]
pub struct Properties {
    /// Nested by the dots in their names. Computed ones are still null unless supplied.
    pub values: Value,
    /// For each of the spec's properties, in order.
    pub origins: Vec<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Supplied(Position),
    Default,
    Unset,
}
