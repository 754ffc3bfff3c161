//! The three documents that a director is given, read into types that remember where each name was written.
//!
//! Reading goes on past a fault, so that one run reports them all.

mod addon;
mod addresses;
mod cloud;
mod fields;
mod group;
mod manifest;

pub use addon::{Addon, RuntimeConfig};
pub use addresses::AddressRanges;
pub use cloud::{CloudConfig, Network, NetworkKind, Subnet};
pub use fields::{Fields, Name, REFUSED_BY_CHECK, unknown};
pub use group::{Attachment, Disks, Group, JobUse};
pub use manifest::{Features, Manifest, ReleaseUse, Stemcell};
