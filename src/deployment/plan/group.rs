//! An instance group once it is planned, and its instances.

use std::net::IpAddr;
use std::sync::Arc;

use super::machine::Machine;
use crate::deployment::config::{Group, Manifest, Network, NetworkKind, Subnet};

pub struct PlannedGroup<'a> {
    pub manifest: &'a Manifest,
    pub config: &'a Group,
    pub machine: Machine<'a>,
    /// One for each of the group's networks.
    pub(super) networks: Vec<&'a Network>,
    /// By index.
    pub instances: Vec<Instance<'a>>,
}

pub struct Instance<'a> {
    pub index: usize,
    pub id: Arc<str>,
    pub az: Option<Arc<str>>,
    pub bootstrap: bool,
    /// One for each of the group's networks.
    pub addresses: Vec<Address<'a>>,
}

#[derive(Clone, Copy)]
pub struct Address<'a> {
    pub ip: IpAddr,
    pub subnet: &'a Subnet,
}

/// An instance of an earlier plan.
#[derive(Clone, Copy)]
pub(super) struct Existing<'p> {
    pub group: &'p PlannedGroup<'p>,
    pub instance: &'p Instance<'p>,
    /// Its own, or for one that has none, the one that `migrated_from` gives it.
    pub az: Option<&'p Arc<str>>,
}

impl<'a> PlannedGroup<'a> {
    pub fn name(&self) -> &'a str {
        &self.config.name.text
    }

    /// Whether a director would have no IP for these instances during a deploy: an errand gets its own when it runs.
    pub fn lacks_addresses(&self) -> bool {
        let mut networks = self.config.networks.values().zip(&self.networks);
        self.config.is_errand
            && !self.instances.is_empty()
            && networks.any(|(used, network)| network.kind == NetworkKind::Manual && used.static_ips.is_none())
    }
}
