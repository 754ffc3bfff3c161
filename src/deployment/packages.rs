//! Finds colocated jobs that disagree about a package.

use std::collections::HashMap;
use std::sync::Arc;

use super::plan::PlannedGroup;
use super::releases::ReleasedJob;
use crate::fault::{Fault, Faults, Rule};

/// A VM has one folder for each package name, so colocated jobs must agree on what it holds.
pub(super) fn package_clashes(group: &PlannedGroup, released: &[Option<Arc<ReleasedJob>>]) -> Faults {
    let (mut first_users, mut faults) = (HashMap::new(), Faults::new());
    for (usage, released) in group.config.jobs.values().zip(released) {
        let Some(released) = released else { continue };
        for package in &released.packages {
            let (first, theirs) = *first_users.entry(package).or_insert((usage, released));
            if first.release.is(&usage.release.text) {
                continue;
            }
            let (name, jobs) = (group.name(), format!("jobs '{}' and '{}'", first.name, usage.name));
            let fault = match theirs.package(package).and_then(|theirs| Ok(theirs == released.package(package)?)) {
                Ok(true) => continue,
                Ok(false) => {
                    Fault::new(format!("{jobs} in instance group '{name}' need different packages '{package}'"))
                        .note(format!("one is from release '{}', the other from '{}'", first.release, usage.release))
                        .help("move one job to another group, or use releases that agree on the package")
                }
                Err(cause) => Fault::warning(format!("cannot tell whether {jobs} agree on package '{package}'"))
                    .note(cause.first().map(Fault::to_string).unwrap_or_default()),
            };
            faults.push(fault.at(&usage.name.at).rule(Rule::PackageClash));
        }
    }
    faults
}
