//! An instance group once it is planned, and its instances.

use std::net::IpAddr;
use std::sync::Arc;

use super::machine::Machine;
use crate::deployment::config::{Attachment, Group, InstanceState, Manifest, Name, Network, NetworkKind, Subnet};
use crate::deployment::live::{Status, VmStatus};

pub struct PlannedGroup<'a> {
    pub manifest: &'a Manifest,
    pub config: &'a Group,
    pub machine: Machine<'a>,
    /// One for each of the group's networks.
    pub(super) networks: Vec<&'a Network>,
    /// By index.
    pub instances: Vec<Instance<'a>>,
    /// Whether a deploy gives the instances VMs. An errand has them only if one is left from before.
    pub has_vms: bool,
    /// Whether the instances that were there before are a director's own, with its ids and addresses.
    pub is_live: bool,
    /// Its jobs that it had before, and that a group which it takes over had too.
    pub merged_jobs: Vec<&'a Name>,
}

pub struct Instance<'a> {
    pub index: usize,
    pub id: Arc<str>,
    pub az: Option<Arc<str>>,
    pub bootstrap: bool,
    /// One for each of the group's networks.
    pub addresses: Vec<Address<'a>>,
    /// As the deploy leaves it.
    pub status: Status,
    /// What the manifest asks to be done with it. A new instance is started whatever that says.
    pub asked: Option<InstanceState>,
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

impl Existing<'_> {
    /// Such as "web/0".
    pub fn name(&self) -> String {
        format!("{}/{}", self.group.name(), self.instance.index)
    }

    /// The addresses that the director is known to have set aside for it. One that was made up is not among them.
    pub fn held_addresses(&self) -> impl Iterator<Item = IpAddr> {
        let networks = self.group.config.networks.values().zip(&self.group.networks);
        let is_known = self.group.is_live && self.instance.status.vm != VmStatus::Absent;
        networks.zip(&self.instance.addresses).filter_map(move |((used, network), address)| {
            let is_dealt = is_known && network.kind != NetworkKind::Dynamic;
            (self.group.has_vms && (used.static_ips.is_some() || is_dealt)).then_some(address.ip)
        })
    }

    pub fn address_on(&self, network: &str) -> Option<IpAddr> {
        let place = self.group.config.networks.get_index_of(network).filter(|_| self.group.has_vms)?;
        Some(self.instance.addresses[place].ip)
    }
}

impl<'a> PlannedGroup<'a> {
    pub fn name(&self) -> &'a str {
        &self.config.name.text
    }

    pub fn network(&self, name: &str) -> Option<&'a Network> {
        self.config.networks.get_index_of(name).map(|place| self.networks[place])
    }

    /// Whether a director could give no addresses for these instances during a deploy: an errand gets its own when it
    /// runs.
    pub fn lacks_addresses(&self) -> bool {
        let lacks_one = |(used, network): (&Attachment, &&Network)| match network.kind {
            NetworkKind::Manual => used.static_ips.is_none(),
            NetworkKind::Vip => used.static_ips.is_none() || !used.default_for.is_empty(),
            NetworkKind::Dynamic => false,
        };
        !self.has_vms && !self.instances.is_empty() && self.config.networks.values().zip(&self.networks).any(lacks_one)
    }
}
