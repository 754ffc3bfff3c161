//! Why a job's files differ: which of its properties, links and instance fields changed.

use std::collections::BTreeSet;

use super::reasons::{Kind, Reason, changed_keys, how};
use crate::deployment::render::Unit;
use crate::job::{Inputs, Renderer};
use crate::template::Link;
use crate::yaml::Value;

/// With more changed inputs than this, all are listed untried.
const MOST_TRIED: usize = 40;

/// The changed inputs that matter: undoing any one of them alone changes what `new` renders.
pub(super) fn of(old: Unit, new: Unit, renderer: &Renderer) -> Vec<Reason> {
    let candidates = changed_inputs(old, new);
    if candidates.len() > MOST_TRIED {
        return candidates;
    }
    let render = |undone: Option<&Reason>| {
        let (mut properties, mut links) = (new.bound.properties.clone(), new.bound.resolved.links.clone());
        let mut spec = new.spec();
        match undone {
            None => {}
            Some(Reason { kind: Kind::Property, name, .. }) => {
                let value = old.bound.properties.values.lookup(name).cloned();
                properties.values.store(name, value.unwrap_or_default()).ok()?;
            }
            Some(Reason { kind: Kind::Link, name, .. }) => match old.bound.resolved.links.get(name) {
                Some(link) => drop(links.insert(name.clone(), link.clone())),
                None => drop(links.shift_remove(name)),
            },
            Some(_) => spec = old.spec(),
        }
        renderer.render(new.job(), &Inputs { properties: &properties, links: &links, spec: &spec }).ok()
    };
    let files = render(None);
    let causes: Vec<_> = candidates.iter().filter(|cause| render(Some(cause)) != files).cloned().collect();
    // If the templates are the same and no input matters alone, several do together.
    let is_unexplained = causes.is_empty() && old.bound.released.fingerprint == new.bound.released.fingerprint;
    if is_unexplained { candidates } else { causes }
}

fn changed_inputs(old: Unit, new: Unit) -> Vec<Reason> {
    let mut causes = Vec::new();
    let declared: BTreeSet<_> = [old, new].iter().flat_map(|unit| unit.job().spec.properties.keys()).collect();
    for name in declared {
        let [before, after] = [old, new].map(|unit| unit.bound.properties.values.lookup(name));
        causes.extend((before != after).then(|| Reason::new(Kind::Property, name, how(&before, &after))));
    }
    let links: BTreeSet<_> = [old, new].iter().flat_map(|unit| unit.bound.resolved.links.keys()).collect();
    for name in links {
        let change = match [old, new].map(|unit| unit.bound.resolved.links.get(name)) {
            [Some(before), Some(after)] => link_change(before, after),
            [before, after] => Some(how(&before, &after).to_owned()),
        };
        causes.extend(change.map(|change| Reason::new(Kind::Link, name, change)));
    }
    causes.extend(changed_keys(&old.spec(), &new.spec()).map(|change| Reason::new(Kind::Instance, "", change)));
    causes.into_iter().map(|cause| cause.in_job(new)).collect()
}

fn link_change(old: &Link, new: &Link) -> Option<String> {
    let parts = [("its instances", old.instances != new.instances), ("its address", old.address != new.address)];
    let mut changed: Vec<_> =
        parts.into_iter().filter(|(_, differs)| *differs).map(|(part, _)| part.to_owned()).collect();
    differing_names(Some(&old.properties), Some(&new.properties), "", &mut changed);
    (!changed.is_empty()).then(|| format!("changes in {}", changed.join(", ")))
}

/// Adds the dotted names under which two values differ. A key that only one has may be data, so it is not named.
fn differing_names(old: Option<&Value>, new: Option<&Value>, name: &str, names: &mut Vec<String>) {
    match (old.and_then(Value::as_map), new.and_then(Value::as_map)) {
        _ if old == new => {}
        (Some(before), Some(after)) if before.keys().eq(after.keys()) => {
            for (key, value) in before {
                differing_names(Some(value), after.get(key), format!("{name}.{key}").trim_start_matches('.'), names);
            }
        }
        _ => names.push(if name.is_empty() { "its properties" } else { name }.to_owned()),
    }
}
