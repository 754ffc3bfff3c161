//! The records in a release folder: those shared with bosh, our own, and those of git.

pub mod blobs;
mod config;
pub mod git;
mod history;
pub mod index;
mod layout;
mod pre_packaged;
mod revision;
mod table;

pub use config::{BlobstoreConfig, FinalConfig};
pub use git::Checkout;
pub use history::History;
pub use index::{FINAL_BUILDS, FINAL_RELEASES, IndexedBuild, ReleaseIndex, Stage};
pub use layout::{
    BLOBS_FILE, FINAL_FILE, STATE_FOLDER, check_is_release, dropped_from_config, is_release, name_of_folder,
};
pub use pre_packaged::PrePackaged;
pub use revision::Revision;
