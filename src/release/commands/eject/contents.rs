//! The files of the ejected release, made from what a build would pack.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rayon::prelude::*;

use super::record::FileState;
use crate::fault::{Fault, Faults, Result};
use crate::files;
use crate::job::{self, BundleFile};
use crate::release::model::{
    ArtifactKind, FilePattern, LOCK_FILE, PRE_PACKAGING, PackageSpec, Sha256, matches_among, scalar,
};
use crate::release::packing::{FileContent, HOOKS_PROGRAM, MemoryFile, Pin, PlannedArtifact, SourceFile};
use crate::release::storage::{BLOBS_FILE, FINAL_FILE, Workspace};
use crate::template::handlebars;
use crate::yaml::{Value, route};

/// bosh needs `src/`, and git keeps no empty folder.
const KEEPS_SRC: &str = ".gitkeep";

pub(super) struct WantedFile {
    pub source: SourceFile,
    pub state: FileState,
}

pub(super) struct Contents {
    /// By path within the ejected folder.
    pub files: HashMap<PathBuf, WantedFile>,
    /// Those that packages use, whether or not they are at hand.
    pub blobs: Vec<SourceFile>,
    /// What the hooks program counts as in a build's fingerprint, which another compiler does not change.
    pub hooks_version: Option<Sha256>,
}

pub(super) fn hooks_path() -> PathBuf {
    Path::new("src").join(HOOKS_PROGRAM)
}

#[derive(Default)]
struct Gathered {
    files: HashMap<PathBuf, FileContent>,
    blobs: Vec<SourceFile>,
    hooks_version: Option<Sha256>,
    faults: Faults,
}

impl Contents {
    pub fn of(workspace: &Workspace, release_name: &str, plan: Vec<PlannedArtifact>) -> Result<Self> {
        let (specs, faults) = PackageSpec::read_all(workspace.dir);
        let specs: HashMap<_, _> = faults.or(&specs)?.iter().map(|spec| (&*spec.name, spec)).collect();
        let mut gathered = Gathered::default();
        let mut packed_paths = Vec::new();
        for planned in plan {
            match (planned.kind, specs.get(&*planned.name)) {
                (ArtifactKind::Job, _) => gathered.job(planned),
                (ArtifactKind::License, _) => {
                    planned.sources.into_iter().for_each(|file| gathered.add(file.path, file.content))
                }
                (_, Some(spec)) => packed_paths.push((spec, gathered.package(workspace, spec, planned))),
                (_, None) => gathered.hooks_package(&job::hooks_package(release_name), planned),
            }
        }
        let mut added_to_src = Vec::from_iter(gathered.hooks_version.map(|_| HOOKS_PROGRAM));
        if !gathered.files.keys().any(|path| path.starts_with("src")) {
            gathered.add_bytes(Path::new("src").join(KEEPS_SRC), Vec::new());
            added_to_src.push(KEEPS_SRC);
        }
        for (spec, paths) in packed_paths {
            let name = if spec.locked.is_some() { LOCK_FILE } else { "spec" };
            let text = match plain_spec(spec, &paths, &added_to_src) {
                Some(text) => text.into_bytes(),
                None => files::read(&spec.folder.join(name))?,
            };
            gathered.add_bytes(folder_of(spec).join(name), text);
        }
        gathered.config(workspace)?;
        gathered.finish(workspace)
    }
}

impl Gathered {
    fn add(&mut self, path: PathBuf, content: FileContent) {
        // Packages may share a file of `src/`.
        let is_generated = |content: &FileContent| matches!(content, FileContent::Memory(_));
        if self.files.get(&path).is_some_and(|earlier| is_generated(earlier) || is_generated(&content)) {
            let fault = Fault::new(format!("the hooks package needs the path {}", path.display()));
            self.faults.push(fault.help("rename what the release has there"));
        }
        self.files.insert(path, content);
    }

    fn add_bytes(&mut self, path: PathBuf, bytes: Vec<u8>) {
        self.add(path, FileContent::Memory(MemoryFile::new(bytes, false)));
    }

    fn job(&mut self, planned: PlannedArtifact) {
        let bundle = planned.sources.into_iter().filter_map(|source| {
            let FileContent::Memory(MemoryFile { bytes, executable, .. }) = source.content else { return None };
            Some((source.path.to_string_lossy().into_owned(), BundleFile { content: bytes.into_owned(), executable }))
        });
        for (path, file) in self.faults.keep(job::plain_folder(&planned.name, bundle.collect())).unwrap_or_default() {
            let content = FileContent::Memory(MemoryFile::new(file.content, file.executable));
            self.add(Path::new("jobs").join(&planned.name).join(path), content);
        }
    }

    /// Adds all but its spec, and gives the sorted paths that its patterns will find.
    fn package(&mut self, workspace: &Workspace, spec: &PackageSpec, planned: PlannedArtifact) -> Vec<String> {
        let (mut paths, mut has_git_files) = (Vec::new(), false);
        for source in planned.sources.into_iter().filter(SourceFile::is_packed) {
            if let FileContent::Memory(script) = &source.content {
                if source.path == Path::new(PRE_PACKAGING)
                    && memchr::memmem::find(&script.bytes, b"RELEASE_DIR").is_some()
                {
                    let fault =
                        Fault::warning("this script may read files that no package lists, and those are not ejected");
                    workspace
                        .report
                        .warn(fault.in_file(spec.folder.join(PRE_PACKAGING)).help("list them in its spec's 'files'"));
                }
                self.add(folder_of(spec).join(source.path), source.content);
            } else if source.path.iter().any(|name| name == ".git") {
                has_git_files = true;
            } else {
                paths.push(source.path.to_string_lossy().into_owned());
                match source.pin.as_deref() {
                    Some(Pin::Blob(_)) => self.blobs.push(source),
                    _ => self.add(Path::new("src").join(source.path), source.content),
                }
            }
        }
        if has_git_files {
            workspace.report.status(format!("Leaving '.git' out of package '{}', since git cannot hold it", spec.name));
        }
        paths.sort();
        paths
    }

    fn hooks_package(&mut self, name: &str, planned: PlannedArtifact) {
        let folder = Path::new("packages").join(name);
        self.add_bytes(folder.join("spec"), format!("name: {}\nfiles: [{HOOKS_PROGRAM}]\n", scalar(name)).into_bytes());
        for SourceFile { path, content, .. } in planned.sources {
            match &content {
                FileContent::Memory(program) if path == Path::new(HOOKS_PROGRAM) => {
                    self.hooks_version = Some(program.counts_as.0);
                    self.add(hooks_path(), content);
                }
                _ => self.add(folder.join(path), content),
            }
        }
    }

    fn config(&mut self, workspace: &Workspace) -> Result<()> {
        for (option, at) in workspace.config.credentials() {
            let fault =
                Fault::new(format!("'{option}' is a secret, and would be copied to the ejected release")).at(at);
            self.faults.push(fault.help("move it to config/private.yml, which is never copied"));
        }
        self.add_bytes(FINAL_FILE.into(), files::read(&workspace.dir.join(FINAL_FILE))?);
        let blobs = workspace.dir.join(BLOBS_FILE);
        self.add_bytes(BLOBS_FILE.into(), if blobs.exists() { files::read(&blobs)? } else { b"--- {}\n".into() });
        Ok(())
    }

    fn finish(mut self, workspace: &Workspace) -> Result<Contents> {
        self.faults.or(())?;
        // One package may have a link to a folder, and another a link that lies behind it.
        let is_behind_link = |path: &&PathBuf| path.ancestors().skip(1).any(|above| self.files.contains_key(above));
        let links = self.files.iter().filter(|(_, content)| matches!(content, FileContent::Link { .. }));
        for path in links.map(|(path, _)| path).filter(is_behind_link).cloned().collect::<Vec<_>>() {
            self.files.remove(&path);
        }
        let files = self.files.into_par_iter().map(|(path, content)| {
            let source = SourceFile::new(&path, content);
            Ok((path, WantedFile { state: FileState::of(workspace, &source)?, source }))
        });
        let files = Faults::gather(files.collect::<Vec<_>>())?.into_iter().collect();
        self.blobs.sort_by(|left, right| left.path.cmp(&right.path));
        self.blobs.dedup_by(|left, right| left.path == right.path);
        Ok(Contents { files, blobs: self.blobs, hooks_version: self.hooks_version })
    }
}

fn folder_of(spec: &PackageSpec) -> PathBuf {
    Path::new("packages").join(spec.folder.file_name().unwrap_or_default())
}

/// The spec by which bosh packs just `paths`, unless the author's own already is one.
fn plain_spec(spec: &PackageSpec, paths: &[String], added_to_src: &[&str]) -> Option<String> {
    let finds_any = |pattern: &FilePattern, paths: &[String]| !matches_among(&pattern.glob, paths).is_empty();
    // A pattern whose every match is excluded would now match nothing, which is an error.
    let patterns: Vec<_> = spec.files.iter().filter(|pattern| finds_any(pattern, paths)).collect();
    let is_caught = |name: &&str| patterns.iter().any(|pattern| finds_any(pattern, &[(*name).to_owned()]));
    let caught: Vec<_> = added_to_src.iter().copied().filter(is_caught).collect();
    let is_guarded = spec.document.list_at("dependencies").is_ok_and(|all| all.len() > spec.dependencies.len());
    if !is_guarded && caught.is_empty() && patterns.len() == spec.files.len() {
        return None;
    }
    let mut keys = route::as_written(&spec.document).as_map().cloned().unwrap_or_default();
    keys.shift_remove("downloads");
    keys.insert("name".into(), spec.name.as_str().into());
    keys.extend(spec.locked.as_ref().map(|lock| ("fingerprint".into(), lock.name.as_str().into())));
    let lists: [(&str, Vec<&str>); 3] = [
        ("dependencies", spec.dependencies.iter().map(|dependency| &*dependency.name).collect()),
        ("files", patterns.iter().map(|pattern| &*pattern.text).collect()),
        ("excluded_files", spec.excluded_files.iter().map(|pattern| &*pattern.text).chain(caught).collect()),
    ];
    for (key, texts) in lists {
        if !texts.is_empty() || keys.contains_key(key) {
            keys.insert(key.into(), Value::list(texts.into_iter().map(Value::from)));
        }
    }
    Some(handlebars::yaml(&Value::map(keys)) + "\n")
}
