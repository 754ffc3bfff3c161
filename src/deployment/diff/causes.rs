//! Why a job's files differ: which of its properties, links and instance fields changed.

use std::collections::BTreeSet;

use super::change::{Aspect, Reason, changes_in, how};
use super::pair::ChangedJob;
use crate::deployment::unit::Unit;
use crate::job::{Inputs, RenderedFile, Renderer, Spec};
use crate::template::Link;
use crate::yaml::Value;

/// With more changed inputs than this, all are listed untried.
const MOST_TRIED: usize = 40;

/// The changed inputs that matter: undoing any one of them alone changes what the new state renders. `spec_fields` are
/// those of the instance that differ.
pub(super) fn of(job: &ChangedJob, spec_fields: &BTreeSet<&str>, renderer: &Renderer) -> Vec<Reason> {
    let ChangedJob { old, new, .. } = *job;
    let candidates = changed_inputs(old, new, spec_fields);
    if candidates.is_empty() || candidates.len() > MOST_TRIED {
        return candidates;
    }
    let files = render_undoing(None, job, renderer);
    let matters = |cause: &&Reason| render_undoing(Some(cause), job, renderer) != files;
    let causes: Vec<_> = candidates.iter().filter(matters).cloned().collect();
    // If the templates are the same and no input matters alone, several do together.
    let is_unexplained = causes.is_empty() && old.bound.released.fingerprint == new.bound.released.fingerprint;
    if is_unexplained { candidates } else { causes }
}

/// Renders the new state with one input as it was in the old.
fn render_undoing(cause: Option<&Reason>, job: &ChangedJob, renderer: &Renderer) -> Option<Vec<RenderedFile>> {
    let (old, new) = (job.old.bound, job.new.bound);
    let (mut properties, mut links, mut spec) = (new.properties.clone(), new.resolved.links.clone(), job.new.spec());
    match cause {
        None => {}
        Some(Reason { aspect: Aspect::Property, name, .. }) => {
            let value = old.properties.values.lookup(name).cloned();
            properties.values.store(name, value.unwrap_or_default()).ok()?;
        }
        Some(Reason { aspect: Aspect::Link, name, .. }) => match old.resolved.links.get(name) {
            Some(link) => drop(links.insert(name.clone(), link.clone())),
            None => drop(links.shift_remove(name)),
        },
        Some(_) => spec = job.old.spec(),
    }
    job.new
        .own_renderer
        .unwrap_or(renderer)
        .render(job.new.job(), &Inputs { properties: &properties, links: &links, spec: &spec })
        .ok()
}

fn changed_inputs(old: Unit, new: Unit, spec_fields: &BTreeSet<&str>) -> Vec<Reason> {
    let mut causes = Vec::new();
    let declared: BTreeSet<_> = [old, new].iter().flat_map(|unit| unit.job().spec.properties.keys()).collect();
    for name in declared {
        let [before, after] = [old, new].map(|unit| unit.bound.properties.values.lookup(name));
        if before != after {
            causes.push(Reason::new(Aspect::Property, name, how(&before, &after)));
        }
    }
    let links: BTreeSet<_> = [old, new].iter().flat_map(|unit| unit.bound.resolved.links.keys()).collect();
    for name in links {
        let provider = new.bound.resolved.providers.get(name).map(|provider| &provider.released.job.spec);
        let change = match [old, new].map(|unit| unit.bound.resolved.links.get(name)) {
            [Some(before), Some(after)] => link_change(before, after, provider),
            [before, after] => Some(how(&before, &after).to_owned()),
        };
        causes.extend(change.map(|change| Reason::new(Aspect::Link, name, change)));
    }
    let mut spec_fields = spec_fields.clone();
    if old.bound.released.release_field != new.bound.released.release_field {
        spec_fields.insert("release");
    }
    causes.extend(changes_in(spec_fields).map(|change| Reason::new(Aspect::Instance, "", change)));
    causes.into_iter().map(|cause| cause.in_job(&new.bound.usage.name)).collect()
}

fn link_change(old: &Link, new: &Link, provider: Option<&Spec>) -> Option<String> {
    let mut parts = Vec::new();
    if old.instances != new.instances {
        parts.push("its instances".to_owned());
    }
    if old.address != new.address {
        parts.push("its address".to_owned());
    }
    add_differing_names(&old.properties, &new.properties, "", provider, &mut parts);
    changes_in(parts)
}

/// Adds the dotted names under which two values differ. The keys within a property's value may be secrets, so no name
/// goes deeper than the provider's spec does.
fn add_differing_names(old: &Value, new: &Value, name: &str, provider: Option<&Spec>, names: &mut Vec<String>) {
    let is_parent =
        name.is_empty() || provider.is_some_and(|spec| spec.declares(name) && !spec.properties.contains_key(name));
    match (old.as_map(), new.as_map()) {
        _ if old == new => {}
        (Some(before), Some(after)) if is_parent && before.keys().eq(after.keys()) => {
            for (key, value) in before {
                let inner = if name.is_empty() { key.to_string() } else { format!("{name}.{key}") };
                add_differing_names(value, &after[key], &inner, provider, names);
            }
        }
        _ if name.is_empty() => names.push("its properties".to_owned()),
        _ => names.push(name.to_owned()),
    }
}
