//! Release folders and tarballs, opened.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use crate::deployment::config::{Name, ReleaseUse};
use crate::fault::{Faults, Result};
use crate::release::{Artifact, Contents};

/// Of two with one name, a manifest gets the one with its version, or else the later.
#[derive(Clone, Default)]
pub struct Releases(pub(super) Vec<Arc<GivenRelease>>);

pub(in crate::deployment) struct GivenRelease {
    pub name: String,
    /// As the user wrote it.
    pub path: PathBuf,
    real_path: PathBuf,
    pub is_folder: bool,
    /// For a folder, the newest that it has built, if any.
    pub version: Option<String>,
    pub(super) contents: Contents,
    packages: OnceLock<Result<HashMap<String, Artifact>>>,
}

impl Releases {
    /// Opens each folder or tarball. `NAME=PATH` gives a release another name than its own.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let open = |path: &PathBuf| match path.to_str().and_then(|text| text.split_once('=')) {
            Some((name, rest)) if !path.exists() => GivenRelease::open(Path::new(rest), Some(name)),
            _ => GivenRelease::open(path, None),
        };
        Faults::gather(paths.par_iter().map(open).collect::<Vec<_>>()).map(Self)
    }

    /// Each of `own` takes the place of any here that has its name.
    pub(in crate::deployment) fn overlaid(mut self, own: Self) -> Self {
        self.0.retain(|release| !own.0.iter().any(|other| other.name == release.name));
        self.0.extend(own.0);
        self
    }

    /// A release that was not given is still found if the manifest has a `file://` URL for it.
    pub(super) fn choose(&self, name: &str, listed: Option<&ReleaseUse>) -> Option<Result<Arc<GivenRelease>>> {
        let wanted = listed.and_then(ReleaseUse::pinned_version);
        let namesakes = self.0.iter().filter(|release| release.name == name);
        if let Some(given) = namesakes.max_by_key(|release| wanted.is_some_and(|wanted| release.is_version(wanted))) {
            return Some(Ok(given.clone()));
        }
        let path = Path::new(listed?.url.as_ref()?.text.strip_prefix("file://")?);
        path.exists().then(|| GivenRelease::open(path, Some(name)))
    }
}

impl GivenRelease {
    fn open(path: &Path, name: Option<&str>) -> Result<Arc<Self>> {
        let (contents, is_folder) = (Contents::open(path)?, path.is_dir());
        Ok(Arc::new(Self {
            name: name.unwrap_or(&contents.name).to_owned(),
            path: path.to_owned(),
            real_path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
            is_folder,
            version: contents.is_built.then(|| contents.version.clone()),
            contents,
            packages: OnceLock::new(),
        }))
    }

    pub fn is_same_copy(&self, other: &Self) -> bool {
        self.real_path == other.real_path
    }

    pub(super) fn is_version(&self, wanted: &Name) -> bool {
        self.version.as_ref().is_some_and(|version| wanted.is(version))
    }

    /// For a folder this reads the packages' sources, so it waits until something needs it.
    pub(super) fn packages(&self) -> Result<&HashMap<String, Artifact>> {
        // Reading uses the thread pool, whose threads may come here too, so none may wait for another.
        let packages = self.packages.get().unwrap_or_else(|| {
            let list = self.contents.packages();
            let by_name = list.map(|list| list.into_iter().map(|package| (package.name.clone(), package)).collect());
            self.packages.get_or_init(|| by_name)
        });
        packages.as_ref().map_err(Faults::clone)
    }
}
