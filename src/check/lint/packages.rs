//! Rules about packages, their scripts, and the jobs that name them.

use std::collections::HashSet;
use std::path::Path;

use rayon::prelude::*;

use super::keys;
use crate::check::output::check_script;
use crate::fault::{Fault, Faults, Kind, Position, Rule};
use crate::files;
use crate::job::{Job, RenderedFile};
use crate::release::{self, Invocation, Silent};
use crate::release::{PackageSpec, is_powershell, saved_on_windows};

/// `faults` are those of the packages that could not be read. Their names are not known, so nothing is called missing.
pub(super) fn check(packages: &[PackageSpec], jobs: &[Job], mut faults: Faults) -> Faults {
    if faults.is_empty() {
        let missing = PackageSpec::missing_for(jobs.iter().map(|job| &job.spec), packages);
        let references = PackageSpec::check_together(packages).into_iter().chain(missing);
        faults.extend(references.map(|fault| fault.rule(Rule::PackageReference)));
    }
    for package in packages {
        faults.extend(package.warnings.clone());
        faults.extend(keys::of_package(package));
    }
    let own: Vec<_> = packages.par_iter().filter(|package| package.locked.is_none()).map(scripts).collect();
    faults.extend(own.into_iter().flatten());
    faults
}

/// The names of the packages that no job lists.
pub(super) fn idle<'a>(packages: &'a [PackageSpec], jobs: &[Job]) -> Vec<&'a str> {
    let listed: HashSet<_> = jobs.iter().flat_map(|job| &job.spec.packages).map(|package| &*package.name).collect();
    packages.iter().map(|package| &*package.name).filter(|name| !listed.contains(name)).collect()
}

fn scripts(package: &PackageSpec) -> Faults {
    let mut faults = Faults::new();
    for name in ["packaging", "pre_packaging"] {
        let path = package.folder.join(name);
        let Some(content) = (name == "packaging" || path.exists()).then(|| faults.keep(files::read(&path))).flatten()
        else {
            continue;
        };
        if name == "packaging" && is_powershell(&content) {
            continue;
        }
        let (text, at) = (String::from_utf8_lossy(&content), Position::file(&path));
        let file = RenderedFile { destination: path.to_string_lossy().into_owned(), content: content.clone(), mode: 0 };
        faults.extend(
            saved_on_windows(&at, &content).or_else(|| check_script(&file).map(|fault| fault.quoting(&content))),
        );
        if commands(&text).nth(1).is_some() && !commands(&text).any(stops_on_error) {
            let fault =
                Fault::warning(format!("{name} goes on after a command fails, and the package is built anyway"));
            let fault = fault
                .rule(Rule::PackagingErrexit)
                .at(&at)
                .note("it is run as `bash -x`, so options on a #! line do nothing");
            faults.push(fault.help("start it with `set -e`"));
        }
    }
    faults
}

fn commands(script: &str) -> impl Iterator<Item = &str> {
    script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn stops_on_error(command: &str) -> bool {
    let mut words = command.split([' ', '\t', ';']).skip_while(|word| *word != "set");
    words.any(|word| word == "errexit" || (word.starts_with('-') && word.contains('e')))
}

/// What else a build would stop at, such as a pattern that matches nothing, and how many packages could not be checked
/// for want of a submodule. These are warnings, since many releases fetch or generate files before they build.
pub(super) fn missing_files(dir: &Path, packages: &[PackageSpec]) -> (Faults, usize) {
    let each = match release::unlistable_packages(Invocation { dir, offline: true, report: &Silent }, packages) {
        Ok(each) => each,
        // One with no place is this machine's fault, such as its having no home, and not the release's.
        Err(faults) => {
            return (faults.map(|fault| if fault.position.is_some() { fault } else { fault.into_warning() }), 0);
        }
    };
    let absolute = dir.canonicalize().unwrap_or_default();
    let has_submodules = absolute.ancestors().any(|folder| folder.join(".gitmodules").is_file());
    let (mut found, mut unchecked) = (Faults::new(), 0);
    for faults in each {
        if has_submodules && faults.iter().any(|fault| fault.kind == Kind::EmptySourceFolder) {
            unchecked += 1;
        } else if let [first, others @ ..] = &faults[..] {
            let fault = first.clone().rule(Rule::PackageFiles).into_warning();
            found.push(if others.is_empty() {
                fault
            } else {
                fault.note(format!("the package has {} more", others.len()))
            });
        }
    }
    (found, unchecked)
}
