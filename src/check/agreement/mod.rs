//! Checks that the files of an instance's jobs agree with each other, and with the instance.
//!
//! `claims` notes what one job's rendered files name, with the help of `shell`, `usage` and `paths`. `instance` holds those of
//! all jobs, and `files`, `processes` and `disk` judge them.

mod claims;
mod disk;
mod files;
mod finding;
mod instance;
mod paths;
mod processes;
mod shell;
mod usage;

pub use claims::Claims;
pub use instance::{Colocated, Disk, Machine};
