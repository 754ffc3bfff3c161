//! A package's `files` and `excluded_files` together, as they stand within one folder.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::release::model::{FilePattern, Matcher, PackageSpec};

/// What became of one pattern in `files`.
#[derive(Default)]
pub struct PatternOutcome {
    pub matched: AtomicBool,
    /// A linked folder behind which it found files that bosh does not pack.
    pub behind_link: OnceLock<PathBuf>,
}

pub struct FileSelection<'a> {
    pub wanted: Matcher<'a>,
    excluded: Option<Matcher<'a>>,
}

impl<'a> FileSelection<'a> {
    pub fn of(spec: &'a PackageSpec) -> Self {
        let matcher = |patterns: &'a [FilePattern]| Matcher::of(patterns.iter().map(|pattern| &pattern.glob));
        Self { wanted: matcher(&spec.files), excluded: Some(matcher(&spec.excluded_files)) }
    }

    /// Nothing, if no file within the folder `name` can be wanted.
    pub fn inside(&self, name: &str) -> Option<Self> {
        let wanted = self.wanted.inside(name)?;
        Some(Self { wanted, excluded: self.excluded.as_ref().and_then(|excluded| excluded.inside(name)) })
    }

    /// Whether the file or link `name` belongs to the package. A pattern has matched even if the file is excluded.
    pub fn takes(&self, name: &str, is_dangling: bool, outcomes: &[PatternOutcome]) -> bool {
        let mut is_wanted = false;
        for pattern in self.wanted.ending_at(name, is_dangling) {
            outcomes[pattern].matched.store(true, Ordering::Relaxed);
            is_wanted = true;
        }
        is_wanted
            && self.excluded.as_ref().is_none_or(|excluded| excluded.ending_at(name, is_dangling).next().is_none())
    }

    /// Notes, for each pattern that names it, that the regular file `name` lies behind `link`.
    pub fn note_hidden(&self, name: &str, link: &Path, outcomes: &[PatternOutcome]) {
        for pattern in self.wanted.ending_at(name, false) {
            outcomes[pattern].behind_link.get_or_init(|| link.to_owned());
        }
    }
}
