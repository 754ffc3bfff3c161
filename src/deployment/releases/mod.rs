//! The releases that were given, and the jobs that a manifest takes from them.

mod catalogue;
mod choice;
mod given;
mod job;
mod wanted;

pub(super) use catalogue::{Catalogue, Finding};
pub use choice::Releases;
pub(super) use job::ReleasedJob;
