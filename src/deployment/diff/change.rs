//! What a comparison finds.

use std::collections::BTreeSet;

use crate::yaml::Value;

pub struct Difference {
    pub changes: Vec<Change>,
    /// How many instances are known to be left as they are.
    pub unchanged: usize,
}

/// Instances of one group that a deploy treats alike, for the same reasons.
pub struct Change {
    pub group: String,
    /// The first is the one whose changed lines the reasons hold.
    pub indexes: Vec<usize>,
    pub action: Action,
    pub timing: Timing,
    pub reasons: Vec<Reason>,
    /// The id, addresses and group of the first, which its lines may hold where another instance's hold their own.
    pub own_names: Vec<String>,
}

/// When a change reaches its instances. Only in the first case does the deploy touch them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timing {
    Deploy,
    /// They are stopped, and stay so.
    NextStart,
    /// `bosh ignore` keeps deploys away from them.
    Unignored,
    /// An errand's instances exist only while it runs.
    ErrandRun,
}

/// What a deploy does to an instance.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    Create,
    Delete,
    Stop,
    Recreate,
    Restart,
    /// Nothing that was seen differs, and something that was not seen may.
    MayChange,
}

impl Action {
    /// What `reasons` do to an instance that both states have.
    pub(super) fn for_reasons(reasons: &[Reason]) -> Option<Self> {
        let strongest_first = [Self::Stop, Self::Recreate, Self::Restart, Self::MayChange];
        strongest_first.into_iter().find(|action| reasons.iter().any(|reason| reason.action == *action))
    }
}

/// What a reason is about. The reasons of one job are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    Stemcell,
    Vm,
    Env,
    Network,
    Disk,
    State,
    Group,
    Release,
    Job,
    Package,
    /// This and the next two say why a file differs.
    Property,
    Link,
    Instance,
    File,
}

/// One thing that differs. It holds names, and no value that an operator supplied to a job.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Reason {
    pub aspect: Aspect,
    pub job: Option<String>,
    /// The file, link, package, property, release or network, for those aspects.
    pub name: String,
    /// How it differs, such as "changes" or "is added".
    pub change: String,
    /// What it alone would do to the instance.
    pub action: Action,
    /// For a file, its changed lines or keys.
    pub lines: Vec<String>,
}

impl Reason {
    pub(super) fn new(aspect: Aspect, name: &str, change: impl Into<String>) -> Self {
        let needs_new_vm = matches!(aspect, Aspect::Stemcell | Aspect::Vm | Aspect::Env | Aspect::Network);
        let action = if needs_new_vm { Action::Recreate } else { Action::Restart };
        Self { aspect, job: None, name: name.to_owned(), change: change.into(), action, lines: Vec::new() }
    }

    pub(super) fn unseen(aspect: Aspect, name: &str, change: impl Into<String>) -> Self {
        Self { action: Action::MayChange, ..Self::new(aspect, name, change) }
    }

    pub(super) fn in_job(self, job: impl ToString) -> Self {
        Self { job: Some(job.to_string()), ..self }
    }
}

/// How something differs that at least one state has.
pub(super) fn how<T>(old: &Option<T>, new: &Option<T>) -> &'static str {
    match (old, new) {
        (None, _) => "is added",
        (_, None) => "is removed",
        _ => "changes",
    }
}

/// The keys whose values differ between two maps.
pub(super) fn changed_keys<'v>(old: &'v Value, new: &'v Value) -> BTreeSet<&'v str> {
    let keys = [old, new].into_iter().filter_map(Value::as_map).flat_map(|map| map.keys());
    // A key that is null differs from one that is absent.
    let entry = |map: &'v Value, key: &str| map.as_map()?.get(key);
    keys.map(|key| &**key).filter(|key| entry(old, key) != entry(new, key)).collect()
}

/// "changes in a, b", unless there are no parts.
pub(super) fn changes_in<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> Option<String> {
    let parts: Vec<_> = parts.into_iter().map(|part| part.as_ref().to_owned()).collect();
    (!parts.is_empty()).then(|| format!("changes in {}", parts.join(", ")))
}
