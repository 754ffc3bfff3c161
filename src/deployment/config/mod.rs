//! The three documents that a director is given, read into types that remember where each name was written.
//!
//! Reading goes on past a fault, so that one run reports them all.

mod addon;
mod addresses;
mod cloud;
mod fields;
mod group;
mod manifest;

pub use addon::RuntimeConfig;
pub use cloud::{CloudConfig, Network, NetworkKind, Subnet};
pub use fields::{Fields, Name, as_check_counts, unknown};
pub use group::{Disks, Group, JobUse, in_group};
pub use manifest::{Manifest, ReleaseUse, Stemcell, check_variables};
