//! A job that keeps data on the persistent disk, where there is none.

use super::claims::Claims;
use super::finding::{Findings, Subject};
use super::instance::{Disk, Instance};
use super::paths::Place;
use crate::fault::{Fault, Rule};
use crate::job::Job;

const HELP: &str = "give the instance group a 'persistent_disk' or a 'persistent_disk_type'";

pub(super) fn check(job: &Job, claims: &Claims, instance: &Instance, findings: &mut Findings) {
    if instance.machine.disk == Disk::Present {
        return;
    }
    let subject = |name| Subject { name, otherwise: "" };
    let asking = claims.processes.iter().flatten().filter_map(|process| Some((process, process.disk_at.as_ref()?)));
    let is_started = |name| instance.starts(&job.spec.name, name);
    if let Some((process, at)) = asking.min_by_key(|(process, _)| !is_started(&process.name)) {
        // bpm only looks for the folder, which a script may have made on the root disk.
        let is_sure = is_started(&process.name) && !instance.optional.contains(&Place::Store);
        findings.add(Rule::MissingDisk, is_sure, at, subject("persistent_disk"), |_| {
            Fault::new("a process needs the persistent disk, and the instance has none").help(HELP)
        });
    } else if let Some(mention) = claims.mentions.iter().find(|mention| mention.place == Place::Store) {
        findings.add(Rule::MissingDisk, false, &mention.at, subject("/var/vcap/store"), |_| {
            Fault::new("the job uses /var/vcap/store, and the instance has no persistent disk")
                .note("what is written there is lost when the VM is recreated")
                .help(HELP)
        });
    }
}
