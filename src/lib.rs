//! Builds BOSH releases, and renders and checks their jobs and deployments with no director.
//!
//! The `boshpack` command is the product. This library exists for its tests and benchmarks and makes no promise of
//! stability. ARCHITECTURE.md describes the modules.
#![cfg(feature = "tool")]

pub mod archive;
pub mod check;
pub mod cli;
pub mod deployment;
pub mod fault;
pub mod files;
pub mod interrupt;
pub mod job;
pub mod paths;
pub mod release;
pub mod steps;
pub mod suggest;
pub mod template;
pub mod yaml;
