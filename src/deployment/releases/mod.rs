//! The releases that were given, and the jobs that a manifest takes from them.

mod catalogue;
mod given;
mod job;

pub(super) use catalogue::{Catalogue, Finding};
pub use given::Releases;
pub(super) use job::ReleasedJob;
