//! The Kubernetes release, built by the tool and run from its tarball by the local commands.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cluster;
mod control_plane;
mod dns;
mod examples;
mod instance;
mod members;
mod release;
mod safety;
#[path = "../local/sandbox.rs"]
mod sandbox;
#[path = "../hooks/servers.rs"]
mod servers;
mod single_node;
#[path = "../support/mod.rs"]
mod support;
mod upgrade;
mod workers;
mod workload;
