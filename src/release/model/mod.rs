//! What a release is made of.

mod artifact;
mod blob;
pub mod digest;
mod fingerprint;
pub mod graph;
mod manifest;
mod name;
mod package;
mod scalar;
mod version;

pub use artifact::{Artifact, ArtifactKind};
pub use blob::Blob;
pub use digest::{Digest, Hashed, Hasher, Sha256, Tap, sha256};
pub use fingerprint::{
    FileMode, FingerprintedFile, fingerprint, job_fingerprint, job_has_fingerprint, job_members, path_order,
};
pub use manifest::{RELEASE_MANIFEST, ReleaseManifest};
pub use name::check_name;
pub use package::{
    Download, DownloadOptions, FilePattern, Glob, LOCK_FILE, Matcher, Mirror, PACKAGING, PRE_PACKAGING, PackageSpec,
    is_powershell, matches_among, packaging_that_fetches, saved_on_windows, web_address,
};
pub use scalar::scalar;
pub use version::Version;
