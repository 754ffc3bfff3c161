//! One release that was given, opened.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::deployment::config::Name;
use crate::fault::{Faults, Result};
use crate::release::{Artifact, Contents};

pub(in crate::deployment) struct GivenRelease {
    pub name: String,
    /// As the user wrote it.
    pub path: PathBuf,
    pub is_folder: bool,
    /// For a folder, the newest that it has built, if any.
    pub version: Option<String>,
    pub contents: Contents,
    packages: OnceLock<Result<HashMap<String, Result<Artifact>>>>,
}

impl GivenRelease {
    /// `name` takes the place of its own.
    pub(super) fn new(contents: Contents, name: Option<&str>) -> Arc<Self> {
        Arc::new(Self {
            name: name.unwrap_or(&contents.name).to_owned(),
            path: contents.origin.clone(),
            is_folder: contents.is_folder(),
            version: contents.is_built.then(|| contents.version.clone()),
            contents,
            packages: OnceLock::new(),
        })
    }

    pub fn is_same_copy(&self, other: &Self) -> bool {
        self.contents.identity == other.contents.identity
    }

    pub(super) fn is_version(&self, wanted: &Name) -> bool {
        self.version.as_ref().is_some_and(|version| wanted.is(version))
    }

    /// A folder that has built nothing passes for any version.
    pub(super) fn is_other_version(&self, wanted: Option<&Name>) -> bool {
        self.version.is_some() && wanted.is_some_and(|wanted| !self.is_version(wanted))
    }

    /// For a folder this reads the packages' sources, so it waits until something needs it.
    pub(super) fn packages(&self) -> Result<&HashMap<String, Result<Artifact>>> {
        // Reading uses the thread pool, whose threads may come here too, so none may wait for another.
        let packages = self.packages.get().unwrap_or_else(|| {
            let by_name = self.contents.packages();
            self.packages.get_or_init(|| by_name)
        });
        packages.as_ref().map_err(Faults::clone)
    }
}
