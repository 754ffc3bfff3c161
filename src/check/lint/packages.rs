//! Rules about packages, their scripts, and the jobs that name them.

use std::path::Path;

use rayon::prelude::*;

use crate::check::output::check_script;
use crate::fault::{Fault, Faults, Position, Rule};
use crate::files;
use crate::job::{Job, RenderedFile};
use crate::release::{self, Invocation, Silent};
use crate::release::{PackageSpec, is_powershell, saved_on_windows};

const PACKAGE_KEYS: [&str; 8] =
    ["name", "description", "dependencies", "files", "excluded_files", "no_compression", "downloads", "fingerprint"];

/// `faults` are those of the packages that could not be read. Their names are not known, so nothing is called missing.
pub(super) fn check(packages: &[PackageSpec], jobs: &[Job], mut faults: Faults) -> Faults {
    if faults.is_empty() {
        let missing = PackageSpec::missing_for(jobs.iter().map(|job| &job.spec), packages);
        let references = PackageSpec::check_together(packages).into_iter().chain(missing);
        faults.extend(references.map(|fault| fault.rule(Rule::PackageReference)));
    }
    for package in packages {
        faults.extend(package.warnings.clone());
        let unknown = package.document.unknown_keys(&format!("package '{}'", package.name), &PACKAGE_KEYS);
        faults.extend(unknown.map(|fault| fault.rule(Rule::UnknownKey)));
    }
    let own: Vec<_> = packages.par_iter().filter(|package| package.locked.is_none()).map(scripts).collect();
    faults.extend(own.into_iter().flatten());
    faults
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

/// What else a build would stop at, such as a pattern that matches nothing. These are warnings, since a checkout without
/// its submodules has them too.
pub(super) fn missing_files(dir: &Path, packages: &[PackageSpec]) -> Faults {
    let first_of = |faults: Faults| {
        let fault = faults.first()?.clone().rule(Rule::PackageFiles).into_warning();
        Some(if faults.len() == 1 { fault } else { fault.note(format!("the package has {} more", faults.len() - 1)) })
    };
    match release::unlistable_packages(Invocation { dir, offline: true, report: &Silent }, packages) {
        Ok(each) => each.into_iter().filter_map(first_of).collect(),
        // One with no place is this machine's fault, such as its having no home, and not the release's.
        Err(faults) => faults.map(|fault| if fault.position.is_some() { fault } else { fault.into_warning() }),
    }
}
