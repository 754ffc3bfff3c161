//! `release eject`: keeps another folder as an ordinary release, which stock bosh builds.
//!
//! `contents` says what that folder should hold, and `folder` what it does hold and how to get from one to the other.
//! `record` remembers which of its files are ours. `carried` adds what is never taken away again.

mod carried;
mod contents;
mod folder;
mod record;

use std::path::{Path, PathBuf};

use crate::fault::{Fault, Result};
use crate::files::resolved;
use crate::release::packing::{PackageOptions, check_hooks_package, plan_release};
use crate::release::storage::{FINAL_BUILDS, FINAL_RELEASES, Invocation, Workspace};
use carried::FinalRecords;
use contents::Contents;
use folder::Folder;

pub struct EjectOptions {
    pub out: PathBuf,
    /// Only find what would change.
    pub check: bool,
    /// Replace or remove a file that somebody else has changed.
    pub force: bool,
    pub packages: PackageOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAction {
    Add,
    Change,
    Remove,
}

pub struct EjectedChange {
    /// Within the ejected folder.
    pub path: PathBuf,
    pub action: FileAction,
}

/// Gives the changes in order of path. After a fault of the release or a conflict in the folder, it has written nothing.
pub fn eject(invocation: Invocation, options: &EjectOptions) -> Result<Vec<EjectedChange>> {
    Workspace::run(invocation, |workspace| {
        check_apart(workspace.dir, &options.out)?;
        let name = workspace.release_name(None)?;
        let plan = plan_release(workspace, &name, &options.packages)?;
        check_hooks_package(&plan, &name)?;
        let mut contents = Contents::of(workspace, &name, plan)?;
        let folder = Folder::read(workspace, &options.out, &contents)?;
        folder.keep_hooks_of_same_version(&mut contents);
        let update = folder.update_to(&contents);
        let final_records = FinalRecords::lacking(workspace, &options.out)?;
        workspace.report.warn_of_all(folder.strays(&contents).into_iter().collect());
        carried::warn_of_lost_blobstore(workspace, &resolved(&options.out)?)?;

        let mut changes: Vec<_> = update.changes().chain(final_records.changes()).collect();
        changes.sort_by(|left, right| left.path.cmp(&right.path));
        if !options.check {
            update.conflicts(options.force).or(())?;
            carried::add_blobs(workspace, &contents.blobs, &options.out)?;
            if folder.is_new() {
                carried::add_git_settings(&options.out)?;
            }
            final_records.add()?;
            update.apply(workspace)?;
        }
        Ok(changes)
    })
}

/// Refuses a folder in which writing would change the release itself.
fn check_apart(release: &Path, out: &Path) -> Result<()> {
    let (real_release, real_out) = (resolved(release)?, resolved(out)?);
    let mut overlaps = real_release.starts_with(&real_out);
    for part in ["jobs", "packages", "src", "blobs", "config", FINAL_BUILDS, FINAL_RELEASES] {
        let part = resolved(&release.join(part))?;
        overlaps |= real_out.starts_with(&part) || part.starts_with(&real_out);
    }
    if overlaps {
        let fault = Fault::new(format!("cannot eject into {}: it overlaps the release's own files", out.display()));
        return Err(fault.help("choose a folder beside the release, such as ../plain").into());
    }
    Ok(())
}
