//! Lists the files of one package: from `src/`, from the blobs, from its downloads, and its own two scripts.

use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering;

use super::pin::Pin;
use super::planned::PlannedArtifact;
use super::search::{BlobList, FileSelection, PatternOutcome, walk};
use super::source_file::{FileContent, MemoryFile, SourceFile};
use crate::archive::Compression;
use crate::fault::{Fault, Faults, Kind, OrCannot, Position, Result};
use crate::release::model::{
    ArtifactKind, DownloadOptions, FileMode, FilePattern, Mirror, PACKAGING, PRE_PACKAGING, PackageSpec, is_powershell,
    packaging_that_fetches, saved_on_windows, sha256,
};
use crate::release::storage::{DiskFile, Workspace};
use crate::{files, paths};

pub fn plan_package(
    workspace: &Workspace,
    spec: &PackageSpec,
    blobs: &BlobList,
    downloads: &DownloadOptions,
) -> Result<PlannedArtifact> {
    let planned = |sources| PlannedArtifact::new(ArtifactKind::Package, &spec.name, spec.dependency_names(), sources);
    if let Some(lock) = &spec.locked {
        return Ok(PlannedArtifact { locked: Some((lock.name.clone(), lock.at.clone())), ..planned(Vec::new()) });
    }
    let mut faults = Faults::new();
    let mut sources = faults.keep(matched_files(workspace, spec, blobs)).unwrap_or_default();
    let pre_packaging = spec.pre_packaging();
    if let Some(path) = &pre_packaging
        && let Some(script) = faults.keep(read_named_file(workspace, path))
    {
        sources.push(SourceFile::new(PRE_PACKAGING, FileContent::Memory(script)));
    }
    sources.extend(faults.keep(packaging_and_downloads(workspace, spec, downloads)).into_iter().flatten());

    let compression = if spec.no_compression { Compression::None } else { Compression::Gzip };
    let planned = PlannedArtifact { compression, pre_packaging, ..planned(sources) };
    faults.extend(clashes(spec, &planned.sources, downloads.embed));
    faults.or(planned)
}

/// A script or a licence file. bosh ships a link to one as a link to nothing; this packs the file behind it.
pub fn read_named_file(workspace: &Workspace, path: &Path) -> Result<MemoryFile> {
    let executable = DiskFile::at(path).or_cannot("read", path)?.executable;
    let in_memory = MemoryFile::new(files::read(path)?, executable).ignoring_mode();
    let Ok(target) = fs::read_link(path) else { return Ok(in_memory) };
    workspace.report.warn(
        Fault::warning("this file is a symbolic link, and bosh's fingerprint covers only the link's text")
            .in_file(path)
            .note("the file behind it is packed, but a director that has seen this fingerprint ignores edits to it")
            .help("replace the link with a copy"),
    );
    Ok(MemoryFile {
        counts_as: (sha256(target.as_os_str().as_bytes()), FileMode::Ignored),
        is_linked: true,
        ..in_memory
    })
}

fn packaging_and_downloads(
    workspace: &Workspace,
    spec: &PackageSpec,
    how: &DownloadOptions,
) -> Result<Vec<SourceFile>> {
    let path = spec.folder.join(PACKAGING);
    if !path.is_file() {
        let fault = Fault::new(format!("package '{}' has no '{PACKAGING}' script", spec.name)).at(&spec.at);
        return Err(fault.help(format!("create {}", path.display())).into());
    }
    let mut script = read_named_file(workspace, &path)?;
    if let Some(fault) = saved_on_windows(&Position::file(&path), &script.bytes)
        && !is_powershell(&script.bytes)
    {
        workspace.report.warn(fault.into_warning());
    }

    let downloads = Faults::gather(spec.downloads.iter().map(|download| download.mirrored(&how.mirrors)))?;
    let mut sources = Vec::new();
    if how.embed {
        sources = Faults::gather(
            downloads.into_iter().map(|download| SourceFile::pinned(workspace, Pin::Download(download))),
        )?;
    } else if !downloads.is_empty() {
        if how.mirrors.iter().any(Mirror::has_credentials) {
            let fault =
                Fault::new("a download mirror's URL holds credentials, which would be written into the release");
            return Err(fault.kind(Kind::MirrorCredentials).into());
        }
        script = MemoryFile::new(packaging_that_fetches(&downloads, &script.bytes), script.executable).ignoring_mode();
    }
    sources.push(SourceFile::new(PACKAGING, FileContent::Memory(script)));
    Ok(sources)
}

fn matched_files(workspace: &Workspace, spec: &PackageSpec, blobs: &BlobList) -> Result<Vec<SourceFile>> {
    let outcomes: Vec<PatternOutcome> = spec.files.iter().map(|_| PatternOutcome::default()).collect();
    let mut sources =
        walk::files_below(&workspace.dir.join("src"), FileSelection::of(spec), &outcomes, workspace.report)?;
    let mut chosen = blobs.chosen_by(spec, &outcomes);
    if !chosen.is_empty() {
        let mut taken: HashSet<&Path> = sources.iter().map(|source| &*source.path).collect();
        chosen.retain(|blob| taken.insert(&blob.path));
    }
    let mut faults = Faults::new();
    sources
        .extend(chosen.iter().filter_map(|&blob| faults.keep(SourceFile::pinned(workspace, Pin::Blob(blob.clone())))));

    for (pattern, outcome) in spec.files.iter().zip(&outcomes) {
        if !outcome.matched.load(Ordering::Relaxed) {
            faults.push(matches_nothing(workspace, spec, pattern, outcome, blobs));
        }
    }
    let is_reserved =
        |source: &&SourceFile| source.path.as_os_str() == PACKAGING || source.path.as_os_str() == PRE_PACKAGING;
    for source in sources.iter().filter(is_reserved) {
        let message = format!("the files of package '{}' include '{}'", spec.name, source.path.display());
        let fault = Fault::new(message).at(&spec.at).note("that name is kept for the package's own script");
        faults.push(fault.help("rename the file, or list it in 'excluded_files'"));
    }
    faults.or(sources)
}

fn matches_nothing(
    workspace: &Workspace,
    spec: &PackageSpec,
    pattern: &FilePattern,
    outcome: &PatternOutcome,
    blobs: &BlobList,
) -> Fault {
    let FilePattern { text, at, .. } = pattern;
    let fault = Fault::new(format!("the pattern '{text}' of package '{}' matches no file", spec.name)).at(at);
    if let Some(link) = outcome.behind_link.get() {
        let why = format!("src/{} is a symbolic link, and bosh packs no file behind a linked folder", link.display());
        fault.note(why).help("name the folder that the link points to, or put a copy there")
    } else if let Some(name) = blobs.file_matching(pattern) {
        let why = format!("blobs/{name} is not listed in config/blobs.yml");
        fault.note(why).help(format!("run `boshpack blob add blobs/{name} {name}`"))
    } else if let Some(folder) = empty_folder_above(workspace, text) {
        let why = format!("src/{} is empty", folder.display());
        fault
            .kind(Kind::EmptySourceFolder)
            .note(why)
            .help("if it is a submodule, run `git submodule update --init --recursive`")
    } else if paths::stays_inside(text) && workspace.dir.join("src").join(text).is_dir() {
        fault.note("it names a folder").help(format!("write '{}/**/*'", text.trim_end_matches('/')))
    } else {
        fault.note("patterns are matched against src/ and the blobs in config/blobs.yml")
    }
}

fn empty_folder_above<'a>(workspace: &Workspace, pattern: &'a str) -> Option<&'a Path> {
    let is_empty = |folder: &&Path| {
        fs::read_dir(workspace.dir.join("src").join(folder)).is_ok_and(|mut names| names.next().is_none())
    };
    Path::new(pattern).ancestors().filter(|folder| paths::stays_inside(folder)).find(is_empty)
}

/// Two files with one path, or a file that would have to be another's folder. `sources` are in order.
fn clashes(spec: &PackageSpec, sources: &[SourceFile], embedded: bool) -> Vec<Fault> {
    // Files from one tree cannot clash.
    if spec.downloads.is_empty() && sources.iter().all(|source| source.pin.is_none()) {
        return Vec::new();
    }
    let mut paths: Vec<&Path> =
        sources.iter().filter(|source| source.is_packed()).map(|source| &*source.path).collect();
    if !embedded {
        paths.extend(spec.downloads.iter().map(|download| &*download.path));
    }
    // Folder by folder, a path sorts just before those beneath it.
    paths.sort();
    let clashing = paths.windows(2).filter(|pair| pair[1].starts_with(pair[0])).map(|pair| pair[0]);
    let fault = |path: &Path| {
        Fault::new(format!("package '{}' has two things at '{}'", spec.name, path.display()))
            .at(&spec.at)
            .help("its files, blobs and downloads must each have a path of their own")
    };
    clashing.map(fault).collect()
}
