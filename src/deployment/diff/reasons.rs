//! What makes a director restart or recreate an instance.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::{Action, ChangedFile, Pair, Side};
use crate::deployment::assemble::{BoundJob, Deployment};
use crate::deployment::config::{JobUse, ReleaseUse, Stemcell};
use crate::deployment::plan::PlannedGroup;
use crate::deployment::render::Unit;
use crate::fault::{Fault, Faults};
use crate::yaml::{Value, route};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Stemcell,
    Vm,
    Env,
    Network,
    Disk,
    Group,
    Job,
    Package,
    /// This and the next two restart nothing themselves. They say why a file differs.
    Property,
    Link,
    Instance,
    File,
}

impl Kind {
    pub(super) fn action(self) -> Action {
        if self <= Self::Network { Action::Recreate } else { Action::Restart }
    }
}

/// One thing that differs. It holds names, and no value that an operator supplied to a job.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Reason {
    pub kind: Kind,
    pub job: Option<String>,
    /// The file, link, package, property or network, for those kinds.
    pub name: String,
    /// How it differs, such as "changes" or "is added".
    pub change: String,
    /// For a file, a unified diff.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
}

impl Reason {
    pub(super) fn new(kind: Kind, name: &str, change: impl Into<String>) -> Self {
        Self { kind, job: None, name: name.to_owned(), change: change.into(), lines: Vec::new() }
    }

    pub(super) fn in_job(self, unit: Unit) -> Self {
        Self { job: Some(unit.bound.usage.name.to_string()), ..self }
    }

    pub(super) fn of_file(file: &ChangedFile) -> Self {
        Self::new(Kind::File, &file.path, how(&file.contents.0, &file.contents.1)).in_job(file.units.1)
    }
}

pub(super) fn how<T>(old: &Option<T>, new: &Option<T>) -> &'static str {
    match (old, new) {
        (None, _) => "is added",
        (_, None) => "is removed",
        _ => "changes",
    }
}

/// "changes in a, b", naming the keys that differ between two maps.
pub(super) fn changed_keys(old: &Value, new: &Value) -> Option<String> {
    let keys: BTreeSet<_> = [old, new].into_iter().flat_map(Value::as_map).flat_map(|map| map.keys()).collect();
    let differing: Vec<&str> = keys.into_iter().filter(|key| old.get(key) != new.get(key)).map(|key| &**key).collect();
    (!differing.is_empty()).then(|| format!("changes in {}", differing.join(", ")))
}

pub(super) fn other_than_files(pair: Pair) -> Vec<Reason> {
    let mut reasons = of_machine(pair);
    let (old, new) = (pair.old.planned(), pair.new.planned());
    if old.name() != new.name() {
        reasons.push(Reason::new(Kind::Group, old.name(), format!("becomes {}", new.name())));
    }
    for (group, other, change) in [(new, old, "is added"), (old, new, "is removed")] {
        let is_lone = |job: &&JobUse| !other.config.jobs.iter().any(|other| other.name.is(&job.name.text));
        let jobs = group.config.jobs.iter().filter(is_lone);
        reasons.extend(jobs.map(|job| Reason::new(Kind::Job, &job.name.text, change)));
    }
    let mut packages = BTreeSet::new();
    for (old, new) in pair.units() {
        let (before, after) = (&old.bound.released, &new.bound.released);
        if before.fingerprint != after.fingerprint {
            reasons.push(Reason::new(Kind::Job, &new.bound.usage.name.text, "has a new fingerprint"));
        }
        for name in after.packages.iter().filter(|name| before.packages.contains(name) && packages.insert(*name)) {
            reasons.extend(after.package_change(before, name).ok().flatten().map(|changed| {
                let rebuilt = format!("is compiled again, because {changed} changes");
                Reason::new(Kind::Package, name, if changed == *name { "changes".to_owned() } else { rebuilt })
            }));
        }
    }
    reasons
}

fn of_machine(Pair { old, new }: Pair) -> Vec<Reason> {
    let mut reasons = Vec::new();
    let mut compare = |kind, name: &str, facts: &dyn Fn(Side) -> Value| {
        reasons.extend(changed_keys(&facts(old), &facts(new)).map(|change| Reason::new(kind, name, change)));
    };
    compare(Kind::Vm, "", &|side| {
        route::as_written(&side.planned().machine.cloud_properties(side.instance.az.as_deref()))
    });
    compare(Kind::Env, "", &|side| env(side.planned()));
    let networks =
        |side: Side| side.planned().config.networks.iter().map(|one| one.name.to_string()).collect::<Vec<_>>();
    let (before, after) = (networks(old), networks(new));
    for name in before.iter().filter(|name| after.contains(name)) {
        compare(Kind::Network, name, &|side| {
            let place = networks(side).iter().position(|other| other == name).unwrap_or_default();
            Value::map(side.planned().network_settings(side.instance, place))
        });
    }
    for (names, others, change) in [(&after, &before, "is added"), (&before, &after, "is removed")] {
        let lone = names.iter().filter(|name| !others.contains(name));
        reasons.extend(lone.map(|name| Reason::new(Kind::Network, name, change)));
    }
    let (old, new) = (&old.planned().machine, &new.planned().machine);
    let stemcell =
        |used: Option<&Stemcell>| used.map_or("none".to_owned(), |used| format!("{} {}", used.os, used.version));
    if stemcell(old.stemcell) != stemcell(new.stemcell) {
        reasons.push(Reason::new(
            Kind::Stemcell,
            &stemcell(old.stemcell),
            format!("becomes {}", stemcell(new.stemcell)),
        ));
    }
    let names: BTreeSet<_> = old.disks.iter().chain(&new.disks).map(|disk| disk.name).collect();
    for name in names {
        let [before, after] = [old, new].map(|machine| machine.disks.iter().find(|disk| disk.name == name));
        let change = match (before, after) {
            _ if before == after => continue,
            (Some(before), Some(after)) if before.megabytes != after.megabytes => {
                format!("goes from {} MB to {} MB", before.megabytes, after.megabytes)
            }
            (Some(_), None) => ORPHANED.to_owned(),
            _ => how(&before, &after).to_owned(),
        };
        reasons.push(Reason::new(Kind::Disk, name.unwrap_or_default(), change));
    }
    reasons
}

const ORPHANED: &str = "is orphaned, with its data";

pub(super) fn of_deletion(group: &PlannedGroup) -> Vec<Reason> {
    group.machine.disks.iter().map(|disk| Reason::new(Kind::Disk, disk.name.unwrap_or_default(), ORPHANED)).collect()
}

/// A group's `env`, with what the director adds to it for `use_tmpfs_config`.
fn env(group: &PlannedGroup) -> Value {
    let mut env = route::as_written(&group.config.env);
    if let Some(is_on) = group.manifest.features.tmpfs_config {
        for name in ["bosh.job_dir.tmpfs", "bosh.agent.settings.tmpfs"] {
            if env.lookup(name).is_none() {
                // An `env` with no map at `bosh` fails on a director, and has nowhere to hold this.
                let _ = env.store(name, is_on.into());
            }
        }
    }
    env
}

/// A warning for each change that the comparison cannot see into.
pub(super) fn blind_spots(old: &Deployment, new: &Deployment) -> Faults {
    let mut faults = Faults::new();
    let (before, after) = (old.plan.manifest, new.plan.manifest);
    if !before.name.is(&after.name.text) {
        let fault = Fault::new("the two manifests name different deployments").at(&after.name.at);
        faults.push(fault.note("deploying one would not touch the other"));
    }
    let earlier: HashMap<_, _> = jobs(old).map(|job| (job.usage.name.as_ref(), &job.released)).collect();
    let mut compared = HashSet::new();
    for job in jobs(new) {
        let (Some(was), is) = (earlier.get(job.usage.name.as_ref()), &job.released) else { continue };
        compared.extend((!is.is_from_same_release(was)).then_some(&job.usage.release.text));
        let kept = is.packages.iter().filter(|name| was.packages.contains(name));
        if let Some(cause) = kept.into_iter().find_map(|name| is.package_change(was, name).err()) {
            let fault = Fault::warning(format!("cannot tell which packages of release '{}' change", job.usage.release));
            faults.push(fault.note(cause.first().map(Fault::to_string).unwrap_or_default()));
        }
    }
    for ReleaseUse { name, version, .. } in after.releases.iter().filter(|one| !compared.contains(&one.name.text)) {
        let was = before.releases.iter().find(|other| other.name.is(&name.text)).and_then(|one| one.version.as_ref());
        let is_used = jobs(new).any(|job| job.usage.release.is(&name.text));
        if let Some((was, is)) = was.zip(version.as_ref()).filter(|(was, is)| is_used && was.text != is.text) {
            let message = format!("release '{name}' goes from {was} to {is}, but one copy stands for both");
            faults.push(Fault::warning(message).at(&is.at).help("give each with --old-release and --new-release"));
        }
    }
    faults.distinct()
}

fn jobs<'d>(deployment: &'d Deployment) -> impl Iterator<Item = &'d BoundJob<'d>> {
    deployment.jobs.iter().flat_map(|group| &group.bound)
}
