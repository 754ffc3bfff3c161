//! A job's properties within a deployment, where several jobs may share one map of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::config::{JobUse, MOST_COMPARED, in_group};
use super::plan::PlannedGroup;
use crate::check::lint::unset_spec_fields;
use crate::fault::{Fault, Faults, Kind, Position, Rule};
use crate::interpolate::unknown;
use crate::job::{Job, Properties};
use crate::yaml::{Mapping, Node};

pub(super) fn bind(group: &PlannedGroup, usage: &JobUse, job: &Job) -> (Properties, Faults) {
    let mut found = Faults::new();
    let picked = usage.shares_properties.then(|| NameTree::of([job]).pick(&usage.properties));
    let supplied = picked.as_ref().unwrap_or(&usage.properties);
    let properties = match group.manifest.create_env {
        Some(_) => job.bind_for_create_env(supplied, &mut found),
        None => job.bind(supplied, &mut found),
    };
    let mut faults = if group.manifest.create_env.is_some() { unset_spec_fields(job) } else { Faults::new() };
    for fault in found {
        // A director applies a spec's rules for values only when it renders.
        if fault.is_error() && fault.rule.is_some() && group.instances.is_empty() {
            continue;
        }
        if matches!(&fault.kind, Kind::RefusedProperty(name) if unknown::may_hold(&usage.properties, name)) {
            continue;
        }
        match fault.position.clone() {
            // A fault in the spec, such as a required property's, is the manifest's to mend.
            Some(at) if at.file == job.spec.source.file.file => {
                let note = format!("job '{}' in instance group '{}' declares it at {at}", usage.name, group.name());
                faults.push(Fault { excerpt: None, ..fault }.at(&usage.name.at).note(note));
            }
            _ => faults.extend(in_group(group.name(), fault.into())),
        }
    }
    (properties, faults)
}

/// A warning for each shared property that none of the jobs which share it declares.
pub(super) fn unread<'a>(jobs: impl Iterator<Item = (&'a JobUse, &'a Job)>) -> Faults {
    let (mut readers, mut declared) = (HashMap::<_, (&Node, Vec<_>)>::new(), BTreeSet::new());
    for (usage, job) in jobs.filter(|(usage, _)| usage.shares_properties) {
        readers.entry(Arc::as_ptr(&usage.properties)).or_insert((&usage.properties, Vec::new())).1.push(job);
        declared.extend(job.spec.properties.keys());
    }
    // A key of the deployment's properties is also in the copy of each group that adds to them.
    let (mut read, mut passed_over) = (HashSet::new(), BTreeSet::new());
    for (shared, jobs) in readers.into_values() {
        NameTree::of(jobs).sort_keys(shared, "", &mut read, &mut passed_over);
    }
    let warning = |(at, name): (_, String)| {
        let fault = Fault::warning(format!("no job that gets these properties declares '{name}', so it is ignored"));
        let fault = fault.at(at).rule(Rule::UndeclaredProperty);
        if declared.contains(&name) {
            return fault.help("write a dotted name as nested maps");
        }
        fault.suggesting(&name, declared.iter().take(MOST_COMPARED))
    };
    passed_over.into_iter().filter(|key| !read.contains(key)).map(warning).collect()
}

/// Where a key is written, and its dotted name.
type Key<'n> = (&'n Position, String);

/// The properties that some jobs declare, as a tree of the parts of their names.
#[derive(Default)]
struct NameTree<'j> {
    /// Whether a name ends here, so that all below it is read.
    is_property: bool,
    children: indexmap::IndexMap<&'j str, NameTree<'j>>,
}

impl<'j> NameTree<'j> {
    fn of(jobs: impl IntoIterator<Item = &'j Job>) -> Self {
        let mut root = Self::default();
        for name in jobs.into_iter().flat_map(|job| job.spec.properties.keys()) {
            name.split('.').fold(&mut root, |tree, part| tree.children.entry(part).or_default()).is_property = true;
        }
        root
    }

    /// The part of `shared` that these properties read.
    fn pick(&self, shared: &Node) -> Node {
        let (Some(entries), false) = (shared.as_map(), self.is_property) else { return shared.clone() };
        let mut picked = Mapping::new();
        for (part, tree) in &self.children {
            if let Some((key, value)) = entries.entry(part) {
                picked.insert(key.clone(), tree.pick(value));
            }
        }
        Node::map(picked, &shared.at)
    }

    /// Puts each key of `shared` into one of the two sets. A tree that reads all of a map takes every key in it.
    fn sort_keys<'n>(
        &self,
        shared: &'n Node,
        prefix: &str,
        read: &mut HashSet<Key<'n>>,
        passed_over: &mut BTreeSet<Key<'n>>,
    ) {
        for (key, value) in shared.as_map().into_iter().flat_map(Mapping::iter) {
            let name = format!("{prefix}{}", key.key_text());
            match if self.is_property { Some(self) } else { self.children.get(key.key_text()) } {
                Some(tree) => {
                    tree.sort_keys(value, &format!("{name}."), read, passed_over);
                    read.insert((&key.at, name));
                }
                None => drop(passed_over.insert((&key.at, name))),
            }
        }
    }
}
