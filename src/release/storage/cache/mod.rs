//! What is kept on this machine between builds, for all of a user's releases.

mod cached_archive;
mod file_digests;
mod store;

pub use cached_archive::CachedArchive;
pub use file_digests::FileDigests;
pub use store::Cache;
