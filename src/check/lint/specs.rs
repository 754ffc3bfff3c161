//! Rules about a job's spec and the files beside it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::keys;
use super::sharing::Listings;
use crate::check::output::Language;
use crate::fault::{Fault, Faults, Result, Rule};
use crate::job::{self, Job, JobTemplate, Spec};
use crate::paths;
use crate::release::saved_on_windows;
use crate::steps::hook::Hook;
use crate::suggest;

pub(super) fn check(job: &Job, dir: &Path, listings: &Listings) -> Faults {
    let mut faults = job.build_faults();
    faults.extend(job.spec.refusals.clone());
    faults.extend(job.build_warnings());
    faults.extend(job.check_defaults());
    faults.extend(job.missing_monit().map(|fault| fault.rule(Rule::Monit)));
    faults.extend(keys::of_job(&job.spec));
    faults.extend(properties(&job.spec));
    faults.extend(destinations(&job.spec));
    faults.extend(unlisted_templates(job, dir, listings));
    faults.extend(job.templates.iter().filter_map(script));
    faults
}

fn properties(spec: &Spec) -> Faults {
    let exported = spec.provides.iter().flat_map(|link| link.properties.iter().map(move |exported| (link, exported)));
    let undeclared = exported.filter(|(_, exported)| !spec.declares(&exported.name)).map(|(link, exported)| {
        let fault =
            Fault::new(format!("link '{}' exports '{}', which is not a declared property", link.name, exported.name));
        let fault = fault.rule(Rule::UndeclaredExport).note("the deploy fails unless the manifest sets it");
        // No manifest sets a misspelt name. Some do set one that the spec has merely left out.
        let is_slip = suggest::nearest(&exported.name, spec.properties.keys()).is_some();
        let fault = if is_slip { fault } else { fault.into_warning() };
        spec.fault(spec.suggest_property(fault, &exported.name), &exported.at)
    });
    let has_text = |property: &&job::Property| property.default.as_str().is_some_and(|text| !text.is_empty());
    let secret_defaults =
        spec.properties.values().filter(|property| property.secret).filter(has_text).map(|property| {
            let fault =
                Fault::warning(format!("secret property '{}' has a default, which anyone can read", property.name));
            fault.rule(Rule::SecretDefault).at(&property.at).help("make it required, and generate it as a variable")
        });
    undeclared.chain(secret_defaults).collect()
}

fn destinations(spec: &Spec) -> Faults {
    let mut writers = HashMap::new();
    let repeated = spec.templates.iter().filter_map(|entry| {
        let earlier = writers.insert(&entry.destination, &entry.source)?;
        let fault =
            Fault::warning(format!("'{}' replaces what '{earlier}' writes to {}", entry.source, entry.destination));
        Some(spec.fault(fault.rule(Rule::DuplicateDestination), &entry.at))
    });
    repeated.collect()
}

fn unlisted_templates(job: &Job, dir: &Path, listings: &Listings) -> Faults {
    let folder = paths::shown(dir).join("jobs").join(&job.spec.name);
    let listed: HashSet<_> = job.templates.iter().map(|template| folder.join(&template.path)).collect();
    let walk = WalkDir::new(folder.join("templates")).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).flatten();
    let is_used = |path: &Path| listed.contains(path) || !listings.of_file(path).is_empty();
    let files = visible.filter(|entry| entry.file_type().is_file());
    let unlisted = files.filter(|entry| !is_used(entry.path()) && !is_companion(entry.path(), &listed)).map(|entry| {
        let fault =
            Fault::warning(format!("job '{}' does not list this file, so it never reaches a VM", job.spec.name));
        fault
            .rule(Rule::UnlistedTemplate)
            .in_file(entry.path())
            .help("add it under 'templates' in the spec, or delete it")
    });
    unlisted.collect()
}

/// Whether a file is there for authors: a note, a test, one that is put aside, or the source or checksum of a listed template.
fn is_companion(path: &Path, listed: &HashSet<PathBuf>) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_derived = path.extension().is_some_and(|kind| kind != "erb" && kind != "hbs");
    let is_put_aside = name.split(['.', '-', '_']).skip(1).any(|word| ["old", "bak", "orig", "unused"].contains(&word));
    is_put_aside
        || name.starts_with("readme")
        || [".md", ".tests.ps1", "_spec.rb", ".bats"].iter().any(|ending| name.ends_with(ending))
        || (is_derived && listed.contains(&path.with_extension("")))
}

fn script(template: &JobTemplate) -> Option<Fault> {
    let content = &template.source.content;
    let is_hook =
        template.destination.strip_prefix("bin/").is_some_and(|name| Hook::named(name).is_some() || name == "run");
    let is_script =
        is_hook || content.starts_with(b"#!") || Language::of(&template.destination, content) == Language::Shell;
    let starts_with_text = content.first().is_some_and(|byte| !b"<{".contains(byte));
    let no_interpreter =
        (is_hook && starts_with_text && !content.starts_with(b"#!") && !content.starts_with(b"\x7fELF")).then(|| {
            let fault = Fault::new(format!(
                "{} does not start with a #! line, so the agent cannot run it",
                template.destination
            ));
            template.source.locate(fault.rule(Rule::ScriptInterpreter), &template.source.file.moved(1, 0))
        });
    saved_on_windows(&template.source.file, content).filter(|_| is_script && !content.contains(&0)).or(no_interpreter)
}

pub(super) fn unused_partials(dir: &Path, jobs: &[Job]) -> Result<Faults> {
    let used: HashSet<_> = jobs.iter().flat_map(|job| job.partials.keys()).collect();
    let unused = job::partial_names(dir)?.into_iter().filter(|(name, _)| !used.contains(name));
    let fault = |(name, path)| {
        Fault::warning(format!("no template includes the partial '{name}'")).rule(Rule::UnusedPartial).in_file(path)
    };
    Ok(unused.map(fault).collect())
}
