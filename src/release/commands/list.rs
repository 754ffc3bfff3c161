//! `release build --list`.

use crate::fault::Result;
use crate::release::packing::{ListedArtifact, PackageOptions, list_folder};
use crate::release::storage::{Invocation, Workspace};

/// What a build of the invocation's folder would pack. It packs nothing.
pub fn list(invocation: Invocation, name: Option<&str>, options: &PackageOptions) -> Result<Vec<ListedArtifact>> {
    Workspace::run(invocation, |workspace| list_folder(workspace, &workspace.release_name(name)?, options))
}
