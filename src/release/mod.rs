//! Release folders and release tarballs: building, blobs, final versions, vendoring, and looking inside.
//!
//! A build goes through four steps. `plan` reads the folder into parcels, one for each job and package and the
//! licence. `make` gets each parcel's tarball from the cache, an index or its files. `history` or `finalize` gives the
//! release a version, and `assemble` writes its tarball.

mod assemble;
pub mod blob;
mod build;
mod bundle;
mod contents;
pub mod diff;
mod digest;
mod disk;
mod finalize;
mod fingerprint;
mod git;
mod graph;
mod history;
pub mod hooks;
mod inventory;
mod make;
pub mod package;
mod parcel;
mod plan;
mod record;
mod report;
pub mod scaffold;
mod source;
mod store;
mod tarball;
mod vendor;
mod verify;
mod workspace;

pub use build::{BuildOptions, Built, Naming, build, build_recorded};
pub use bundle::pack_job;
pub use contents::Contents;
pub use digest::Digest;
pub use finalize::finalize;
pub use fingerprint::{Member, Mode, job_fingerprint};
pub use inventory::{Item, Unseen, list};
pub use plan::{PackageOptions, unlistable_packages};
pub use record::blobs::Blob;
pub use record::dropped_from_config;
pub use record::manifest::{Artifact, Kind, Manifest};
pub use record::version::Version;
pub use report::{Meter, Report, Silent};
pub use tarball::inspect;
pub use vendor::vendor;
pub use verify::verify;
pub use workspace::Session;
