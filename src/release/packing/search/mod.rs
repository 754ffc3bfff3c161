//! Finds the files and blobs that a package's patterns name.

mod blob_list;
mod linked;
mod selection;
pub mod walk;

pub use blob_list::BlobList;
pub use selection::{FileSelection, PatternOutcome};
