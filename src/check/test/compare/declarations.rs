//! What a spec changes on a VM, or for other jobs, without changing a rendered file.

use std::collections::BTreeSet;

use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::template::handlebars::json;

pub(super) fn differences(old: &Job, new: &Job) -> Faults {
    let (in_old, in_new) = (declarations(old), declarations(new));
    let only = |version: &str, job: &Job, declared: &String| {
        Fault::new(format!("only the {version} version {declared}")).at(&job.spec.source.file)
    };
    let removed = in_old.difference(&in_new).map(|declared| only("old", old, declared));
    removed.chain(in_new.difference(&in_old).map(|declared| only("new", new, declared))).collect()
}

fn declarations(Job { spec, .. }: &Job) -> BTreeSet<String> {
    let mut declared: BTreeSet<_> =
        spec.packages.iter().map(|package| format!("has the package '{}'", package.name)).collect();
    declared.extend(spec.hooks.iter().map(|hook| format!("has the hook '{}'", hook.name)));
    for link in &spec.consumes {
        let need = if link.optional { "optional" } else { "required" };
        declared.insert(format!("consumes the {need} link '{}' of type '{}'", link.name, link.link_type));
    }
    for link in &spec.provides {
        declared.insert(format!("provides the link '{}' of type '{}'", link.name, link.link_type));
        for exported in &link.properties {
            let default = spec.properties.get(&exported.name).map(|property| property.default.clone());
            let default = json(&default.unwrap_or_default());
            declared
                .insert(format!("exports '{}' in the link '{}', with the default {default}", exported.name, link.name));
        }
    }
    declared
}
