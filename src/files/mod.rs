//! Reading users' files within a size limit, and writing files so that a reader sees the old content or the new.

mod atomic;
mod chosen;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::fault::{Fault, Faults, OrCannot, Result};
pub use atomic::{AtomicFile, TEMPORARY_PREFIX};
pub use chosen::{destination, write_chosen, write_durably, write_secrets};

/// The largest spec, template, manifest or other document that is read into memory.
pub const MAX_DOCUMENT_BYTES: u64 = 64 << 20;

/// Reads a document. The path `-` is standard input.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    if path == Path::new("-") {
        return read_limited(io::stdin().lock(), Path::new("standard input"));
    }
    read_limited(File::open(path).or_cannot("read", path)?, path)
}

/// Reads a document from `reader`, which messages call `name`.
pub fn read_limited(reader: impl Read, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    reader.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes).or_cannot("read", name)?;
    if bytes.len() as u64 > MAX_DOCUMENT_BYTES {
        return Err(Fault::io("read", name, format!("it is over the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20)).into());
    }
    Ok(bytes)
}

/// Writes a file that can be made again, such as a rendered template, in place of whatever has its name.
pub fn write(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    AtomicFile::holding(path, content, mode)?.finish()
}

/// Writes a file unless something has that name already.
pub fn write_new(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    AtomicFile::holding(path, content, mode)?.place(path, false).or_cannot("create", path)
}

/// Writes the files of something new, and gives their paths. If any is taken it writes none. A run that was cut short
/// never wrote the last, so the others count as taken only if they hold something else.
pub fn write_all_new(files: &[(PathBuf, String)]) -> Result<Vec<PathBuf>> {
    let is_left_over = |file @ (path, content): &(PathBuf, String)| {
        Some(file) != files.last() && fs::read(path).is_ok_and(|found| found == content.as_bytes())
    };
    let wanted: Vec<_> = files.iter().filter(|file| !is_left_over(file)).collect();
    let taken = wanted.iter().filter(|(path, _)| path.symlink_metadata().is_ok());
    let faults =
        taken.map(|(path, _)| Fault::new(format!("{} already exists", path.display())).help("choose another name"));
    faults.collect::<Faults>().or(())?;
    wanted.iter().try_for_each(|(path, content)| write_new(path, content.as_bytes(), 0o644))?;
    Ok(files.iter().map(|(path, _)| path.clone()).collect())
}

/// The absolute path with no links, of something that need not exist.
pub fn resolved(path: &Path) -> Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in std::path::absolute(path).or_cannot("find", path)?.components() {
        if component == Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}
