//! The Kubernetes release, built by the tool and run from its tarball on stand-ins for VMs.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cluster;
mod control_plane;
mod examples;
mod release;
#[path = "../hooks/servers.rs"]
mod servers;
mod single_node;
#[path = "../support/mod.rs"]
mod support;
mod vm;
mod workers;
mod workload;
