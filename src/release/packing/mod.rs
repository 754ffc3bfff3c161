//! From a folder's files to a release tarball.
//!
//! `plan` lists each artifact's files. `reuse` gets its archive from the cache or an index, or has `pack` make it.
//! `assemble` writes the tarball. `listing` stops after the fingerprints.

mod assemble;
mod hooks;
mod listing;
mod pack;
mod package;
mod pin;
mod plan;
mod planned;
mod pre_packaging;
mod recorded;
mod reuse;
mod script_output;
mod search;
mod source_file;

pub use assemble::{TarballPath, write_tarball};
pub use hooks::{HOOKS_BINARY, HOOKS_PROGRAM, check_hooks_package};
pub use listing::{Declarations, ListedArtifact, Survey, Unseen, list_folder, survey_folder};
pub use pack::PackedArtifact;
pub use pin::Pin;
pub use plan::{PackageOptions, UnplannedPackage, plan_or_set_aside, plan_release, unlistable_packages};
pub use planned::PlannedArtifact;
pub use recorded::RecordedRelease;
pub use reuse::{ReusePolicy, pack_or_reuse};
pub use source_file::{FileContent, HashOutcome, MemoryFile, SourceFile};
