//! Rules about packages, their scripts, and the jobs that name them.

use std::path::Path;

use rayon::prelude::*;

use super::carriage_returns;
use crate::check::output::check_script;
use crate::fault::{Fault, Faults, Position};
use crate::files;
use crate::job::{Job, RenderedFile};
use crate::release::package::PackageSpec;
use crate::release::{self, Session, Silent};
use crate::template::Source;

const PACKAGE_KEYS: [&str; 8] =
    ["name", "description", "dependencies", "files", "excluded_files", "no_compression", "downloads", "fingerprint"];

/// `faults` are those of the packages that could not be read. Their names are not known, so nothing is called missing.
pub(super) fn check(packages: &[PackageSpec], jobs: &[Job], mut faults: Faults) -> Faults {
    if faults.is_empty() {
        let references =
            PackageSpec::check_together(packages).into_iter().chain(jobs.iter().flat_map(|job| missing(job, packages)));
        faults.extend(references.map(|fault| fault.rule("package-reference")));
    }
    for package in packages {
        let unknown = package.document.unknown_keys(&format!("package '{}'", package.name), &PACKAGE_KEYS);
        faults.extend(unknown.map(|fault| fault.rule("unknown-key")));
    }
    let own: Vec<_> = packages.par_iter().filter(|package| package.locked.is_none()).map(scripts).collect();
    faults.extend(own.into_iter().flatten());
    faults
}

fn missing(job: &Job, packages: &[PackageSpec]) -> Faults {
    let names = || packages.iter().map(|package| &package.name);
    let missing = job.spec.packages.iter().filter(|wanted| names().all(|name| *name != wanted.name)).map(|wanted| {
        let fault =
            Fault::new(format!("job '{}' needs package '{}', which is not in the release", job.spec.name, wanted.name));
        job.spec.fault(fault.suggesting(&wanted.name, names()), &wanted.at)
    });
    missing.collect()
}

fn scripts(package: &PackageSpec) -> Faults {
    let mut faults = Faults::new();
    for name in ["packaging", "pre_packaging"] {
        let path = package.folder.join(name);
        let Some(content) = (name == "packaging" || path.exists()).then(|| faults.keep(files::read(&path))).flatten()
        else {
            continue;
        };
        let text = String::from_utf8_lossy(&content);
        if name == "packaging" && is_powershell(&text) {
            continue;
        }
        let script = Source { file: Position::file(&path), content: content[..].into() };
        let file = RenderedFile { destination: path.to_string_lossy().into_owned(), content: content.clone(), mode: 0 };
        faults.extend(carriage_returns(&script).or_else(|| check_script(&file).map(|fault| fault.quoting(&content))));
        if commands(&text).nth(1).is_some() && !commands(&text).any(stops_on_error) {
            let fault =
                Fault::warning(format!("{name} goes on after a command fails, and the package is built anyway"));
            let fault = fault
                .rule("packaging-errexit")
                .at(&script.file)
                .note("it is run as `bash -x`, so options on a #! line do nothing");
            faults.push(fault.help("start it with `set -e`"));
        }
    }
    faults
}

/// On Windows the agent runs `packaging` with PowerShell.
fn is_powershell(script: &str) -> bool {
    let script = script.to_lowercase();
    ["$erroractionpreference", "$env:", "${env:", ".ps1", "$lastexitcode", "write-host"]
        .iter()
        .any(|mark| script.contains(mark))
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
pub(super) fn missing_files(dir: &Path, release_name: &str) -> Faults {
    let found = release::check(Session { dir, offline: true, report: &Silent }, release_name).err().unwrap_or_default();
    let in_packages = |fault: &Fault| {
        fault.position.as_ref().is_some_and(|at| {
            Path::new(&*at.file).parent().and_then(Path::parent).is_some_and(|folder| folder.ends_with("packages"))
        })
    };
    let found: Vec<_> = found.into_iter().filter(in_packages).collect();
    let file = |fault: &Fault| fault.position.clone().unwrap_or_default().file;
    let first_of_each = found.chunk_by(|one, next| file(one) == file(next)).map(|of_package| {
        let fault = of_package[0].clone().rule("package-files").into_warning();
        if of_package.len() == 1 { fault } else { fault.note(format!("the package has {} more", of_package.len() - 1)) }
    });
    first_of_each.collect()
}
