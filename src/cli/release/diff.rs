//! `release diff`, as text and as JSON.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::describe::{mode_name, printable};
use crate::cli::Output;
use crate::fault::{Fault, Result};
use crate::release::{ArtifactDifference, Comparison, FileDifference, OldAndNew, PropertyDifference, Uncompared};
use crate::release::{ArtifactKind, Unseen};

/// How many of the things that were not compared for one reason are named.
const NAMES_SHOWN: usize = 5;

pub(super) fn print(comparison: &Comparison, output: &Output) -> Result<()> {
    output.faults(&warnings(&comparison.uncompared));
    if comparison.differences.is_empty() {
        output.status(if comparison.uncompared.is_empty() {
            "The releases hold the same jobs, packages and license"
        } else {
            "No difference was found in what could be compared"
        });
    }
    output.result(|| to_json(comparison), || comparison.differences.iter().map(to_text).collect())
}

fn change<T>(pair: &OldAndNew<T>) -> &'static str {
    match (&pair.old, &pair.new) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    }
}

fn subject(kind: ArtifactKind, name: &str) -> String {
    if kind == ArtifactKind::License { name.to_owned() } else { format!("{} {name}", kind.noun()) }
}

fn explanation(reason: Unseen) -> &'static str {
    match reason {
        Unseen::Vendored => "a folder has only the fingerprint of a vendored package",
        Unseen::Compiled => "a compiled package does not hold its sources",
        Unseen::PrePackaging => "a folder does not hold the output of pre_packaging",
        Unseen::LinkedFile => "a fingerprint does not cover the script or license behind a link",
        Unseen::NotExported => "a compiled release has no license, and no package that its jobs do not need",
        Unseen::SourcesAbsent => "a folder lacks its sources, so its fingerprint is not known and may differ",
        Unseen::ArchiveAbsent => "the archive of a recorded version is not at hand",
    }
}

fn warnings(uncompared: &[Uncompared]) -> Vec<Fault> {
    let mut by_reason: BTreeMap<Unseen, Vec<String>> = BTreeMap::new();
    for Uncompared { kind, name, reason } in uncompared {
        by_reason.entry(*reason).or_default().push(subject(*kind, name));
    }
    let warning = |(reason, mut subjects): (Unseen, Vec<String>)| {
        if subjects.len() > NAMES_SHOWN {
            let more = subjects.split_off(NAMES_SHOWN).len();
            subjects.push(format!("and {more} more"));
        }
        Fault::warning(format!("the files of these were not compared: {}", subjects.join(", ")))
            .note(explanation(reason))
    };
    by_reason.into_iter().map(warning).collect()
}

fn to_json(comparison: &Comparison) -> Json {
    let of_kind = |kind: ArtifactKind| {
        comparison.differences.iter().filter(move |difference| difference.kind == kind).map(difference_json)
    };
    let uncompared = comparison.uncompared.iter().map(|Uncompared { kind, name, reason }| {
        json!({ "kind": kind.noun(), "name": name, "reason": explanation(*reason) })
    });
    json!({
        "jobs": of_kind(ArtifactKind::Job).collect::<Json>(),
        "packages": of_kind(ArtifactKind::Package).collect::<Json>(),
        "license": of_kind(ArtifactKind::License).next(),
        "not_compared": uncompared.collect::<Json>(),
    })
}

fn difference_json(difference: &ArtifactDifference) -> Json {
    let file = |FileDifference { path, mode, content_changed }: &FileDifference| {
        json!({
            "path": path.to_string_lossy(),
            "change": change(mode),
            "content_changed": content_changed,
            "old_mode": mode.old.and_then(mode_name),
            "new_mode": mode.new.and_then(mode_name),
        })
    };
    let property = |PropertyDifference { name, default, changed_keys, .. }: &PropertyDifference| {
        let mut fields =
            json!({ "name": name, "change": change(default), "old_default": default.old, "new_default": default.new });
        if !changed_keys.is_empty() {
            fields["changed_keys"] = json!(changed_keys);
        }
        fields
    };
    let known = |fingerprint: &Option<String>| fingerprint.clone().filter(|fingerprint| !fingerprint.is_empty());
    let need = |(name, pair): &(String, OldAndNew<()>)| json!({ "name": name, "change": change(pair) });
    let mut fields = json!({
        "name": difference.name,
        "change": change(&difference.fingerprint),
        "old_fingerprint": known(&difference.fingerprint.old),
        "new_fingerprint": known(&difference.fingerprint.new),
        difference.kind.needs_key(): difference.needs.iter().map(need).collect::<Json>(),
        "files": difference.files.as_ref().ok().map(|files| files.iter().map(file).collect::<Json>()),
        "properties": difference.properties.iter().map(property).collect::<Json>(),
    });
    if let Some((old, new)) = &difference.stemcells {
        fields["old_stemcell"] = json!(old);
        fields["new_stemcell"] = json!(new);
    }
    fields
}

fn to_text(
    ArtifactDifference { kind, name, fingerprint, needs, stemcells, files, properties }: &ArtifactDifference,
) -> String {
    let mut details = Vec::new();
    if fingerprint.old == fingerprint.new && stemcells.is_none() && !matches!(files, Err(Unseen::SourcesAbsent)) {
        details.push("its fingerprint is the same, so a director that has one will not take the other".to_owned());
    }
    let need = if *kind == ArtifactKind::Job { "package" } else { "dependency" };
    details.extend(needs.iter().map(|(name, pair)| format!("{need} {name}: {}", change(pair))));
    if let Some((old, new)) = stemcells {
        details.push(format!("stemcell: {} -> {}", old.escape_debug(), new.escape_debug()));
    }
    match files {
        Ok(files) => details.extend(files.iter().map(file_line)),
        Err(reason) => details.push(format!("its files were not compared: {}", explanation(*reason))),
    }
    for property in properties {
        if property.default_changed {
            details.push(default_line(property));
        }
        if !property.changed_keys.is_empty() {
            details.push(format!("property {}: {} changed", property.name, property.changed_keys.join(", ")));
        }
    }
    let details: String = details.iter().map(|line| format!("  {line}\n")).collect();
    format!("{}: {}\n{details}", subject(*kind, name), change(fingerprint))
}

fn file_line(file: &FileDifference) -> String {
    let what = match (file.mode.old.and_then(mode_name), file.mode.new.and_then(mode_name)) {
        (Some(old), Some(new)) if old != new && file.content_changed => format!("changed, and mode {old} -> {new}"),
        (Some(old), Some(new)) if old != new => format!("mode {old} -> {new}"),
        _ => change(&file.mode).to_owned(),
    };
    format!("file {}: {what}", printable(&file.path))
}

fn default_line(PropertyDifference { name, default, .. }: &PropertyDifference) -> String {
    match (&default.old, &default.new) {
        (Some(old), Some(new)) => format!("property {name}: default {} -> {}", json!(old), json!(new)),
        (None, Some(new)) if !new.is_null() => format!("property {name}: added, with default {}", json!(new)),
        _ => format!("property {name}: {}", change(default)),
    }
}
