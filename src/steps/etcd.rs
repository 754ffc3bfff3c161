//! The steps that add, restart and remove the members of an etcd cluster.

use std::path::PathBuf;

use serde::Deserialize;

use super::timeout::Timeout;
use super::values::{Tls, Url};

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Cluster {
    /// This member's URL for its peers, by which it is found in the member list.
    pub peer_url: String,
    /// This member's URL for clients.
    pub client_url: Url,
    /// The client URLs of all the other instances, whether or not they are members yet.
    #[serde(default)]
    pub others: Vec<Url>,
    #[serde(default)]
    pub tls: Tls,
}

/// Adds a member that has no data to its cluster, as a learner.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct EtcdJoin {
    pub cluster: Cluster,
    pub name: String,
    pub data_dir: PathBuf,
    /// Gets the `--initial-cluster` flags, one a line.
    pub flags_file: PathBuf,
    /// Whether this instance is the one to found a cluster, when one is asked for.
    #[serde(default)]
    pub bootstrap: bool,
    /// When a new cluster was asked for, in seconds since 1970. It holds for an hour, and once.
    pub found_at: Option<u64>,
    #[serde(default)]
    pub timeout: Timeout,
}

/// Promotes a learner, and waits for the member to read through a quorum.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct EtcdReady {
    pub cluster: Cluster,
    /// A file beside it records which cluster the data belongs to.
    pub data_dir: Option<PathBuf>,
    /// Is written while only the start of other instances can make the cluster work.
    pub stalled_file: Option<PathBuf>,
    #[serde(default)]
    pub timeout: Timeout,
}

/// Waits until the cluster can do without this member.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct EtcdDrain {
    pub cluster: Cluster,
    #[serde(default)]
    pub timeout: Timeout,
}
