//! Where a release is kept. A [`Workspace`] brings together all that a command needs of it.

mod archives;
mod blobstore;
mod cache;
mod folder;
mod location;
mod remote;
mod stamp;
mod tarball;
mod workspace;

pub use archives::{JOB_MANIFEST, jobs_budget, members, pack_job, unpack};
pub use blobstore::{Attempt, Direction, Transfer, TransferFailure, fetch_url, in_parallel};
pub use cache::{Cache, CachedArchive};
pub use folder::{
    BLOBS_FILE, Checkout, FINAL_BUILDS, FINAL_FILE, FINAL_RELEASES, FinalConfig, History, IndexedBuild, ReleaseIndex,
    Revision, STATE_FOLDER, Stage, blobs, check_is_release, dropped_from_config, git, index, is_release,
    name_of_folder,
};
pub use location::{Location, candidates_in};
pub use remote::RemoteRelease;
pub use stamp::{DiskFile, Stamp, finish_our_own};
pub use tarball::{JobArchives, ReadUntil, ReleaseTarball, open_file};
pub use workspace::{Invocation, Workspace};
