//! Tarballs: a writer whose bytes depend only on what it is given, and a reader that is safe on any input.

mod deflate;
mod reader;
mod stream;
mod writer;

pub use reader::{Budget, Entry, EntryKind, read};
pub use stream::Compression;
pub use writer::{EntryNames, TarWriter};
