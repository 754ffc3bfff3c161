//! Snapshots: rendered files kept byte for byte in `snapshots/SUITE/TEST/`, beside the test file.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::assertion::diff;
use super::suite::Suite;
use super::variables::with_placeholders;
use crate::fault::{Fault, Faults, Kind, OrCannot, Result};
use crate::files;
use crate::interpolate::Variables;
use crate::job::RenderedFile;

/// The longest folder name that is made from a test's name, in characters of up to four bytes.
const LONGEST_SLUG: usize = 60;

/// A test's name as the name of a folder.
pub(super) fn slug(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("-").to_lowercase();
    if slug.chars().count() <= LONGEST_SLUG && !slug.is_empty() {
        return slug;
    }
    let mut checksum = flate2::Crc::new();
    checksum.update(name.as_bytes());
    format!("{}-{:08x}", slug.chars().take(LONGEST_SLUG).collect::<String>(), checksum.sum())
}

/// Whether macOS or Emacs left this file beside the user's own.
pub(super) fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    [".DS_Store", "._", ".#"].iter().any(|start| name.starts_with(start.as_bytes()))
}

pub(super) struct Snapshots<'a> {
    generated: &'a Variables,
    folder: PathBuf,
    update: bool,
    pub written: usize,
}

impl<'a> Snapshots<'a> {
    pub fn new(suite: &'a Suite, test_name: &str, update: bool) -> Self {
        let suite_name = suite.path.file_stem().unwrap_or_default().to_string_lossy();
        let suite_name = suite_name.strip_suffix("_test").unwrap_or(&suite_name);
        let folder = suite.path.with_file_name("snapshots").join(suite_name).join(slug(test_name));
        Self { generated: &suite.generated, folder, update, written: 0 }
    }

    pub fn check(&mut self, file: &RenderedFile) -> Result<()> {
        let path = self.folder.join(&file.destination);
        let content = match str::from_utf8(&file.content) {
            Ok(text) => with_placeholders(text, self.generated).into_bytes(),
            Err(_) => file.content.clone(),
        };
        let failure = match fs::read(&path) {
            Ok(kept) if kept == content => return Ok(()),
            Ok(kept) => {
                let differs = format!("{} differs from {}", file.destination, path.display());
                let (kept, rendered) = (String::from_utf8_lossy(&kept), String::from_utf8_lossy(&content));
                if kept != rendered && kept.replace("\r\n", "\n") == rendered.replace("\r\n", "\n") {
                    Fault::new(differs + " only in its line endings")
                        .note("`eol=lf` in .gitattributes keeps git from changing them")
                } else {
                    Fault::new(differs).note(diff(&kept, &rendered))
                }
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Fault::new(format!("there is no snapshot {}", path.display()))
            }
            Err(error) => return Err(Fault::io("read", &path, error).into()),
        };
        if !self.update {
            return Err(failure.kind(Kind::StaleSnapshot).into());
        }
        self.written += 1;
        files::write(&path, &content, 0o644)
    }

    /// Checks every file, and that no snapshot is left of one that the job no longer writes.
    pub fn check_all(&mut self, rendered: &[RenderedFile]) -> Result<()> {
        let mut outcomes: Vec<_> = rendered.iter().map(|file| self.check(file)).collect();
        let kept = WalkDir::new(&self.folder)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file() && !is_litter(entry.path()));
        let written: HashSet<_> = rendered.iter().map(|file| self.folder.join(&file.destination)).collect();
        for stale in kept.filter(|entry| !written.contains(entry.path())) {
            outcomes.push(if self.update {
                fs::remove_file(stale.path()).or_cannot("remove", stale.path())
            } else {
                Err(Fault::new(format!("the job no longer writes {}", stale.path().display()))
                    .kind(Kind::StaleSnapshot)
                    .into())
            });
        }
        Faults::gather(outcomes).map(drop)
    }
}
