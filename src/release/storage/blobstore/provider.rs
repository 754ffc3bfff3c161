//! What each kind of blobstore must be able to do.

use std::io::{self, Read, Write};

use super::transfer::{Attempt, Transfer};

/// Bytes to upload, which can be read from the start as often as need be.
pub struct Upload<'a> {
    pub size: u64,
    pub open: &'a (dyn Fn() -> io::Result<Box<dyn Read + Send>> + Sync),
}

pub trait BlobstoreProvider: Send + Sync {
    fn get(&self, transfer: &Transfer, id: &str, out: &mut dyn Write) -> Attempt<()>;
    /// Makes the object only if all of `upload` can be read.
    fn put(&self, transfer: &Transfer, id: &str, upload: &Upload) -> Attempt<()>;
}
