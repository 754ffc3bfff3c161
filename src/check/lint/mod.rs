//! `release lint`: named rules over a release's specs, templates, packages and rendered output.

mod allowances;
mod alternatives;
mod create_env;
mod keys;
mod mentions;
mod packages;
mod quoting;
mod rendering;
mod sharing;
mod specs;
pub(super) mod stand_ins;

use std::path::Path;

use rayon::prelude::*;

pub use allowances::Allowances;
pub use create_env::unset_spec_fields;

use crate::fault::{Faults, Position, Result, Rule};
use crate::job::{self, Job, Renderer};
use crate::release::Contents;
use crate::release::PackageSpec;

pub struct Findings {
    /// By file and line.
    pub faults: Faults,
    pub jobs: usize,
    pub packages: usize,
    pub templates: usize,
    /// The templates whose output went unchecked, because no values at hand make them render.
    pub unrendered: Vec<Position>,
    /// How many packages' files went unchecked, because a submodule is not checked out.
    pub unchecked_packages: usize,
}

/// With `for_create_env`, it also reports what cannot work under `bosh create-env`.
pub fn lint(dir: &Path, allowances: &Allowances, for_create_env: bool) -> Result<Findings> {
    let release = Contents::open(dir)?;
    let mut faults = Faults::new();
    let read: Vec<_> = job::names(dir)?.par_iter().map(|name| Job::read(dir, name)).collect();
    let jobs: Vec<_> = read.into_iter().filter_map(|job| faults.keep(job)).collect();
    let every_job_was_read = faults.is_empty();

    let renderer = Renderer::new(false);
    let mentions = mentions::of_jobs(&jobs, &renderer.ruby)?;
    let (packages, package_faults) = PackageSpec::read_all(dir);
    faults.extend(packages::check(&packages, &jobs, package_faults));
    let (missing_files, unchecked_packages) =
        if faults.has_errors() { Default::default() } else { packages::missing_files(dir, &packages) };
    faults.extend(missing_files);
    faults.extend(release.warnings.clone());
    faults.extend(crate::release::dropped_from_config(dir));
    let suites = super::test::suites(dir, &mut faults);
    let idle_packages = packages::idle(&packages, &jobs);
    let listings = sharing::Listings::of(&jobs);
    let per_job: Vec<_> = jobs
        .par_iter()
        .zip(&mentions)
        .map(|(job, mentions)| {
            let rendered = rendering::check(
                rendering::Subject {
                    job,
                    mentions,
                    jobs: &jobs,
                    release: &release,
                    suites: &suites,
                    idle_packages: &idle_packages,
                },
                &renderer,
            );
            let mut faults = specs::check(job, dir, &listings);
            faults.extend(mentions::check(job, mentions, &rendered.unmet, &listings));
            faults.extend(quoting::check(job, mentions));
            if for_create_env {
                faults.extend(create_env::check(job, mentions::each(job, mentions)));
            }
            faults.extend(rendered.faults);
            (faults, rendered.unrendered)
        })
        .collect();
    let mut unrendered = Vec::new();
    for (found, skipped) in per_job {
        faults.extend(found);
        unrendered.extend(skipped);
    }
    faults.extend(mentions::hidden_methods(&jobs, &mentions));
    if every_job_was_read {
        faults.extend(specs::unused_partials(dir, &jobs)?);
    }

    let named = faults.map(|fault| if fault.rule.is_some() { fault } else { fault.rule(Rule::Invalid) });
    let mut faults = allowances.remaining(named.distinct());
    faults.sort_by(|left, right| left.position.cmp(&right.position));
    let templates = jobs.iter().map(|job| job.templates.len()).sum();
    Ok(Findings {
        faults: faults.into_iter().collect(),
        jobs: jobs.len(),
        packages: packages.len(),
        templates,
        unrendered,
        unchecked_packages,
    })
}
