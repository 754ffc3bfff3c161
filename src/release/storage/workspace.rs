//! A release folder with all that a command needs to work on it: settings, cache and blobstore.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::blobstore::{Blobstore, Direction, Transfer, TransferFailure};
use super::cache::{Cache, CachedArchive, FileDigests};
use super::folder::check_is_release;
use super::folder::{FINAL_FILE, FinalConfig, IndexedBuild, PrePackaged, Revision, STATE_FOLDER, Stage, blobs, index};
use crate::fault::{Fault, Faults, Kind, OrCannot, Result};
use crate::files;
use crate::release::model::{Artifact, Blob, Digest, Tap, check_name, digest};
use crate::release::report::Reporter;

/// What every command on a release folder is told.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub dir: &'a Path,
    /// Name what would have to be transferred, instead of transferring it.
    pub offline: bool,
    pub report: &'a dyn Reporter,
}

pub struct Workspace<'a> {
    pub dir: &'a Path,
    /// Where the private settings are, and where a local blobstore's path starts. It is `dir` but for a revision.
    home: &'a Path,
    pub offline: bool,
    pub report: &'a dyn Reporter,
    pub config: FinalConfig,
    pub cache: Cache,
    pub file_digests: FileDigests,
    blobstore: OnceLock<Result<Blobstore>>,
}

impl<'a> Workspace<'a> {
    /// Writes nothing, then or later, unless asked to fetch or pack.
    pub fn open(Invocation { dir, offline, report }: Invocation<'a>) -> Result<Self> {
        check_is_release(dir)?;
        let cache = Cache::open()?;
        let file_digests = FileDigests::at(cache.digests_path(dir));
        let config = report.showing_warnings(|warnings| FinalConfig::read(dir, warnings))?;
        Ok(Self { dir, home: dir, offline, report, config, cache, file_digests, blobstore: OnceLock::new() })
    }

    pub fn of_revision(revision: &'a Revision, offline: bool, report: &'a dyn Reporter) -> Result<Self> {
        Ok(Self { home: &revision.home, ..Self::open(Invocation { dir: &revision.dir, offline, report })? })
    }

    /// Does `work`, a second time if the cache turned out to be damaged, and then tidies the cache.
    pub fn run<T>(invocation: Invocation<'a>, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let workspace = Self::open(invocation)?;
        let mut outcome = work(&workspace);
        if outcome.is_err() && workspace.cache.found_damage() {
            invocation.report.status("The cache was damaged; making its files again".into());
            outcome = work(&workspace);
        }
        if let Err(faults) = workspace.file_digests.save() {
            invocation.report.detail(format!("The next build will read every file again: {faults}"));
        }
        workspace.cache.trim();
        outcome.map_err(Faults::distinct)
    }

    pub fn release_name(&self, chosen: Option<&str>) -> Result<String> {
        if let Some(name) = chosen {
            return check_name("release", name, &Default::default()).map(|()| name.to_owned());
        }
        let fault = || Fault::new("the release has no name").in_file(self.dir.join(FINAL_FILE));
        Ok(self.config.name()?.ok_or_else(|| fault().kind(Kind::NoReleaseName).help("set 'name' there"))?)
    }

    /// boshpack's own folder, made so that git ignores it.
    pub fn state_folder(&self) -> Result<PathBuf> {
        let folder = self.dir.join(STATE_FOLDER);
        if !folder.join(".gitignore").exists() {
            files::write(&folder.join(".gitignore"), b"*\n", 0o644)?;
        }
        Ok(folder)
    }

    /// Keeps other boshpack commands from changing the folder's records until the result is dropped.
    pub fn lock(&self) -> Result<File> {
        let folder = File::open(self.dir).or_cannot("open", self.dir)?;
        // Some network file systems cannot lock a folder. Each file is still replaced whole there.
        if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
            self.report.status(format!("Waiting for another boshpack command in {}", self.dir.display()));
            folder.lock().or_cannot("lock", self.dir)?;
        }
        Ok(folder)
    }

    pub fn pre_packaged(&self) -> PrePackaged {
        PrePackaged::within(&self.dir.join(STATE_FOLDER))
    }

    pub fn blobs(&self) -> Result<Vec<Blob>> {
        self.report.showing_warnings(|warnings| blobs::read(self.dir, warnings))
    }

    pub fn blobstore(&self) -> Result<&Blobstore> {
        let connect = || {
            let config = self.report.showing_warnings(|warnings| self.config.blobstore(self.home, warnings))?;
            Blobstore::new(&config, self.home, self.report)
        };
        self.blobstore.get_or_init(connect).as_ref().map_err(Faults::clone)
    }

    /// Refuses to fetch `what` when offline.
    pub fn may_fetch(&self, what: &str) -> Result<()> {
        if self.offline {
            Err(Fault::new(format!("{what} is missing, and cannot be downloaded offline")).kind(Kind::Offline).into())
        } else {
            Ok(())
        }
    }

    /// The build of an artifact's fingerprint that the final index holds, or else bosh's dev index.
    pub fn recorded_build(&self, artifact: &Artifact) -> Result<Option<IndexedBuild>> {
        match index::find_build(self.dir, Stage::Final, artifact)? {
            None => index::find_build(self.dir, Stage::Dev, artifact),
            found => Ok(found),
        }
    }

    /// The archive with an artifact's digest: from our cache, from bosh's, or from the blobstore.
    pub fn archive(&self, artifact: &Artifact, blobstore_id: Option<&str>) -> Result<CachedArchive> {
        let digest = artifact.parsed_digest()?;
        if let Some(archive) = self.cache.find(&digest).or_else(|| self.import_from_bosh(&digest)) {
            return Ok(archive);
        }
        let id = blobstore_id.ok_or_else(|| {
            Fault::new(format!(
                "{artifact} with fingerprint {} is in no final index and no cache",
                artifact.fingerprint
            ))
            .help("it comes from a dev build; build that again")
        })?;
        let what = artifact.to_string();
        self.may_fetch(&what)?;
        let blobstore = self.blobstore()?;
        Transfer::run(self.report, Direction::Download, &what, None, |transfer| {
            let mut new = self.cache.start(Some(&digest))?;
            blobstore.get(transfer, id, &mut Tap(&mut new, |bytes: &[u8]| (transfer.meter)(bytes.len() as u64)))?;
            let (archive, found) = self.cache.keep(new)?;
            if found == digest { Ok(archive) } else { Err(TransferFailure::wrong_bytes(&found, &digest)) }
        })
    }

    fn import_from_bosh(&self, digest: &Digest) -> Option<CachedArchive> {
        let file = File::open(std::env::home_dir()?.join(".bosh/cache").join(digest.to_string())).ok()?;
        let mut new = self.cache.start(Some(digest)).ok()?;
        digest::copy(file, u64::MAX, &mut new).ok()?;
        self.cache.keep(new).ok().filter(|(_, found)| found == digest).map(|(archive, _)| archive)
    }
}
