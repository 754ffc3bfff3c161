//! monit, scripts and `bpm.yml` must name the same processes.

use std::collections::HashSet;

use super::claims::{BpmCall, Caller, Claims};
use super::finding::{Findings, Subject};
use super::instance::Instance;
use crate::fault::{Fault, Rule};
use crate::job::Job;
use crate::paths::cleaned;

const PID_FOLDER: &str = "var/vcap/sys/run/bpm/";

fn process(name: &str) -> Subject<'_> {
    Subject { name, otherwise: "named here" }
}

pub(super) fn check(job: &Job, claims: &Claims, instance: &Instance, findings: &mut Findings) {
    let mut calls_agree = true;
    for call in claims.bpm_calls.iter().filter(|call| !is_worked_out(&call.job) && !is_worked_out(&call.process)) {
        calls_agree &= check_call(call, instance, findings);
    }
    // With no call from monit the job is switched off, or runs without bpm.
    if !calls_agree || claims.bpm_calls.iter().all(|call| call.caller == Caller::Script) {
        return;
    }
    let is_unknown = |call: &BpmCall| is_worked_out(&call.job) || is_worked_out(&call.process);
    if claims.bpm_calls.iter().any(is_unknown) {
        return;
    }
    // A process that the template of monit names is only switched off.
    let monit = job.templates.iter().find(|template| template.destination == "monit");
    let monit = monit.map(|template| String::from_utf8_lossy(&template.source.content)).unwrap_or_default();
    let named: HashSet<_> = monit.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
    for listed in claims.processes.iter().flatten() {
        let is_named = listed.name != job.spec.name && named.contains(&*listed.name);
        if !is_named && !instance.called.contains_key(&(&job.spec.name, &listed.name)) {
            findings.add(Rule::ProcessMismatch, false, &listed.at, process(&listed.name), |shown| {
                Fault::new(format!("nothing starts the process {shown}")).help("give it a 'check process' in monit")
            });
        }
    }
}

fn is_worked_out(word: &str) -> bool {
    word.contains(['$', '`'])
}

/// Tells whether nothing was wrong.
fn check_call(call: &BpmCall, instance: &Instance, findings: &mut Findings) -> bool {
    let BpmCall { job, process: name, caller, at, pid_file } = call;
    let is_sure = *caller == Caller::Deploy;
    // A wrong name in the stop program mostly repeats that in the start program.
    if !is_sure && instance.starts(job, name) {
        return true;
    }
    if instance.lacks_job(job) {
        findings.add(Rule::ProcessMismatch, is_sure, at, process(job), |shown| {
            Fault::new(format!("bpm is given the job {shown}, which is not on the instance"))
                .suggesting(job, instance.machine.jobs.iter().map(|job| job.name))
        });
        return false;
    }
    let listed = instance.jobs.get(&**job).and_then(|owner| owner.rendered?.1.processes.as_ref());
    if let Some(listed) = listed.filter(|_| !instance.processes.contains(&(job, name))) {
        findings.add(Rule::ProcessMismatch, is_sure, at, process(name), |shown| {
            let fault = Fault::new(format!("bpm is given the process {shown}, which job '{job}' lacks"));
            match listed.first() {
                None => fault.note("the job has no config/bpm.yml, or no process in it"),
                Some(first) if name == job => fault
                    .note(format!("its processes are at {}", first.at))
                    .help("without -p, bpm looks for a process with the job's name"),
                Some(first) => fault.note(format!("its processes are at {}", first.at)),
            }
        });
        return false;
    }
    let Some((path, at)) = pid_file else { return true };
    let path = cleaned(path.trim_start_matches('/')).replace("/data/sys/", "/sys/");
    let watched =
        path.strip_prefix(PID_FOLDER).map(|rest| rest.strip_suffix(".pid").and_then(|rest| rest.split_once('/')));
    if watched == Some(Some((job, name))) {
        return true;
    }
    // Elsewhere the program may write a pid file of its own, and here that of another process may satisfy monit.
    let never_appears = watched.is_some_and(|other| other.is_none_or(|other| !instance.called.contains_key(&other)));
    findings.add(Rule::ProcessMismatch, is_sure && never_appears, at, process(name), |shown| {
        Fault::new(format!("this is not the pid file that bpm writes for the process {shown}"))
            .help(format!("bpm writes /{PID_FOLDER}JOB/PROCESS.pid"))
    });
    false
}
