//! The `release`, `blob` and `package` commands, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod blobs;
mod bucket;
mod building;
mod cache;
mod downloads;
mod faults;
mod finals;
mod fixture;
mod inside;
mod properties;
mod recorded;
mod s3;
mod secrets;
mod terminal;
mod with_bosh;
