//! The three documents that a director is given, read into types that remember where each name was written.
//!
//! Reading goes on past a fault, so that one run reports them all.

mod addon;
mod addresses;
mod cloud;
mod fields;
mod group;
mod job;
mod manifest;
mod network;
mod runtime;
mod states;
mod update;
mod variables;
mod versions;

pub use cloud::{CloudConfig, ResourceKind};
pub use fields::{Fields, MOST_COMPARED, MOST_LISTED, Name, as_check_counts, in_group, refused, unknown};
pub use group::{Disks, Group};
pub use job::JobUse;
pub use manifest::Manifest;
pub use network::{Network, NetworkKind, Subnet};
pub use runtime::RuntimeConfig;
pub use states::InstanceState;
pub use variables::{check_double_brackets, check_variables};
pub use versions::{ReleaseUse, Stemcell};
