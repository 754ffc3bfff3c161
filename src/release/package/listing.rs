//! Lists the files of one package: from `src/`, from the blobs, from its downloads, and its own two scripts.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use super::download::{Mirror, packaging_that_fetches};
use super::matcher::matches_among;
use super::selection::{Outcome, Selection};
use super::walk;
use super::{Downloads, PACKAGING, PRE_PACKAGING, PackageSpec, Pattern, is_powershell, saved_on_windows};
use crate::archive::Compression;
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files;
use crate::paths;
use crate::release::digest::sha256;
use crate::release::disk::DiskFile;
use crate::release::fingerprint::Mode;
use crate::release::parcel::Parcel;
use crate::release::record::blobs::Blob;
use crate::release::record::manifest::Kind;
use crate::release::source::{Content, Held, Pin, Source};
use crate::release::workspace::Workspace;

/// A release's blobs, arranged for matching against every package's patterns.
pub(in crate::release) struct BlobList {
    /// In the order of `paths`.
    records: Vec<Blob>,
    paths: Vec<String>,
    folder: PathBuf,
    /// The files in `blobs/`, in order. Only the explaining of a fault needs them.
    on_disk: OnceLock<Vec<String>>,
}

impl BlobList {
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let mut records = workspace.blobs()?;
        records.sort_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
        let paths = records.iter().map(|blob| blob.path.to_string_lossy().into_owned()).collect();
        Ok(Self { records, paths, folder: workspace.dir.join("blobs"), on_disk: OnceLock::new() })
    }

    /// Blobs are matched by their records, so that one which is not here cannot be passed over.
    fn chosen_by(&self, spec: &PackageSpec, outcomes: &[Outcome]) -> Vec<&Blob> {
        let mut chosen = BTreeSet::new();
        for (pattern, outcome) in spec.files.iter().zip(outcomes) {
            let matched = matches_among(&pattern.glob, &self.paths);
            outcome.matched.fetch_or(!matched.is_empty(), Ordering::Relaxed);
            chosen.extend(matched);
        }
        if !chosen.is_empty() {
            for index in spec.excluded_files.iter().flat_map(|pattern| matches_among(&pattern.glob, &self.paths)) {
                chosen.remove(&index);
            }
        }
        chosen.into_iter().map(|index| &self.records[index]).collect()
    }

    fn file_matching(&self, pattern: &Pattern) -> Option<&str> {
        let on_disk = self.on_disk.get_or_init(|| {
            let files = walkdir::WalkDir::new(&self.folder).into_iter().flatten().filter(|e| e.file_type().is_file());
            let name =
                |file: walkdir::DirEntry| Some(file.path().strip_prefix(&self.folder).ok()?.to_str()?.to_owned());
            let mut names: Vec<String> = files.filter_map(name).collect();
            names.sort();
            names
        });
        matches_among(&pattern.glob, on_disk).first().map(|index| on_disk[*index].as_str())
    }
}

pub(in crate::release) fn list(
    workspace: &Workspace,
    spec: &PackageSpec,
    blobs: &BlobList,
    downloads: &Downloads,
) -> Result<Parcel> {
    let parcel = |sources| Parcel::new(Kind::Package, &spec.name, spec.dependency_names(), sources);
    if let Some(lock) = &spec.locked {
        return Ok(Parcel { locked: Some((lock.name.clone(), lock.at.clone())), ..parcel(Vec::new()) });
    }
    let mut faults = Faults::new();
    let mut sources = faults.keep(matched_files(workspace, spec, blobs)).unwrap_or_default();
    let pre_packaging = Some(spec.folder.join(PRE_PACKAGING)).filter(|script| script.is_file());
    if let Some(script) = pre_packaging.as_ref().and_then(|script| faults.keep(read_named_file(workspace, script))) {
        sources.push(Source::new(PRE_PACKAGING, Content::Held(script)));
    }
    sources.extend(faults.keep(packaging_and_downloads(workspace, spec, downloads)).into_iter().flatten());

    let compression = if spec.no_compression { Compression::None } else { Compression::Gzip };
    let parcel = Parcel { compression, pre_packaging, ..parcel(sources) };
    faults.extend(clashes(spec, &parcel.sources, downloads.embed));
    faults.or(parcel)
}

/// A script or a licence file. bosh ships a link to one as a link to nothing; this packs the file behind it.
pub(in crate::release) fn read_named_file(workspace: &Workspace, path: &Path) -> Result<Held> {
    let executable = DiskFile::at(path).or_cannot("read", path)?.executable;
    let held = Held::new(files::read(path)?, executable).ignoring_mode();
    let Ok(target) = fs::read_link(path) else { return Ok(held) };
    workspace.report.warn(
        Fault::warning("this file is a symbolic link, and bosh's fingerprint covers only the link's text")
            .in_file(path)
            .note("the file behind it is packed, but a director that has seen this fingerprint ignores edits to it")
            .help("replace the link with a copy"),
    );
    Ok(Held { counts_as: (sha256(target.as_os_str().as_bytes()), Mode::Ignored), is_linked: true, ..held })
}

fn packaging_and_downloads(workspace: &Workspace, spec: &PackageSpec, how: &Downloads) -> Result<Vec<Source>> {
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
        sources =
            Faults::gather(downloads.into_iter().map(|download| Source::pinned(workspace, Pin::Download(download))))?;
    } else if !downloads.is_empty() {
        if how.mirrors.iter().any(Mirror::has_credentials) {
            let fault =
                Fault::new("a download mirror's URL holds credentials, which would be written into the release");
            return Err(fault.help("add --embed-downloads, so that they are used only on this machine").into());
        }
        script = Held::new(packaging_that_fetches(&downloads, &script.bytes), script.executable).ignoring_mode();
    }
    sources.push(Source::new(PACKAGING, Content::Held(script)));
    Ok(sources)
}

fn matched_files(workspace: &Workspace, spec: &PackageSpec, blobs: &BlobList) -> Result<Vec<Source>> {
    let outcomes: Vec<Outcome> = spec.files.iter().map(|_| Outcome::default()).collect();
    let mut sources = walk::files_below(&workspace.dir.join("src"), Selection::of(spec), &outcomes, workspace.report)?;
    let mut chosen = blobs.chosen_by(spec, &outcomes);
    if !chosen.is_empty() {
        let mut taken: HashSet<&Path> = sources.iter().map(|source| &*source.path).collect();
        chosen.retain(|blob| taken.insert(&blob.path));
    }
    let mut faults = Faults::new();
    sources.extend(chosen.iter().filter_map(|&blob| faults.keep(Source::pinned(workspace, Pin::Blob(blob.clone())))));

    for (pattern, outcome) in spec.files.iter().zip(&outcomes) {
        if !outcome.matched.load(Ordering::Relaxed) {
            faults.push(matches_nothing(workspace, spec, pattern, outcome, blobs));
        }
    }
    for source in
        sources.iter().filter(|source| [PACKAGING, PRE_PACKAGING].iter().any(|name| source.path.as_os_str() == *name))
    {
        let message = format!("the files of package '{}' include '{}'", spec.name, source.path.display());
        let fault = Fault::new(message).at(&spec.at).note("that name is kept for the package's own script");
        faults.push(fault.help("rename the file, or list it in 'excluded_files'"));
    }
    faults.or(sources)
}

fn matches_nothing(
    workspace: &Workspace,
    spec: &PackageSpec,
    pattern: &Pattern,
    outcome: &Outcome,
    blobs: &BlobList,
) -> Fault {
    let Pattern { text, at, .. } = pattern;
    let fault = Fault::new(format!("the pattern '{text}' of package '{}' matches no file", spec.name)).at(at);
    if let Some(link) = outcome.behind_link.get() {
        let why = format!("src/{} is a symbolic link, and bosh packs no file behind a linked folder", link.display());
        fault.note(why).help("name the folder that the link points to, or put a copy there")
    } else if let Some(name) = blobs.file_matching(pattern) {
        let why = format!("blobs/{name} is not listed in config/blobs.yml");
        fault.note(why).help(format!("run `boshpack blob add blobs/{name} {name}`"))
    } else if let Some(folder) = empty_folder_above(workspace, text) {
        let why = format!("src/{} is empty", folder.display());
        fault.note(why).help("if it is a submodule, run `git submodule update --init --recursive`")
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
fn clashes(spec: &PackageSpec, sources: &[Source], embedded: bool) -> Vec<Fault> {
    // Files from one tree cannot clash.
    if spec.downloads.is_empty() && sources.iter().all(|source| source.pin.is_none()) {
        return Vec::new();
    }
    let fetched = spec.downloads.iter().filter(|_| !embedded).map(|download| &*download.path);
    let mut paths: Vec<&Path> =
        sources.iter().filter(|source| source.is_packed()).map(|source| &*source.path).chain(fetched).collect();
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
