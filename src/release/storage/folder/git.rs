//! What git says about a release folder.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use crate::fault::{Fault, Kind, OrCannot, Result};

const CHANGES_SHOWN: usize = 10;

pub struct Checkout {
    /// The short hash, `empty` or `non-git`.
    pub commit: String,
    /// Absolute paths that are changed or untracked.
    pub changes: Vec<PathBuf>,
    top: PathBuf,
}

pub(super) fn command(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    git
}

fn start(dir: &Path, arguments: &[&str]) -> Result<Child> {
    command(dir).args(arguments).spawn().or_cannot("run git in", dir)
}

/// The top of the checkout that the absolute path `dir` is in.
pub(super) fn top_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|folder| folder.join(".git").exists())
}

pub(super) fn succeeded(git: Child, dir: &Path) -> Result<Vec<u8>> {
    let Output { status, stdout, stderr } = git.wait_with_output().or_cannot("run git in", dir)?;
    let said = String::from_utf8_lossy(&stderr);
    if status.success() { Ok(stdout) } else { Err(Fault::io("run git in", dir, said.trim()).into()) }
}

pub fn init(dir: &Path) -> Result<()> {
    succeeded(start(dir, &["init", "--quiet"])?, dir).map(drop)
}

impl Checkout {
    pub fn outside_git() -> Self {
        Self { commit: "non-git".into(), changes: Vec::new(), top: PathBuf::new() }
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let absolute = fs::canonicalize(dir).or_cannot("read", dir)?;
        let Some(top) = top_of(&absolute) else {
            return Ok(Self::outside_git());
        };
        let head = start(dir, &["rev-parse", "--short", "HEAD"])?;
        let status = start(dir, &["status", "--porcelain=1", "-z", "--no-renames", "--untracked-files=all"]);
        let commit =
            succeeded(head, dir).map_or("empty".into(), |hash| String::from_utf8_lossy(&hash).trim().to_owned());
        let status = succeeded(status?, dir)?;
        // Each entry is two letters, a space and a path.
        let paths = status.split(|byte| *byte == 0).filter_map(|entry| entry.get(3..));
        Ok(Self { commit, changes: paths.map(|path| top.join(OsStr::from_bytes(path))).collect(), top: top.to_owned() })
    }

    /// Refuses a checkout whose commit does not say what was released.
    pub fn must_be_clean(&self) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        let shown = self.changes.iter().take(CHANGES_SHOWN).map(|path| path.strip_prefix(&self.top).unwrap_or(path));
        let mut lines: Vec<String> = shown.map(|path| path.display().to_string()).collect();
        if self.changes.len() > CHANGES_SHOWN {
            lines.push(format!("and {} more", self.changes.len() - CHANGES_SHOWN));
        }
        let fault = Fault::new("a final release needs a clean git checkout, and this one has uncommitted changes");
        Err(fault.note(lines.join("\n")).kind(Kind::UncommittedChanges).help("commit them").into())
    }
}
