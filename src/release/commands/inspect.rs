//! `release inspect`.

use std::path::Path;

use crate::archive::Budget;
use crate::fault::Result;
use crate::release::model::ReleaseManifest;
use crate::release::storage::{ReadUntil, ReleaseTarball};

/// The manifest of a tarball that holds all that it lists.
pub fn inspect(path: &Path) -> Result<ReleaseManifest> {
    let tarball = ReleaseTarball::open(path)?;
    tarball.each_archive(ReadUntil::End, &Budget::for_size(tarball.size), |_, _| Ok(()))?;
    Ok(tarball.manifest)
}
