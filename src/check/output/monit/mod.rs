//! Reads monit files as monit 5.2.5 does, which stemcells carry. One that it refuses stops every job on the VM.

mod grammar;
mod programs;
mod services;
mod tokens;

pub(in crate::check) use programs::{Program, Supervised, supervised};
pub use services::Services;
pub(super) use services::read;
