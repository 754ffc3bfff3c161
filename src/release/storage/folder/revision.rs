//! A release folder as it was at a git revision.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::layout::is_release;
use super::{blobs, git};
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::interrupt::RemovedOnInterrupt;

/// How `git ls-files --stage` starts the line of a submodule, whose commit follows.
const SUBMODULE: &str = "160000 ";

/// Checked out into a temporary folder, which goes when this does. The repository and its work tree are only read.
pub struct Revision {
    /// Where its files are.
    pub dir: PathBuf,
    /// The folder in the user's work tree, which has the blobs and the private settings that git lacks.
    pub home: PathBuf,
    /// `DIR@REVISION`, for messages.
    pub shown: PathBuf,
    pub commit: String,
    /// One for each submodule that is in the work tree and lacks the revision's commit.
    pub warnings: Faults,
    _temporary: TempDir,
    _interrupt: RemovedOnInterrupt,
}

impl Revision {
    pub fn check_out(home: &Path, revision: &OsStr) -> Result<Self> {
        let shown = PathBuf::from([home.as_os_str(), revision].join(OsStr::new("@")));
        let refusal = |why: String| Fault::new(format!("cannot read {}: {why}", shown.display()));
        let absolute = fs::canonicalize(home).or_cannot("read", home)?;
        let top = git::top_of(&absolute).ok_or_else(|| refusal(format!("{} is not in git", home.display())))?;
        let temporary = tempfile::Builder::new().prefix("boshpack-").tempdir().or_cannot("check out", &shown)?;
        let _interrupt = RemovedOnInterrupt::new(temporary.path());

        let repository = Repository { top, index: &temporary.path().join("index") };
        let commit = repository.commit(revision)?.ok_or_else(|| {
            refusal(format!("git has no commit '{}'", revision.display()))
                .help("give a branch, a tag or a commit; in a shallow clone, fetch it first")
        })?;
        // A link may lead anywhere in the repository, so all of it is checked out.
        let (tree, mut warnings) = (temporary.path().join("tree"), Faults::new());
        let lacking = repository.export(&commit, &tree, &mut warnings)?;
        let dir = tree.join(absolute.strip_prefix(top).unwrap_or(&absolute));
        let lacks = |part: &str| lacking.iter().any(|path| path.starts_with(dir.join(part)));
        if let Some(part) = ["config", "jobs", "packages"].into_iter().find(|part| lacks(part)) {
            let fault = refusal(format!("git cannot write all that was in {part}/"));
            return Err(fault
                .help("in a partial clone, check the revision out once, which downloads its files")
                .into());
        }
        // Some of a package's files would give a wrong fingerprint, where none give no fingerprint.
        if lacks("src") {
            let sources = dir.join("src");
            fs::create_dir_all(&sources).and_then(|()| fs::remove_dir_all(&sources)).or_cannot("check out", &shown)?;
        }
        if !is_release(&dir) {
            return Err(refusal(format!("{} was not a release folder then", home.display())).into());
        }
        borrow_blobs(&absolute, &dir);
        Ok(Self { dir, home: home.to_owned(), shown, commit, warnings, _temporary: temporary, _interrupt })
    }

    /// Names its files as `DIR@REVISION/FILE`, since the temporary folder is gone by the time that anybody looks.
    pub fn relabelled(&self, faults: Faults) -> Faults {
        let (temporary, shown) = (self.dir.to_string_lossy(), self.shown.to_string_lossy());
        let relabelled = |text: &str| text.replace(temporary.trim_end_matches('/'), &shown);
        faults.map(|fault| Fault {
            message: relabelled(&fault.message),
            position: fault.position.as_ref().map(|at| Position { file: relabelled(&at.file).into(), ..*at }),
            notes: fault.notes.iter().map(|note| relabelled(note)).collect(),
            help: fault.help.as_deref().map(relabelled),
            ..fault
        })
    }
}

struct Repository<'a> {
    top: &'a Path,
    /// Stands in for the repository's own, which is left alone.
    index: &'a Path,
}

impl Repository<'_> {
    fn run(&self, arguments: &[&OsStr]) -> Result<Vec<u8>> {
        let mut git = git::command(self.top);
        // A git hook is given these, and they would point every command at the hook's repository.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env("GIT_INDEX_FILE", self.index);
        // A partial clone and Git LFS would each go to the network.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_LFS_SKIP_SMUDGE", "1");
        for setting in ["sparseCheckout=false", "splitIndex=false", "fsmonitor=", "hooksPath=/dev/null"] {
            git.arg("-c").arg(format!("core.{setting}"));
        }
        git::succeeded(git.args(arguments).spawn().or_cannot("run git in", self.top)?, self.top)
    }

    /// None if the repository can be read and has no such commit.
    fn commit(&self, revision: &OsStr) -> Result<Option<String>> {
        let peeled = [revision, OsStr::new("^{commit}")].join(OsStr::new(""));
        let [parse, verify, end, folder] = ["rev-parse", "--verify", "--end-of-options", "--git-dir"].map(OsStr::new);
        match self.run(&[parse, verify, end, &peeled]) {
            Ok(hash) => Ok(Some(String::from_utf8_lossy(&hash).trim().to_owned())),
            Err(_) => self.run(&[parse, folder]).map(|_| None),
        }
    }

    /// Writes what a checkout would, which `git archive` does not: it obeys `export-ignore` and `export-subst`. Gives
    /// the files that could not be written, as those that a partial clone lacks.
    fn export(&self, commit: &str, target: &Path, warnings: &mut Faults) -> Result<Vec<PathBuf>> {
        let prefix = ["--prefix=".as_ref(), target.as_os_str(), "/".as_ref()].join(OsStr::new(""));
        self.run(&["read-tree", commit].map(OsStr::new))?;
        let is_whole = self.run(&["checkout-index".as_ref(), "--all".as_ref(), &prefix]).is_ok();
        let mut lacking = Vec::new();
        for entry in self.run(&["ls-files", "--stage", "-z"].map(OsStr::new))?.split(|byte| *byte == 0) {
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let (stage, path) = (String::from_utf8_lossy(&entry[..tab]), OsStr::from_bytes(&entry[tab + 1..]));
            if !is_whole && target.join(path).symlink_metadata().is_err() {
                lacking.push(target.join(path));
            }
            let Some(stage) = stage.strip_prefix(SUBMODULE) else { continue };
            let (commit, top) = (stage.split(' ').next().unwrap_or_default(), self.top.join(path));
            // One that was never initialised stays empty, as it is in the work tree.
            if !top.join(".git").exists() {
                continue;
            }
            let submodule = Repository { top: &top, index: self.index };
            if submodule.commit(commit.as_ref())?.is_some() {
                lacking.extend(submodule.export(commit, &target.join(path), warnings)?);
            } else {
                let message = format!("submodule {} lacks commit {commit}, so its files are left out", path.display());
                warnings.push(Fault::warning(message).help(format!("run `git fetch` in {}", top.display())));
            }
        }
        Ok(lacking)
    }
}

/// Links each blob that the work tree records with the same digest. One that is left out is as if never downloaded.
fn borrow_blobs(home: &Path, dir: &Path) {
    let listed = |dir: &Path| {
        let blobs = blobs::read(dir, &mut Faults::new()).unwrap_or_default();
        blobs.into_iter().map(|blob| (Path::new("blobs").join(blob.path), blob.digest)).collect::<HashSet<_>>()
    };
    for (path, _) in listed(dir).intersection(&listed(home)) {
        let (source, link) = (home.join(path), dir.join(path));
        // The revision may have a link of its own on the way, and nothing is to be written behind that.
        let meets_link = link.ancestors().take_while(|above| *above != dir).any(Path::is_symlink);
        if source.is_file() && !meets_link {
            let _ = fs::create_dir_all(link.parent().unwrap_or(dir)).and_then(|()| symlink(source, &link));
        }
    }
}
