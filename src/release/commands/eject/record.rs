//! The list, kept in an ejected folder, of the files that were ejected into it. Only those are ever replaced or removed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use crate::fault::{Fault, Position, Result};
use crate::files;
use crate::release::model::{FileMode, Sha256, sha256};
use crate::release::packing::{FileContent, SourceFile};
use crate::release::report::Meter;
use crate::release::storage::Workspace;

pub(super) const RECORD_FILE: &str = ".boshpack-ejected";

const HEADING: &str = "# Written by `boshpack release eject`, which may replace or remove the files below.\n";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b' ');
const MODES: [FileMode; 3] = [FileMode::Plain, FileMode::Executable, FileMode::Symlink];

/// All of a file that git and a fingerprint keep.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileState {
    digest: Sha256,
    mode: FileMode,
}

impl FileState {
    pub fn of(workspace: &Workspace, file: &SourceFile) -> Result<Self> {
        // In a fingerprint, one in memory may count as something other than its bytes.
        if let FileContent::Memory(in_memory) = &file.content {
            return Ok(Self { digest: sha256(&in_memory.bytes), mode: FileMode::of_file(in_memory.executable) });
        }
        let no_meter: Meter = Box::new(|_| {});
        let digest = file.checked(workspace, file.hash(workspace, &no_meter)?)?;
        Ok(Self { digest, mode: file.member(digest).mode })
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Record {
    pub hooks_version: Option<Sha256>,
    /// A path has two states while it is being replaced.
    pub files: BTreeSet<(OsString, FileState)>,
}

impl Record {
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(RECORD_FILE);
        if !path.exists() {
            return Ok(None);
        }
        let mut record = Self::default();
        for (index, line) in String::from_utf8_lossy(&files::read(&path)?).lines().enumerate() {
            record.read_line(line.trim_start_matches('\u{feff}')).ok_or_else(|| {
                Fault::new("this is no line of the list of ejected files")
                    .at(&Position::file(&path).moved(index + 1, 0))
                    .help("restore the file from git, or delete the line")
            })?;
        }
        Ok(Some(record))
    }

    fn read_line(&mut self, line: &str) -> Option<()> {
        let digest_of = |digits: &str| hex::decode(digits).ok()?.try_into().ok();
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["#", ..] => {}
            ["hooks", digits] => self.hooks_version = Some(digest_of(digits)?),
            [digits, mode, path] => {
                let mode = MODES.into_iter().find(|known| known.text() == mode)?;
                let path = OsString::from_vec(percent_decode_str(path).collect());
                self.files.insert((path, FileState { digest: digest_of(digits)?, mode }));
            }
            _ => return None,
        }
        Some(())
    }

    pub fn has(&self, path: &Path, state: FileState) -> bool {
        self.files.contains(&(path.into(), state))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut text = HEADING.to_owned();
        text.extend(self.hooks_version.map(|version| format!("hooks {}\n", hex::encode(version))));
        for (path, FileState { digest, mode }) in &self.files {
            let path = percent_encode(path.as_bytes(), ESCAPED);
            let _ = writeln!(text, "{} {} {path}", hex::encode(digest), mode.text());
        }
        files::write(&folder.join(RECORD_FILE), text.as_bytes(), 0o644)
    }
}
