//! Writes to paths that users chose. Such a path may be a link, a device, or a file that has other names.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use super::atomic::{AtomicFile, folder_of};
use crate::fault::{Fault, OrCannot, Result};

/// How many links in a row Linux follows.
const MAX_LINKS: usize = 40;

const PRIVATE: u32 = 0o600;

/// The file that writing to `path` changes or makes: the end of its chain of links.
pub fn destination(path: &Path) -> Result<PathBuf> {
    let mut end = path.to_owned();
    for _ in 0..=MAX_LINKS {
        match fs::read_link(&end) {
            Ok(next) => end = folder_of(&end).join(next),
            // The missing folder may be a volume that is not mounted, so it is not made.
            Err(_) if end != path && !folder_of(&end).is_dir() => {
                let cause = format!("it is a link into {}, and there is no such folder", folder_of(&end).display());
                return Err(Fault::io("write", path, cause).into());
            }
            Err(_) => return Ok(end),
        }
    }
    Err(Fault::io("write", path, "its links form a loop").into())
}

/// Gives the file at `path` this content. It keeps its links, owner and mode: `mode` is for a new file.
pub fn write_chosen(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    write(path, content, |present| present.unwrap_or(mode), |_| Ok(()))
}

/// As [`write_chosen`], for a file that must survive a power cut, such as an index.
pub fn write_durably(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    write(path, content, |present| present.unwrap_or(mode), File::sync_all)
}

/// As [`write_durably`]. A new file is private, and so becomes one that every user could read.
pub fn write_secrets(path: &Path, content: &[u8]) -> Result<()> {
    let mode = |present| match present {
        Some(mode) if mode & 0o004 == 0 => mode,
        _ => PRIVATE,
    };
    write(path, content, mode, File::sync_all)
}

/// `mode` gets the file's present mode, if it exists. `settle` runs once the content is written.
fn write(
    path: &Path,
    content: &[u8],
    mode: impl Fn(Option<u32>) -> u32,
    settle: fn(&File) -> io::Result<()>,
) -> Result<()> {
    let found = match fs::metadata(path) {
        Ok(found) if found.is_file() => found,
        Ok(_) => return fs::write(path, content).or_cannot("write", path),
        Err(_) => {
            let mut new = AtomicFile::holding(&destination(path)?, content, mode(None))?;
            settle(new.file()).or_cannot("write", path)?;
            return new.finish();
        }
    };
    // Opening it refuses a file that is read-only, which a rename would replace.
    let file = OpenOptions::new().write(true).open(path).or_cannot("write", path)?;
    let (target, mode) = (destination(path)?, mode(Some(found.mode() & 0o7777)));
    if let Some(mut new) = replacement(&target, &found, mode) {
        new.file().write_all_at(content, 0).and_then(|()| settle(new.file())).or_cannot("write", path)?;
        match new.place(&target, true) {
            // The file is a mount point, as `docker run -v FILE:FILE` makes it.
            Err(error) if error.kind() == ErrorKind::ResourceBusy => {}
            placed => return placed.or_cannot("write", path),
        }
    }
    // Only its owner can change a file's mode. Anyone else writes it as its owner allowed.
    let _ = file.set_permissions(Permissions::from_mode(mode));
    overwrite(&file, found.len(), content).and_then(|()| settle(&file)).or_cannot("write", path)
}

/// An empty file that can take the place of `target`. There is none if `target` has other names, if its folder cannot
/// be written, or if its owner cannot be given to a new file.
fn replacement(target: &Path, found: &Metadata, mode: u32) -> Option<AtomicFile> {
    if found.nlink() != 1 {
        return None;
    }
    let mut new = AtomicFile::create(target, mode).ok()?;
    fchown(new.file(), Some(found.uid()), Some(found.gid())).ok()?;
    Some(new)
}

/// Writes what goes past the old end first, so that a full disk leaves the old content whole.
fn overwrite(file: &File, old_length: u64, content: &[u8]) -> io::Result<()> {
    let (start, rest) = content.split_at(content.len().min(old_length as usize));
    if let Err(error) = file.write_all_at(rest, old_length) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.write_all_at(start, 0)?;
    file.set_len(content.len() as u64)
}
