//! Which jobs list each file. Through links, several jobs may share one template, with a branch for each.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::job::{Job, JobTemplate};

pub(super) struct Listings<'a>(HashMap<PathBuf, Vec<&'a Job>>);

impl<'a> Listings<'a> {
    pub fn of(jobs: &'a [Job]) -> Self {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for job in jobs {
            for real in job.templates.iter().filter_map(|template| path_of(template).canonicalize().ok()) {
                by_file.entry(real).or_default().push(job);
            }
        }
        Self(by_file)
    }

    pub fn of_file(&self, path: &Path) -> &[&'a Job] {
        path.canonicalize().ok().and_then(|real| self.0.get(&real)).map_or(&[], Vec::as_slice)
    }

    pub fn of_template(&self, template: &JobTemplate) -> &[&'a Job] {
        self.of_file(path_of(template))
    }
}

fn path_of(template: &JobTemplate) -> &Path {
    Path::new(&*template.source.file.file)
}
