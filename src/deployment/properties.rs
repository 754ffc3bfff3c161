//! A job's properties within a deployment, where several jobs may share one map of them.

use std::collections::{BTreeSet, HashSet};

use super::config::JobUse;
use super::plan::PlannedGroup;
use crate::fault::{Fault, Faults};
use crate::job::{Job, Properties};
use crate::yaml::Node;

pub(super) fn bind(group: &PlannedGroup, usage: &JobUse, job: &Job) -> (Properties, Faults) {
    let mut faults = Faults::new();
    let own_part = usage.shares_properties.then(|| declared_part(&usage.properties, job, "", &mut |_, _, _| ()));
    let properties = job.bind(own_part.as_ref().unwrap_or(&usage.properties), &mut faults);
    // A director applies a spec's rules for values only when it renders.
    let matters = |fault: &Fault| !fault.is_error() || fault.rule.is_none() || !group.instances.is_empty();
    // A fault in the spec, such as a required property's, is the manifest's to mend.
    let placed = |fault: Fault| match fault.position.clone().filter(|at| at.file == job.spec.source.file.file) {
        Some(at) => Fault { excerpt: None, ..fault }.at(&usage.name.at).note(format!(
            "job '{}' in instance group '{}' declares it at {at}",
            usage.name,
            group.name()
        )),
        None => fault,
    };
    (properties, faults.into_iter().filter(matters).map(placed).collect())
}

/// A warning for each shared property that none of the jobs which share it declares.
pub(super) fn unread<'a>(jobs: impl Iterator<Item = (&'a JobUse, &'a Job)>) -> Faults {
    let (mut read, mut passed_over, mut declared) = (HashSet::new(), BTreeSet::new(), HashSet::new());
    for (usage, job) in jobs.filter(|(usage, _)| usage.shares_properties) {
        declared.extend(job.spec.properties.keys());
        declared_part(&usage.properties, job, "", &mut |key, name, is_declared| {
            if is_declared {
                read.insert((&key.at, name.to_owned()));
            } else {
                passed_over.insert((&key.at, name.to_owned()));
            }
        });
    }
    let mut declared = Vec::from_iter(declared);
    declared.sort();
    let warning = |(at, name): (_, String)| {
        let fault = Fault::warning(format!("no job that gets these properties declares '{name}', so it is ignored"));
        fault.at(at).rule("undeclared-property").suggesting(&name, &declared)
    };
    passed_over.into_iter().filter(|key| !read.contains(key)).map(warning).collect()
}

/// What `job` reads of `shared`. `visit` gets each key on the way, its dotted name, and whether the job declares it.
fn declared_part<'n>(shared: &'n Node, job: &Job, prefix: &str, visit: &mut impl FnMut(&'n Node, &str, bool)) -> Node {
    let Some(entries) = shared.as_map() else { return shared.clone() };
    let entries = entries.iter().filter_map(|(key, value)| {
        let name = format!("{prefix}{}", key.key_text());
        let is_declared = job.spec.declares(&name);
        visit(key, &name, is_declared);
        is_declared.then(|| (key.clone(), declared_part(value, job, &format!("{name}."), visit)))
    });
    Node::map(entries.collect(), &shared.at)
}
