//! The `release`, `blob` and `package` commands, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod authored;
mod blobs;
mod bucket;
mod building;
mod cache;
mod cloud;
mod comparing;
mod credentials;
mod downloads;
mod eject;
mod eject_with_bosh;
mod faults;
mod finals;
mod fixture;
mod hooks_package;
mod inside;
mod links;
mod pre_packaging;
mod properties;
mod recorded;
mod requests;
mod s3;
mod secrets;
mod stored;
mod terminal;
mod with_bosh;
