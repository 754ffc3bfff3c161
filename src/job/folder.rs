//! Reads a job's files from a release folder.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::definition::Job;
use super::layout::{JobFile, MONIT, MONIT_HANDLEBARS, SCHEMA, template_path};
use super::spec::Spec;
use crate::fault::{Fault, Faults, Kind, OrCannot, Position, Result};
use crate::files;
use crate::paths;
use crate::template::Source;

fn jobs_folder(release: &Path) -> PathBuf {
    paths::shown(release).join("jobs")
}

fn entries(release: &Path) -> Result<Vec<(String, PathBuf)>> {
    let folder = jobs_folder(release);
    let listing = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound && release.is_dir() => return Ok(Vec::new()),
        listing => listing.or_cannot("list", &folder)?,
    };
    let entry = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into_owned(), entry.path());
    let mut entries =
        listing.map(|found| found.map(entry)).collect::<std::io::Result<Vec<_>>>().or_cannot("list", &folder)?;
    entries.sort();
    Ok(entries)
}

/// The jobs of a release folder, sorted.
pub fn names(release: &Path) -> Result<Vec<String>> {
    Ok(entries(release)?.into_iter().filter(|(_, path)| path.is_dir()).map(|(name, _)| name).collect())
}

/// The partials of a release folder, sorted, each with its file.
pub fn partial_names(release: &Path) -> Result<Vec<(String, PathBuf)>> {
    let partial =
        |(name, path): (String, PathBuf)| Some((name.strip_prefix('_')?.strip_suffix(".hbs")?.to_owned(), path));
    Ok(entries(release)?.into_iter().filter_map(partial).collect())
}

/// Reads a file if it is there. As in bosh, one that is itself a symbolic link counts as executable.
fn read(path: &Path, shown: &Path) -> Result<Option<JobFile>> {
    let metadata = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata.or_cannot("read", path)?,
    };
    let content = files::read_limited(File::open(path).or_cannot("read", path)?, path)?;
    let executable = metadata.is_symlink() || metadata.permissions().mode() & 0o111 != 0;
    Ok(Some(JobFile { source: Source::new(Position::file(shown), content), executable }))
}

impl Job {
    /// Reads the job `name` of a release folder.
    pub fn read(release: &Path, name: &str) -> Result<Self> {
        Self::read_as(release, paths::shown(release), name)
    }

    /// As [`Self::read`], for a folder that messages call `shown`.
    pub fn read_as(release: &Path, shown: &Path, name: &str) -> Result<Self> {
        let read = |path: &Path| read(path, &shown.join(path.strip_prefix(paths::shown(release)).unwrap_or(path)));
        let folder = jobs_folder(release).join(name);
        if name.contains('/') || !paths::stays_inside(name) || !folder.is_dir() {
            let fault = Fault::new(format!("there is no job '{name}' in {}", jobs_folder(release).display()));
            return Err(fault.kind(Kind::NoSuchJob).suggesting(name, names(release)?).into());
        }
        let no_spec = || Fault::new(format!("job '{name}' has no spec")).in_file(folder.join("spec"));
        let spec_file = read(&folder.join("spec"))?.ok_or_else(no_spec)?;
        let spec = Spec::parse(spec_file.source.clone(), true)?;
        if let Some(written) = spec.document.get("name").filter(|_| spec.name != name) {
            let fault = Fault::new(format!("the job in the folder '{name}' is named '{}'", spec.name));
            return Err(spec.fault(fault.help("give both the same name"), &written.at).into());
        }

        let templates = spec.templates.iter().map(|template| template_path(&template.source));
        let paths = [MONIT, MONIT_HANDLEBARS, SCHEMA].map(str::to_owned).into_iter().chain(templates);
        let found = paths.map(|path| Ok(read(&folder.join(&path))?.map(|file| (path, file))));
        let found = Faults::gather(found)?.into_iter().flatten();
        let files = found.chain([("spec".to_owned(), spec_file)]).collect();

        Ok(Self::assemble(spec, files, true, &|partial| {
            let path = jobs_folder(release).join(format!("_{partial}.hbs"));
            let unknown = || {
                let known = partial_names(release).unwrap_or_default().into_iter().map(|(name, _)| name);
                let fault = Fault::new(format!("unknown partial '{partial}'"));
                fault.help(format!("write it in {}", path.display())).suggesting(partial, known)
            };
            match (!partial.contains('/')).then(|| read(&path)) {
                Some(Ok(Some(file))) => Ok(file.source),
                Some(Err(faults)) => Err(Fault::new(faults.to_string())),
                _ => Err(unknown()),
            }
        }))
    }
}
