//! The result of `deployment diff` as JSON, and the words that every format uses for it.

use serde_json::{Value as Json, json};

use crate::deployment::diff::{Action, Aspect, Change, Difference, Reason, Timing};

pub(super) fn sentence(Reason { aspect, job, name, change, .. }: &Reason) -> String {
    let job = job.as_ref().map(|job| format!("{job}:")).unwrap_or_default();
    let words = [&job, Words::for_aspect(*aspect).noun, name, change];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

pub(super) fn as_json(difference: &Difference) -> Json {
    let change = |change: &Change| {
        json!({
            "group": change.group,
            "indexes": change.indexes,
            "action": verb(change.action),
            "errand": change.timing == Timing::ErrandRun,
            "deferred": change.timing != Timing::Deploy,
            "reasons": change.reasons.iter().map(reason_json).collect::<Json>(),
        })
    };
    json!({ "changes": difference.changes.iter().map(change).collect::<Json>(), "unchanged": difference.unchanged })
}

fn reason_json(Reason { aspect, job, name, change, action, lines }: &Reason) -> Json {
    let mut entry = json!({ "kind": Words::for_aspect(*aspect).kind, "job": job, "name": name, "change": change });
    if *action == Action::MayChange {
        entry["unseen"] = true.into();
    }
    if !lines.is_empty() {
        entry["lines"] = json!(lines);
    }
    entry
}

pub(super) fn verb(action: Action) -> &'static str {
    match action {
        Action::Create => "create",
        Action::Delete => "delete",
        Action::Stop => "stop",
        Action::Recreate => "recreate",
        Action::Restart => "restart",
        Action::MayChange => "may change",
    }
}

/// What an aspect is called.
struct Words {
    /// In JSON.
    kind: &'static str,
    /// In a sentence.
    noun: &'static str,
}

impl Words {
    fn for_aspect(aspect: Aspect) -> Self {
        let (kind, noun) = match aspect {
            Aspect::Stemcell => ("stemcell", "stemcell"),
            Aspect::Vm => ("vm", "VM"),
            Aspect::Env => ("env", "env"),
            Aspect::Network => ("network", "network"),
            Aspect::Disk => ("disk", "persistent disk"),
            Aspect::State => ("state", "state"),
            Aspect::Group => ("group", "instance group"),
            Aspect::Release => ("release", "release"),
            Aspect::Job => ("job", "job"),
            Aspect::Package => ("package", "package"),
            Aspect::Property => ("property", "property"),
            Aspect::Link => ("link", "link"),
            Aspect::Instance => ("instance", "spec"),
            Aspect::File => ("file", "file"),
        };
        Self { kind, noun }
    }
}
