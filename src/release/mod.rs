//! Release folders and release tarballs. Each folder here imports only from those above it:
//!
//! | Folder | Holds |
//! |---|---|
//! | `model` | What a release is made of: artifacts, package specs, blobs, versions, digests and fingerprints |
//! | `storage` | Where it is kept: the folder's records, the cache, the blobstore and tarballs |
//! | `packing` | The steps from a folder's files to a tarball |
//! | `commands` | What users ask for, a file for each |
//!
//! An *artifact* is a job, a package or the licence. Its *archive* is its own `.tgz`, and the *tarball* is the release's.
//! A *build* is an index's record of an archive. [`Contents`] gives other modules a release's jobs and packages.

mod commands;
mod contents;
mod model;
mod packing;
mod report;
mod storage;

pub use commands::{
    ArtifactDifference, BuildOptions, Built, Comparison, EjectOptions, EjectedChange, FileAction, FileDifference,
    Naming, OldAndNew, PropertyDifference, Uncompared, blob, build, build_recorded, diff, eject, export, finalize,
    inspect, list, scaffold, vendor, verify,
};
pub use contents::Contents;
pub use model::{
    Artifact, ArtifactKind, Blob, Digest, DownloadOptions, FileMode, FingerprintedFile, Glob, Mirror, PackageSpec,
    ReleaseManifest, Version, is_powershell, saved_on_windows, web_address,
};
pub use packing::{HOOKS_BINARY, ListedArtifact, PackageOptions, Unseen, unlistable_packages};
pub use report::{Meter, Reporter, Silent};
pub use storage::{Cache, CachedArchive, Invocation, Location, RemoteRelease, dropped_from_config, pack_job};
