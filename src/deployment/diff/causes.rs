//! Why a job's files differ: which of its properties, links and instance fields changed.

use std::collections::BTreeSet;

use super::reasons::{Kind, Reason, changed_keys, how};
use crate::deployment::render::Unit;
use crate::template::Link;
use crate::yaml::Value;

pub(super) fn of(old: Unit, new: Unit) -> Vec<Reason> {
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
    // A job's fingerprint and its neighbours are reasons of their own, and few templates read a release's version.
    let fields = |unit: Unit| Value::map(unit.group.spec(unit.instance, &Value::Null));
    causes.extend(changed_keys(&fields(old), &fields(new)).map(|change| Reason::new(Kind::Instance, "", change)));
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
