//! What a director says of itself and of a deployment, which files cannot say.

use std::net::IpAddr;

use super::config::InstanceState;

/// What one state knows from a director.
#[derive(Clone, Default)]
pub struct Live {
    /// For the deployed state, those that it uses. For the next, all that the director has.
    pub stemcells: Vec<UploadedStemcell>,
    pub releases: Vec<UploadedRelease>,
    /// Only the deployed state has them.
    pub instances: Option<Vec<LiveInstance>>,
}

#[derive(Clone)]
pub struct UploadedStemcell {
    pub name: String,
    pub os: String,
    pub version: String,
}

#[derive(Clone)]
pub struct UploadedRelease {
    pub name: String,
    pub version: String,
}

#[derive(Clone)]
pub struct LiveInstance {
    pub group: String,
    pub id: String,
    pub index: usize,
    pub az: Option<String>,
    pub bootstrap: bool,
    /// Those of its VM, in no order.
    pub ips: Vec<IpAddr>,
    pub status: Status,
}

/// How an instance is doing. One that no director told of is as its manifest asks.
#[derive(Clone, Copy)]
pub struct Status {
    /// Started, stopped or detached.
    pub state: InstanceState,
    pub vm: VmStatus,
    pub has_disk: bool,
    /// Whether `bosh ignore` keeps deploys away from it.
    pub is_ignored: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VmStatus {
    Absent,
    Running,
    /// Its jobs are stopped or failing.
    NotRunning,
    /// Its agent does not answer.
    Silent,
}
