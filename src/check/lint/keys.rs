//! Keys of a spec that bosh passes over. Many releases keep notes there for their own tools, so a key is reported only
//! if it looks like a mistake.

use crate::fault::{Fault, Faults, Rule};
use crate::job::{PROPERTY_KEYS, SPEC_KEYS, Spec};
use crate::release::PackageSpec;
use crate::suggest;
use crate::yaml::{Mapping, Node};

const PACKAGE_KEYS: [&str; 8] =
    ["name", "description", "dependencies", "files", "excluded_files", "no_compression", "downloads", "fingerprint"];
const CONSUMED_KEYS: [&str; 4] = ["name", "type", "optional", "description"];
const PROVIDED_KEYS: [&str; 4] = ["name", "type", "properties", "description"];

/// These mean something elsewhere, so one with a value was meant to have an effect.
const MISPLACED_KEYS: [&str; 7] = ["default", "value", "packages", "dependencies", "files", "templates", "required"];

pub(super) fn of_job(spec: &Spec) -> Faults {
    // A job with the guard is written for boshpack, where a stray key is more likely a setting that does not exist.
    let check = |map: &Node, what: &str, known: &[&str]| mistaken(map, what, known, spec.is_guarded);
    let links = |key| spec.document.get(key).and_then(Node::as_list).unwrap_or_default().iter();
    let mut faults = check(&spec.document, "the spec", &SPEC_KEYS);
    for property in spec.properties.values() {
        faults.extend(check(&property.definition, &format!("property '{}'", property.name), &PROPERTY_KEYS));
    }
    faults.extend(links("consumes").flat_map(|link| check(link, "a consumed link", &CONSUMED_KEYS)));
    faults.extend(links("provides").flat_map(|link| check(link, "a provided link", &PROVIDED_KEYS)));
    faults.map(|fault| spec.source.quote(fault))
}

pub(super) fn of_package(package: &PackageSpec) -> Faults {
    mistaken(&package.document, &format!("package '{}'", package.name), &PACKAGE_KEYS, false)
}

fn mistaken(map: &Node, what: &str, known: &[&str], is_strict: bool) -> Faults {
    // What should be below an empty `default:` is beside it if it is indented too little.
    let has_empty_default = entries(map).any(|(key, value)| key.key_text() == "default" && value.is_null());
    let is_mistake = |name: &str, value: &Node| {
        let is_empty = value.is_null() || value.as_list().is_some_and(<[Node]>::is_empty);
        let defines_property = value.get("description").is_some() || value.get("default").is_some();
        is_strict
            || has_empty_default
            || defines_property
            || (MISPLACED_KEYS.contains(&name) && !is_empty)
            || suggest::nearest(name, known).is_some()
    };
    let mut unknown = entries(map).filter(|(key, _)| !known.contains(&key.key_text()));
    // There is one fault for each of those keys, in their order.
    let faults = map.unknown_keys(what, known).into_iter();
    let kept = faults.filter(|_| unknown.next().is_some_and(|(key, value)| is_mistake(key.key_text(), value)));
    kept.map(|fault: Fault| fault.rule(Rule::UnknownKey)).collect()
}

fn entries(map: &Node) -> impl Iterator<Item = (&Node, &Node)> {
    map.as_map().into_iter().flat_map(Mapping::iter)
}
