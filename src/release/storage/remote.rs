//! A release tarball on a web server. Its packages only stream past: the cache keeps its manifest and its jobs.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use reqwest::Url;

use super::archives::jobs_budget;
use super::blobstore::{Attempt, BodyReader, Direction, Transfer, TransferFailure};
use super::cache::Cache;
use super::tarball::JobArchives;
use crate::archive::{self, Budget, Compression, EntryKind, EntryNames, TarWriter};
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files;
use crate::release::model::{ArtifactKind, Digest, Hasher, RELEASE_MANIFEST, ReleaseManifest, Tap, Version, digest};
use crate::release::report::Reporter;

/// The largest public releases are a tenth of this.
const MAX_TARBALL_BYTES: u64 = 32 << 30;

/// How much more is read of what is no release, to learn whether it is the file that was meant.
const MAX_REFUSED_BYTES: u64 = 64 << 20;

/// The cache's group of names for excerpts, each named by the digest of its whole tarball.
const CACHE_GROUP: &str = "=releases";

/// An excerpt's own record of that digest, so that a name which leads to another release is found out.
const DIGEST_ENTRY: &str = "jobs/.digest";

/// A release, and where a manifest says that it is.
#[derive(Clone)]
pub struct RemoteRelease {
    pub name: String,
    /// None if any will do.
    pub version: Option<String>,
    pub url: Url,
    pub digest: Digest,
    /// Of the URL.
    pub at: Position,
}

/// The manifest and the jobs' archives, by their paths in the tarball.
type Entries = BTreeMap<PathBuf, Vec<u8>>;

impl RemoteRelease {
    /// What messages call its tarball.
    pub fn origin(&self) -> String {
        let version = self.version.as_ref().map(|version| format!("-{version}")).unwrap_or_default();
        format!("{}{version}.tgz", self.name)
    }

    /// Its manifest and jobs, from the cache or else from its URL.
    pub(in crate::release) fn fetch(
        &self,
        cache: &Cache,
        report: &dyn Reporter,
    ) -> Result<(ReleaseManifest, JobArchives)> {
        if let Some(cached) = self.cached(cache).and_then(|entries| self.release_in(entries).ok()) {
            report.detail(format!("Found {} in the cache", self.label()));
            return Ok(cached);
        }
        // Any other part of a URL may hold a token.
        let what = format!("{} from {}", self.label(), self.url.host_str().unwrap_or_default());
        let entries = Transfer::run(report, Direction::Download, &what, None, |transfer| self.download(transfer));
        let entries = entries.map_err(|faults| faults.map(|fault| fault.at(&self.at)))?;
        if let Err(faults) = self.keep(&entries, cache) {
            report.warn(Fault::warning(format!("{} will be downloaded again", self.label())).note(faults.to_string()));
        }
        self.release_in(entries)
    }

    /// Where the whole tarball is in the cache, once it has been downloaded.
    pub(in crate::release) fn fetch_whole(&self, cache: &Cache, report: &dyn Reporter) -> Result<PathBuf> {
        if let Some(archive) = cache.find(&self.digest) {
            return Ok(archive.path);
        }
        let what = format!("{} from {}", self.label(), self.url.host_str().unwrap_or_default());
        let fetched = Transfer::run(report, Direction::Download, &what, None, |transfer| {
            let (mut body, mut new) = (BodyReader::open(transfer, &self.url)?, cache.start(Some(&self.digest))?);
            let metered = Tap(&mut new, |bytes: &[u8]| (transfer.meter)(bytes.len() as u64));
            let copied = digest::copy(&mut body, MAX_TARBALL_BYTES, metered);
            body.failure.map_or(Ok(()), Err)?;
            copied?;
            let (archive, found) = cache.keep(new)?;
            if found == self.digest {
                Ok(archive.path)
            } else {
                Err(TransferFailure::wrong_bytes(&found, &self.digest))
            }
        });
        fetched.map_err(|faults| faults.map(|fault| fault.at(&self.at)))
    }

    /// Refuses a tarball that a director would upload, only to find that it still lacks this release.
    pub fn check_is(&self, name: &str, version: &str) -> Result<()> {
        let is_version = |wanted: &String| match (wanted.parse::<Version>(), version.parse()) {
            (Ok(wanted), Ok(found)) => wanted.rank(&found).is_eq(),
            _ => wanted == version,
        };
        if name == self.name && self.version.as_ref().is_none_or(is_version) {
            return Ok(());
        }
        let fault = Fault::new(format!("the 'sha1' of {} is that of release '{name}' {version}", self.label()));
        Err(fault.at(&self.at).help("change 'version', 'url' and 'sha1' together").into())
    }

    /// "release 'bpm' 1.2".
    pub fn label(&self) -> String {
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        format!("release '{}'{version}", self.name)
    }

    fn download(&self, transfer: &Transfer) -> Attempt<Entries> {
        let (mut body, mut hasher) = (BodyReader::open(transfer, &self.url)?, Hasher::checking(Some(&self.digest)));
        let mut stream = Tap((&mut body).take(MAX_TARBALL_BYTES), |bytes: &[u8]| {
            hasher.update(bytes);
            (transfer.meter)(bytes.len() as u64);
        });
        let entries = pick_entries(&mut stream, "what arrived");
        let allowed = if entries.is_ok() { MAX_TARBALL_BYTES } else { MAX_REFUSED_BYTES };
        let rest = digest::copy((&mut stream).take(allowed), allowed, io::sink());
        let is_over_limit = stream.0.limit() == 0;
        if let Some(failure) = body.failure {
            return Err(failure);
        }
        if is_over_limit {
            return Err(TransferFailure::lasting(format!("it is over the limit of {} GiB", MAX_TARBALL_BYTES >> 30)));
        }
        let found = hasher.finish().digest;
        if rest? < allowed && found != self.digest {
            return Err(TransferFailure::wrong_bytes(&found, &self.digest));
        }
        Ok(entries?)
    }

    fn release_in(&self, mut entries: Entries) -> Result<(ReleaseManifest, JobArchives)> {
        let origin = self.origin();
        let lack = |path: &str| {
            Fault::new(format!("the tarball of {} is not a sound release: it has no {path}", self.label())).at(&self.at)
        };
        let text = entries.remove(Path::new(RELEASE_MANIFEST)).ok_or_else(|| lack(RELEASE_MANIFEST))?;
        let manifest = ReleaseManifest::parse(&text, &origin)?;
        let jobs = Faults::gather(manifest.of_kind(ArtifactKind::Job).map(|job| {
            let bytes = entries.remove(Path::new(&job.archive_path())).ok_or_else(|| lack(&job.archive_path()))?;
            Ok((job.name.clone(), (job.clone(), Ok(bytes))))
        }))?;
        Ok((manifest, jobs.into_iter().collect()))
    }

    /// Nothing, if the cache lacks it or has it damaged.
    fn cached(&self, cache: &Cache) -> Option<Entries> {
        let archive = cache.named(CACHE_GROUP, &self.digest.hex())?;
        let mut hasher = Hasher::default();
        let mut stream = Tap(archive.open().ok()?, |bytes: &[u8]| hasher.update(bytes));
        let entries = pick_entries(&mut stream, "the cache").ok()?;
        let is_for_this = *entries.get(Path::new(DIGEST_ENTRY))? == self.digest.bytes();
        (is_for_this && hasher.finish().sha256 == archive.sha256).then_some(entries)
    }

    fn keep(&self, entries: &Entries, cache: &Cache) -> Result<()> {
        let new = cache.start(None)?;
        let write = || {
            let mut writer = TarWriter::new(new, Compression::None, EntryNames::Bare)?;
            entries.iter().try_for_each(|(path, bytes)| writer.bytes(path, false, bytes))?;
            writer.bytes(Path::new(DIGEST_ENTRY), false, self.digest.bytes())?;
            writer.finish()
        };
        let (archive, _) = cache.keep(write().or_cannot("keep", self.origin())?)?;
        cache.name(CACHE_GROUP, &self.digest.hex(), &archive);
        Ok(())
    }
}

/// Reads a tarball once, whatever the order of its entries.
fn pick_entries(stream: impl Read, origin: &str) -> Result<Entries> {
    let (mut entries, held) = (Entries::new(), jobs_budget());
    archive::read(stream, origin, &Budget::fixed(MAX_TARBALL_BYTES, "for a download"), |mut entry| {
        let is_wanted = entry.path == Path::new(RELEASE_MANIFEST) || entry.path.starts_with(ArtifactKind::Job.key());
        if is_wanted && matches!(entry.kind, EntryKind::File { .. }) {
            held.spend(entry.size, origin)?;
            let path = entry.path.clone();
            let bytes = files::read_limited(&mut entry, &path)?;
            if entries.insert(path, bytes).is_some() {
                return Err(Fault::new(format!("{origin} holds {:?} twice", entry.path)).into());
            }
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(entries)
}
