//! A package's `spec`, or the `spec.lock` of one vendored from another release.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::download::Download;
use super::glob::Glob;
use crate::fault::{Fault, Faults, OrCannot, Position, Result};
use crate::files;
use crate::job::{self, Named};
use crate::release::model::graph;
use crate::release::model::name::check_name;
use crate::yaml::{self, Dialect, Node};

pub const PACKAGING: &str = "packaging";
pub const PRE_PACKAGING: &str = "pre_packaging";
pub const LOCK_FILE: &str = "spec.lock";

/// How many characters all of one list's patterns may have, with their braces multiplied out.
const MAX_PATTERNS_LENGTH: usize = 2 << 20;

/// A suggestion costs a look at every package, so only the first few faults get one.
const MOST_SUGGESTIONS: usize = 20;

#[derive(Clone, Debug)]
pub struct FilePattern {
    pub text: String,
    pub at: Position,
    pub glob: Glob,
}

#[derive(Clone, Debug)]
pub struct PackageSpec {
    /// It may differ from the name of the folder.
    pub name: String,
    /// Where the name is written.
    pub at: Position,
    pub folder: PathBuf,
    /// In written order, without the guard.
    pub dependencies: Vec<Named>,
    pub files: Vec<FilePattern>,
    pub excluded_files: Vec<FilePattern>,
    pub no_compression: bool,
    pub downloads: Vec<Download>,
    /// The fingerprint in `spec.lock`. A package that has one has no files of its own.
    pub locked: Option<Named>,
    /// The whole document, for keys that a build ignores.
    pub document: Node,
    /// Of what is written in the file and has no effect.
    pub warnings: Faults,
}

impl PackageSpec {
    /// The packages of a release that can be read, by name, and the faults of those that cannot.
    pub fn read_all(release_dir: &Path) -> (Vec<Self>, Faults) {
        let mut faults = Faults::new();
        let folders = faults.keep(folders(&release_dir.join("packages"))).unwrap_or_default();
        let results: Vec<_> = folders.par_iter().map(|folder| Self::read(folder)).collect();
        let mut specs: Vec<Self> = results.into_iter().filter_map(|spec| faults.keep(spec)).collect();
        specs.sort_by(|left, right| left.name.cmp(&right.name));
        (specs, faults)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let is_locked = folder.join(LOCK_FILE).exists();
        let path = folder.join(if is_locked { LOCK_FILE } else { "spec" });
        let source = files::read(&path)?;
        let mut warnings = Faults::new();
        let document = yaml::parse_authored(&source, &Position::file(path), Dialect::Go, &mut warnings);
        let spec = document.and_then(|document| Self::parse(document, folder, is_locked, warnings));
        spec.map_err(|faults| faults.quoting(&source))
    }

    fn parse(document: Node, folder: &Path, is_locked: bool, warnings: Faults) -> Result<Self> {
        let field = |key: &str| {
            document.text_at(key, "the package")?;
            Named::read(document.get(key).unwrap_or(&document), key)
        };
        let Named { name, at } = field("name")?;
        let mut faults = Faults::new();
        faults.keep(check_name("package", &name, &at));
        let mut dependencies = list(&document, "dependencies", &mut faults, |node| Named::read(node, "a dependency"));
        let is_guarded = dependencies.iter().any(|dependency| dependency.name == job::GUARD);
        dependencies.retain(|dependency| dependency.name != job::GUARD);

        let downloads = list(&document, "downloads", &mut faults, Download::parse);
        if !is_guarded && let Some(first) = downloads.first() {
            faults.push(
                Fault::new(format!("package '{name}' has 'downloads' but does not depend on '{}'", job::GUARD))
                    .at(&first.at)
                    .note("without that guard, `bosh create-release` would build it with no downloads")
                    .note("for those who have only bosh, `boshpack release eject` writes the release without it")
                    .help(format!("add '{}' to its 'dependencies'", job::GUARD)),
            );
        }
        let no_compression = match document.get("no_compression") {
            Some(value) => faults.keep(value.want_bool("'no_compression'")).unwrap_or(false),
            None => false,
        };
        let locked = if is_locked { faults.keep(field("fingerprint")) } else { None };
        let spec = Self {
            name,
            at,
            folder: folder.to_owned(),
            dependencies,
            files: patterns(&document, "files", &mut faults),
            excluded_files: patterns(&document, "excluded_files", &mut faults),
            no_compression,
            downloads,
            locked,
            document,
            warnings,
        };
        faults.or(spec)
    }

    pub fn pre_packaging(&self) -> Option<PathBuf> {
        let script = self.folder.join(PRE_PACKAGING);
        if script.is_file() { Some(script) } else { None }
    }

    pub fn dependency_names(&self) -> Vec<String> {
        self.dependencies.iter().map(|dependency| dependency.name.clone()).collect()
    }

    /// A fault for each package that one of `jobs` lists and that is not among `specs`.
    pub fn missing_for<'a>(jobs: impl IntoIterator<Item = &'a job::Spec>, specs: &[Self]) -> Faults {
        let names: HashSet<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
        let mut faults = Faults::new();
        for job in jobs {
            for Named { name, at } in job.packages.iter().filter(|wanted| !names.contains(wanted.name.as_str())) {
                let fault =
                    Fault::new(format!("job '{}' needs package '{name}', which is not in the release", job.name));
                faults.push(job.fault(suggesting(fault, name, specs, &faults), at));
            }
        }
        faults
    }

    /// Finds two packages with one name, dependencies that no package meets, and cycles.
    pub fn check_together(specs: &[Self]) -> Faults {
        let mut faults = Faults::new();
        let mut by_name: HashMap<&str, &Self> = HashMap::new();
        for spec in specs {
            if let Some(first) = by_name.insert(&spec.name, spec) {
                let fault = Fault::new(format!("two packages are named '{}'", spec.name)).at(&spec.at);
                faults.push(fault.note(format!("the other is at {}", first.at)).help("rename one of them"));
            }
        }
        for spec in specs {
            for Named { name: text, at } in spec.dependencies.iter().filter(|need| !by_name.contains_key(&*need.name)) {
                let message = format!("package '{}' depends on '{text}', which is not in the release", spec.name);
                faults.push(suggesting(Fault::new(message).at(at), text, specs, &faults));
            }
        }
        let needs = specs.iter().map(|spec| (&*spec.name, spec.dependencies.iter().map(|n| &*n.name).collect()));
        let cycles = graph::cycles(&needs.collect());
        faults.extend(cycles.iter().map(|cycle| graph::cycle_fault(cycle).at(&by_name[cycle[0]].at)));
        faults
    }
}

fn suggesting(fault: Fault, name: &str, specs: &[PackageSpec], earlier: &Faults) -> Fault {
    if earlier.len() < MOST_SUGGESTIONS { fault.suggesting(name, specs.iter().map(|spec| &spec.name)) } else { fault }
}

fn folders(packages: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(packages) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<std::io::Result<Vec<_>>>).or_cannot("read", packages)?,
    };
    let mut folders: Vec<_> = entries.iter().map(fs::DirEntry::path).filter(|path| path.is_dir()).collect();
    folders.sort();
    Ok(folders)
}

fn list<T>(document: &Node, key: &str, faults: &mut Faults, parse: impl Fn(&Node) -> Result<T>) -> Vec<T> {
    let items = faults.keep(document.list_at(key)).unwrap_or_default();
    items.iter().filter_map(|item| faults.keep(parse(item))).collect()
}

fn patterns(document: &Node, key: &str, faults: &mut Faults) -> Vec<FilePattern> {
    let (mut patterns, mut length) = (Vec::new(), 0);
    for node in faults.keep(document.list_at(key)).unwrap_or_default() {
        let Some(pattern) = faults.keep(pattern(node)) else { continue };
        length += pattern.glob.expanded_length;
        if length > MAX_PATTERNS_LENGTH {
            let message = format!("'{key}' has over {MAX_PATTERNS_LENGTH} characters with its braces multiplied out");
            faults.push(Fault::new(message).at(&node.at).help("name whole folders, as in 'app/**/*'"));
            break;
        }
        patterns.push(pattern);
    }
    patterns
}

fn pattern(node: &Node) -> Result<FilePattern> {
    let text = node.want_text("a pattern")?;
    let glob = Glob::parse(text).map_err(|why| {
        let shown: String = text.chars().take(200).collect();
        Fault::new(format!("the pattern '{shown}' {why}")).at(&node.at)
    })?;
    Ok(FilePattern { text: text.to_owned(), at: node.at.clone(), glob })
}
