//! `local`, `job run` and `release compile`, on a real podman and monit.

mod failures;
mod fixture;
mod lifecycle;
mod one_job;
mod pages;
mod redis;
mod sandbox;
mod stemcells;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/walkthrough.rs"]
mod walkthrough;
