//! The three documents that a director is given, read into types that remember where each name was written.
//!
//! Reading goes on past a fault, so that one run reports them all.

mod addon;
mod addresses;
mod cloud;
mod compilation;
mod create_env;
mod fields;
mod group;
mod job;
mod manifest;
mod network;
mod rollout;
mod runtime;
mod states;
mod subnet;
mod update;
mod uploads;
mod variables;
mod versions;

pub use cloud::{CloudConfig, ResourceKind};
pub use compilation::check_compilation;
pub use create_env::is_for_create_env;
pub use fields::{Fields, MOST_COMPARED, MOST_LISTED, Name, as_check_counts, in_group, refused, unknown};
pub use group::{Attachment, Disks, Group};
pub use job::JobUse;
pub use manifest::Manifest;
pub use network::{Network, NetworkKind};
pub use rollout::{Rollout, WatchTime};
pub use runtime::RuntimeConfig;
pub use states::InstanceState;
pub use subnet::Subnet;
pub use variables::{VariableLink, check_double_brackets, read_variables};
pub use versions::{ReleaseUse, Stemcell};
