//! The ways to name a release on a command line.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::folder::is_release;
use crate::fault::{Fault, OrCannot, Result};

const TARBALL_ENDINGS: [&str; 3] = [".tgz", ".tar.gz", ".tar"];

pub enum Location<'a> {
    Folder(&'a Path),
    /// `DIR@REVISION`.
    Revision {
        dir: &'a Path,
        revision: &'a OsStr,
    },
    /// A manifest such as `releases/NAME/NAME-1.yml`.
    Recorded(&'a Path),
    /// Also whatever does not exist, which opening it reports.
    Tarball(&'a Path),
}

impl<'a> Location<'a> {
    /// A file or folder with `@` in its name is that file or folder.
    pub fn of(argument: &'a Path) -> Self {
        if argument.is_dir() {
            return Self::Folder(argument);
        }
        if argument.exists() {
            let is_manifest = argument.extension().is_some_and(|extension| extension == "yml");
            return if is_manifest { Self::Recorded(argument) } else { Self::Tarball(argument) };
        }
        // Both parts may hold an `@`, as `HEAD@{1}` does.
        let bytes = argument.as_os_str().as_bytes();
        for sign in (0..bytes.len()).rev().filter(|place| bytes[*place] == b'@') {
            let dir = Path::new(OsStr::from_bytes(&bytes[..sign]));
            if dir.is_dir() {
                return Self::Revision { dir, revision: OsStr::from_bytes(&bytes[sign + 1..]) };
            }
        }
        Self::Tarball(argument)
    }

    pub fn exists(&self) -> bool {
        !matches!(self, Self::Tarball(path) if !path.exists())
    }
}

/// The release folders and the tarballs directly in `dir`, by name. Hidden ones are passed over.
pub fn candidates_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(dir).or_cannot("list", dir)? {
        let entry = entry.or_cannot("list", dir)?;
        let (name, path) = (entry.file_name().to_string_lossy().to_lowercase(), entry.path());
        let is_tarball = path.is_file() && TARBALL_ENDINGS.iter().any(|ending| name.ends_with(ending));
        if !name.starts_with('.') && (is_tarball || is_release(&path)) {
            paths.push(path);
        }
    }
    if paths.is_empty() && is_release(dir) {
        let fault = Fault::new(format!("{} is one release, not a folder of releases", dir.display()));
        return Err(fault.help("give it by itself, or give the folder that it is in").into());
    }
    paths.sort();
    Ok(paths)
}
