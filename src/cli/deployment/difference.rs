//! The result of `deployment diff`, as text and as JSON.

use serde_json::{Value as Json, json};

use crate::cli::output::counted;
use crate::deployment::diff::{Action, Aspect, Change, Difference, Reason};

/// The order of the totals in the last line.
const TOTALS: [Action; 6] =
    [Action::Create, Action::Recreate, Action::Restart, Action::Stop, Action::Delete, Action::MayChange];

pub(super) fn as_text(difference: &Difference) -> String {
    let mut text: String = difference.changes.iter().map(paragraph).collect();
    for action in TOTALS {
        let changes = difference.changes.iter().filter(|change| change.action == action && !change.is_errand);
        let count = changes.map(|change| change.indexes.len()).sum();
        if count > 0 {
            let to = if action == Action::MayChange { "" } else { "to " };
            text += &format!("{} {to}{}, ", counted(count, "instance"), verb(action));
        }
    }
    text + &format!("{} unchanged\n", counted(difference.unchanged, "instance"))
}

fn paragraph(Change { group, indexes, action, is_errand, reasons }: &Change) -> String {
    let outcome = match (is_errand, action) {
        (true, Action::MayChange) => "may change when the errand next runs",
        (true, _) => "changes when the errand next runs",
        (false, _) => verb(*action),
    };
    let mut text = format!("{group}/{}: {outcome}\n", ranges(indexes));
    for reason in reasons {
        text += &format!("  {}", sentence(reason));
        if indexes.len() > 1 && !reason.lines.is_empty() {
            text += &format!(" (as on {group}/{})", indexes[0]);
        }
        text.push('\n');
        for line in &reason.lines {
            text += &format!("    {line}\n");
        }
    }
    text + "\n"
}

fn sentence(Reason { aspect, job, name, change, .. }: &Reason) -> String {
    let job = job.as_ref().map(|job| format!("{job}:")).unwrap_or_default();
    let words = [&job, Words::for_aspect(*aspect).noun, name, change];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// "0-2,5".
fn ranges(indexes: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    indexes.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}

pub(super) fn as_json(difference: &Difference) -> Json {
    let change = |change: &Change| {
        json!({
            "group": change.group,
            "indexes": change.indexes,
            "action": verb(change.action),
            "errand": change.is_errand,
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

fn verb(action: Action) -> &'static str {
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
