//! All the releases of one state, and which of them stands for each that a manifest lists.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::given::GivenRelease;
use crate::deployment::config::ReleaseUse;
use crate::deployment::documents::Configuration;
use crate::fault::{Faults, Result};
use crate::release::{Contents, Digest, Invocation, Location, Reporter, Version};

#[derive(Clone, Default)]
pub struct Releases {
    /// Of two that suit a manifest alike, it gets the later.
    given: Vec<(Standing, Arc<GivenRelease>)>,
    /// By the digest of the tarball. There is no map unless releases are to be fetched.
    pub(super) fetched: Option<HashMap<Digest, Arc<GivenRelease>>>,
}

/// How surely the user meant a release.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// It is in a folder of releases.
    Found,
    Named,
    /// It is named for one state of a diff, whatever that state's manifest says.
    Imposed,
}

impl Releases {
    /// Opens each of `named`, and each release in `folders`. `NAME=PATH` gives a release another name than its own.
    /// Unless `offline`, the jobs of a recorded version may come from its blobstore.
    pub fn open(named: &[PathBuf], folders: &[PathBuf], offline: bool, report: &dyn Reporter) -> Result<Self> {
        let open = |argument: &PathBuf| {
            let (name, dir) = match argument.to_str().and_then(|text| text.split_once('=')) {
                Some((name, rest)) if !Location::of(argument).exists() => (Some(name), Path::new(rest)),
                _ => (None, argument.as_path()),
            };
            Ok((Standing::Named, GivenRelease::new(Contents::locate(Invocation { dir, offline, report })?, name)))
        };
        let mut faults = Faults::new();
        let named = faults.keep(Faults::gather(named.par_iter().map(open).collect::<Vec<_>>()));
        let mut found: Vec<_> = folders.iter().filter_map(|dir| faults.keep(Contents::all_in(dir))).flatten().collect();
        found.sort_by(|left, right| by_version(left, right).then(right.is_folder().cmp(&left.is_folder())));
        let found = found.into_iter().map(|contents| (Standing::Found, GivenRelease::new(contents, None)));
        faults.or(Self { given: found.chain(named.into_iter().flatten()).collect(), fetched: None })
    }

    /// Has `stand_in` serve as the release of its name, unless the manifest or the user gives that.
    pub fn fall_back_on(&mut self, stand_in: Contents, configuration: &Configuration) {
        if self.choose(&stand_in.name, configuration.manifest.releases.get(&*stand_in.name)).is_none() {
            self.given.push((Standing::Found, GivenRelease::new(stand_in, None)));
        }
    }

    /// Each of `own` takes the place of any here that has its name.
    pub(in crate::deployment) fn overlaid(mut self, own: Self) -> Self {
        let names: HashSet<_> = own.iter().map(|release| &release.name).collect();
        self.given.retain(|(_, release)| !names.contains(&release.name));
        for (standing, release) in own.given {
            self.given.push((if standing == Standing::Named { Standing::Imposed } else { standing }, release));
        }
        self
    }

    fn iter(&self) -> impl Iterator<Item = &GivenRelease> {
        self.given.iter().map(|(_, release)| &**release)
    }

    /// Those that were named one by one.
    pub(super) fn named(&self) -> impl Iterator<Item = &GivenRelease> {
        self.given.iter().filter(|(standing, _)| *standing != Standing::Found).map(|(_, release)| &**release)
    }

    /// The best of those that were given, and whether a URL would be no better.
    pub(super) fn best(&self, name: &str, listed: Option<&ReleaseUse>) -> Option<(&Arc<GivenRelease>, bool)> {
        let wanted = listed.and_then(ReleaseUse::pinned_version);
        // `3.latest` is the highest that starts with `3.`.
        let series = listed.and_then(|listed| listed.version.text.strip_suffix("latest"));
        let suitability = |(standing, release): &&(Standing, Arc<GivenRelease>)| {
            let is_named = *standing != Standing::Found;
            let is_in_series = release.version.as_ref().zip(series).is_some_and(|(own, start)| own.starts_with(start));
            let is_wanted = wanted.is_some_and(|wanted| release.is_version(wanted)) || (!is_named && is_in_series);
            let suits = !release.is_other_version(wanted);
            (*standing == Standing::Imposed, is_named && suits, is_wanted, suits)
        };
        let (standing, best) = self.given.iter().filter(|(_, release)| release.name == name).max_by_key(suitability)?;
        // A checkout that happens to lie in a folder of releases says nothing of which version it is.
        let is_final = match standing {
            Standing::Found => wanted.is_none_or(|wanted| best.is_version(wanted)),
            Standing::Named => !best.is_other_version(wanted),
            Standing::Imposed => true,
        };
        Some((best, is_final))
    }

    /// A release that was not given is still found if the manifest has a `file://` URL for it.
    pub(super) fn choose(&self, name: &str, listed: Option<&ReleaseUse>) -> Option<Result<Arc<GivenRelease>>> {
        let given = match self.best(name, listed) {
            Some((given, is_final)) if is_final || self.fetched.is_none() => return Some(Ok(given.clone())),
            best => best.map(|(given, _)| Ok(given.clone())),
        };
        listed.and_then(|listed| self.at_url(listed)).or(given)
    }

    fn at_url(&self, listed: &ReleaseUse) -> Option<Result<Arc<GivenRelease>>> {
        let Some(path) = listed.url.as_ref()?.text.strip_prefix("file://").map(Path::new) else {
            return self.fetched.as_ref()?.get(&listed.remote().ok()?.digest).cloned().map(Ok);
        };
        path.exists().then(|| Ok(GivenRelease::new(Contents::open(path)?, Some(&listed.name.text))))
    }
}

/// What has no version that can be ranked comes first.
fn by_version(left: &Contents, right: &Contents) -> Ordering {
    match [left, right].map(|contents| contents.version.parse::<Version>().ok().filter(|_| contents.is_built)) {
        [Some(left), Some(right)] => left.rank(&right),
        [left, right] => left.is_some().cmp(&right.is_some()),
    }
}
