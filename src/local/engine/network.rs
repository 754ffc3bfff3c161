//! One network of the engine's for each subnet, which all deployments share.

use std::fs;
use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::fault::Result;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subnet {
    pub range: String,
    pub gateway: Option<IpAddr>,
}

impl Subnet {
    pub fn name(&self) -> String {
        format!("boshpack-{}", self.range.replace('/', "-"))
    }
}

impl Engine {
    pub fn ensure_network(&self, subnet: &Subnet) -> Result<()> {
        let mut arguments = vec!["network".to_owned(), "create".to_owned(), format!("--subnet={}", subnet.range)];
        arguments.extend(subnet.gateway.map(|gateway| format!("--gateway={gateway}")));
        if self.is_podman {
            arguments.push("--disable-dns".to_owned());
        }
        arguments.push(subnet.name());
        match self.run(&format!("make the network {}", subnet.range), arguments) {
            Err(faults) if self.run("find a network", ["network", "inspect", &subnet.name()]).is_err() => Err(faults
                .map(|fault| match fault.help {
                    Some(_) => fault,
                    None => fault.help("if the range is in use here, give a cloud config with another"),
                })),
            _ => Ok(()),
        }
    }

    /// The engine refuses while another deployment is on it, and that one will remove it in its turn.
    pub fn release_network(&self, subnet: &Subnet) {
        let _ = self.run("remove a network", ["network", "rm", &subnet.name()]);
    }
}

/// The IPv4 networks that this machine reaches by a route of their own, apart from the engines'.
pub fn host_routes() -> Vec<IpNet> {
    let table = fs::read_to_string("/proc/net/route").unwrap_or_default();
    let address = |hex: &str| Some(Ipv4Addr::from(u32::from_str_radix(hex, 16).ok()?.to_ne_bytes()).into());
    let route = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let is_engines = ["podman", "cni-podman", "br-"].iter().any(|start| line.starts_with(start));
        let route = IpNet::with_netmask(address(fields.get(1)?)?, address(fields.get(7)?)?).ok()?;
        (!is_engines && route.prefix_len() > 8).then_some(route)
    };
    table.lines().filter_map(route).collect()
}
