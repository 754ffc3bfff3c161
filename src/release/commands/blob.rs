//! The `blob` commands, which keep `blobs/`, `config/blobs.yml` and the blobstore in step.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use walkdir::WalkDir;

use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files::AtomicFile;
use crate::release::model::{Blob, Digest, Hasher, Tap, digest};
use crate::release::packing::{FileContent, HashOutcome, Pin, SourceFile};
use crate::release::storage::{
    BLOBS_FILE, Invocation, Workspace, blobs, check_is_release, finish_our_own, in_parallel,
};

pub fn list(invocation: Invocation) -> Result<Vec<Blob>> {
    check_is_release(invocation.dir)?;
    invocation.report.showing_warnings(|warnings| blobs::read(invocation.dir, warnings))
}

/// Copies `file` to `blobs/NAME` and records it. Adding the same bytes again keeps the uploaded object.
pub fn add(invocation: Invocation, file: &Path, name: &str) -> Result<Blob> {
    Workspace::run(invocation, |workspace| {
        let path = Blob::path_for(name, &Position::default())?;
        let _lock = workspace.lock()?;
        let listed = workspace.blobs()?;
        let old = listed.iter().find(|blob| blob.path == path);
        let is_above_or_below =
            |blob: &&Blob| blob.path != path && (blob.path.starts_with(&path) || path.starts_with(&blob.path));
        if let Some(other) = listed.iter().find(is_above_or_below) {
            let fault = Fault::new(format!("'{name}' and blob '{}' cannot both be files", other.name));
            return Err(fault.at(&other.at).into());
        }

        let target = workspace.dir.join("blobs").join(&path);
        let source = File::open(file).or_cannot("read", file)?;
        let expected_size = source.metadata().map_or(0, |file| file.len());
        let meter = workspace.report.start(format!("Adding blob '{name}'"), Some(expected_size));
        let mut copy = AtomicFile::create(&target, 0o644)?;
        let mut hasher = Hasher::checking(old.map(|old| &old.digest));
        let reader = Tap(source, |bytes: &[u8]| {
            hasher.update(bytes);
            meter(bytes.len() as u64);
        });
        let size = digest::copy(reader, u64::MAX, copy.file()).or_cannot("copy", file)?;
        let stamp = finish_our_own(copy, &target)?;

        let hashed = hasher.finish();
        let blob = match old {
            Some(old) if old.digest == hashed.digest => old.clone(),
            _ => Blob {
                name: old.map_or_else(|| path.to_string_lossy().into_owned(), |old| old.name.clone()),
                path: path.clone(),
                size,
                object_id: None,
                digest: Digest::Sha256(hashed.sha256),
                at: Position::default(),
            },
        };
        if old != Some(&blob) {
            blobs::record(workspace.dir, [&blob])?;
        }
        workspace.file_digests.put(&stamp, Some(&blob.digest), hashed.sha256);
        Ok(blob)
    })
}

/// Forgets a blob and deletes its file. The blobstore keeps its object, which older commits need.
pub fn remove(invocation: Invocation, name: &str) -> Result<Option<Blob>> {
    let workspace = Workspace::open(invocation)?;
    let path = Blob::path_for(name, &Position::default())?;
    let _lock = workspace.lock()?;
    let listed = workspace.blobs()?;
    let Some(blob) = listed.iter().find(|blob| blob.path == path) else {
        // Scripts written for bosh count on this being no error.
        let warning =
            Fault::warning(format!("there is no blob '{name}' to remove")).in_file(workspace.dir.join(BLOBS_FILE));
        workspace.report.warn(warning.suggesting(name, listed.iter().map(|blob| &blob.name)));
        return Ok(None);
    };
    blobs::forget(workspace.dir, blob)?;
    let file = workspace.dir.join("blobs").join(&path);
    if file.symlink_metadata().is_ok() {
        fs::remove_file(&file).or_cannot("remove", &file)?;
    }
    Ok(Some(blob.clone()))
}

/// The blob as a source, and how its file hashes if it is here.
fn examine(workspace: &Workspace, blob: &Blob) -> Result<(SourceFile, Option<HashOutcome>)> {
    let source = SourceFile::pinned(workspace, Pin::Blob(blob.clone()))?;
    let meter = workspace.report.start(format!("Checking blob '{}'", blob.name), Some(source.size()));
    let hash = if source.is_absent() { None } else { Some(source.hash(workspace, &meter)?) };
    Ok((source, hash))
}

/// Downloads each blob that is absent or differs from its record, and gives those. No file is deleted.
pub fn sync(invocation: Invocation) -> Result<Vec<Blob>> {
    Workspace::run(invocation, |workspace| {
        let listed = workspace.blobs()?;
        warn_of_strays(workspace, &listed);
        let fetched = in_parallel(&listed, |blob| {
            let pin = Pin::Blob(blob.clone());
            let location = pin.location(workspace);
            let (_, hash) = examine(workspace, blob)?;
            match hash {
                Some(Ok(_)) => return Ok(None),
                Some(Err(found)) if blob.object_id.is_none() || workspace.offline => {
                    return Err(pin.mismatch(workspace, &found));
                }
                Some(Err(found)) => pin.fetch(workspace, || set_aside(workspace, blob, &location, &found))?,
                None => pin.fetch(workspace, || Ok(()))?,
            };
            Ok(Some(blob.clone()))
        })?;
        Ok(fetched.into_iter().flatten().collect())
    })
}

/// The file may be the only copy of someone's work.
fn set_aside(workspace: &Workspace, blob: &Blob, location: &Path, found: &Digest) -> Result<()> {
    let folder = workspace.state_folder()?.join("replaced-blobs").join(&found.hex()[..12]);
    let kept = folder.join(blob.path.file_name().unwrap_or_default());
    fs::create_dir_all(&folder).or_cannot("create", &folder)?;
    fs::rename(location, &kept).or_else(|_| fs::copy(location, &kept).map(drop)).or_cannot("move", location)?;
    let warning = Fault::warning(format!("blob '{}' differed from its record, and was downloaded again", blob.name));
    workspace.report.warn(warning.note(format!("the file that was there is now {}", kept.display())));
    Ok(())
}

fn warn_of_strays(workspace: &Workspace, listed: &[Blob]) {
    let folder = workspace.dir.join("blobs");
    let known: HashSet<PathBuf> = listed.iter().map(|blob| folder.join(&blob.path)).collect();
    let files = WalkDir::new(&folder).min_depth(1).sort_by_file_name().into_iter().flatten();
    for stray in files.filter(|entry| !entry.file_type().is_dir() && !known.contains(entry.path())) {
        let warning =
            Fault::warning(format!("{} is not in {BLOBS_FILE}, so no package uses it", stray.path().display()));
        workspace.report.warn(warning.help("record it with `boshpack blob add`, or delete it"));
    }
}

/// Uploads each blob that has no object yet, and gives those. Each is recorded as soon as it is safe.
pub fn upload(invocation: Invocation) -> Result<Vec<Blob>> {
    Workspace::run(invocation, |workspace| {
        let _lock = workspace.lock()?;
        let mut waiting = workspace.blobs()?;
        waiting.retain(|blob| blob.object_id.is_none());
        let (finished, unrecorded) = mpsc::channel();
        thread::scope(|scope| {
            let recorder = scope.spawn(|| record_as_they_come(workspace.dir, unrecorded));
            let uploads = in_parallel(&waiting, |blob| {
                let blob = upload_one(workspace, blob)?;
                // If the recorder has stopped, it will say why.
                let _ = finished.send(blob.clone());
                Ok(blob)
            });
            drop(finished);
            let mut faults = Faults::new();
            let uploaded = faults.keep(uploads).unwrap_or_default();
            faults.keep(recorder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            faults.or(uploaded)
        })
    })
}

fn upload_one(workspace: &Workspace, blob: &Blob) -> Result<Blob> {
    let (source, hash) = examine(workspace, blob)?;
    let (FileContent::Disk(file), Some(hash)) = (&source.content, hash) else { return Err(source.not_fetched()) };
    source.checked(workspace, hash)?;
    let (what, size) = (format!("blob '{}'", blob.name), file.stamp.size);
    let id = workspace.blobstore()?.put(workspace.report, &what, size, || file.open())?;
    Ok(Blob { object_id: Some(id), size, ..blob.clone() })
}

/// A write costs as much as the file is long, so each takes in all that finished during the one before.
fn record_as_they_come(release_dir: &Path, uploaded: Receiver<Blob>) -> Result<()> {
    while let Ok(first) = uploaded.recv() {
        let batch: Vec<Blob> = std::iter::once(first).chain(uploaded.try_iter()).collect();
        blobs::record(release_dir, &batch)?;
    }
    Ok(())
}
