//! The static hooks binary, run as the BOSH agent runs it, against real etcd and kube-apiserver processes.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod agent;
mod control_plane;
mod drain;
mod etcd;
mod faults;
mod kubeconfigs;
mod kubo_manifest;
mod outages;
mod post_start;
mod protocol;
mod secrets;
mod servers;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod version;
