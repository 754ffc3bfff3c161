//! Paths that will not be on the VM: in a package that no job brings, or in a job's folder where nothing writes.

use indexmap::IndexMap;
use memchr::memmem;

use super::claims::{Claims, Mention, Role};
use super::finding::{Findings, Subject};
use super::instance::{Instance, with_folders};
use super::paths::Place;
use crate::check::output::Language;
use crate::fault::{Fault, Rule};
use crate::job::Job;
use crate::paths::file_name;
use crate::suggest::{MOST_SUGGESTIONS, nearest};

/// How far above a path a folder that a script makes is looked for.
const MOST_LEVELS: usize = 16;

pub(super) fn check(job: &Job, claims: &Claims, instance: &Instance, findings: &mut Findings) {
    // Each place is told once, where it matters most.
    let mut absent = IndexMap::<_, (&Mention, bool)>::new();
    let is_told = |mention: &&Mention| {
        is_absent(job, mention, instance) && (instance.machine.is_whole || !may_be_prepared(job, claims, mention))
    };
    for mention in claims.mentions.iter().filter(is_told) {
        let is_sure = instance.is_sure_to_run(job, &mention.role);
        let key = if lacks_bpm(&mention.place, instance) { None } else { Some(&mention.place) };
        let known = absent.entry(key).or_insert((mention, is_sure));
        if is_sure && !known.1 {
            *known = (mention, is_sure);
        }
    }
    for (Mention { place, at, .. }, is_sure) in absent.into_values() {
        match place {
            _ if lacks_bpm(place, instance) => {
                let is_sure = is_sure && instance.machine.knows_addons;
                findings.add(Rule::MissingBpm, is_sure, at, Subject { name: "bpm", otherwise: "bpm" }, |_| {
                    Fault::new("the job runs through bpm, and the instance has no job 'bpm'")
                        .help("add that job to the group, or give the runtime config whose addon adds it")
                });
            }
            Place::Package(name) => {
                findings.add(Rule::UnlistedPackage, is_sure, at, Subject { name, otherwise: "named here" }, |shown| {
                    let lister = if instance.machine.is_whole {
                        "no job on the instance lists"
                    } else {
                        "the job does not list"
                    };
                    let fault = Fault::new(format!("{lister} the package {shown}, which this needs"));
                    let fault = fault
                        .help("add it to 'packages' in the spec, since a package's dependencies are not installed");
                    fault.suggesting(name, job.spec.packages.iter().map(|package| &package.name))
                });
            }
            Place::Job(name, _) if instance.lacks_job(name) => {
                findings.add(Rule::UnwrittenPath, is_sure, at, Subject { name, otherwise: "named here" }, |shown| {
                    Fault::new(format!("this runs a file of the job {shown}, which is not on the instance"))
                });
            }
            Place::Job(owner, path) => {
                let subject = Subject { name: path, otherwise: "the path that is named here" };
                findings.add(Rule::UnwrittenPath, is_sure, at, subject, |shown| {
                    let written = instance.jobs[&**owner].rendered.iter().flat_map(|(_, claims)| &claims.destinations);
                    Fault::new(format!("no template of job '{owner}' writes {shown}"))
                        .suggesting(path, written.take(MOST_SUGGESTIONS))
                });
            }
            Place::Store => {}
        }
    }
}

/// Whether a path that is only named may be one that a script makes, in a way or in a branch that was not seen.
fn may_be_prepared(job: &Job, claims: &Claims, Mention { place, role, at }: &Mention) -> bool {
    let (Place::Job(_, path), Role::Named) = (place, role) else { return false };
    let name = file_name(path);
    let written = || claims.destinations.iter().take(MOST_SUGGESTIONS).map(|path| file_name(path));
    if written().any(|other| other == name) {
        return false;
    }
    let is_slip = nearest(name, written()).is_some();
    let scripts =
        job.templates.iter().filter(|one| Language::of(&one.destination, &one.source.content) == Language::Shell);
    scripts.filter(|script| script.source.file.file != at.file).any(|script| {
        let has = |text: &str| memmem::find(&script.source.content, text.as_bytes()).is_some();
        // What a package's script makes cannot be seen at all.
        has(name) || (!is_slip && has("source ") && has("/packages/"))
    })
}

fn lacks_bpm(place: &Place, instance: &Instance) -> bool {
    place.is_bpm() && instance.lacks_job("bpm")
}

fn is_absent(job: &Job, Mention { place, role, .. }: &Mention, instance: &Instance) -> bool {
    if instance.optional.contains(place) {
        return false;
    }
    match place {
        Place::Package(name) if instance.packages.contains(&**name) => false,
        // Alone, a job may well use a neighbour's package, but seldom takes its own process from there.
        Place::Package(name) if !instance.machine.is_whole => match role {
            _ if place.is_bpm() => false,
            Role::Started | Role::ExecutableOf(_) => true,
            Role::Run => {
                instance.machine.idle_packages.contains(&&**name)
                    || nearest(name, job.spec.packages.iter().map(|package| &package.name)).is_some()
            }
            Role::Named => false,
        },
        Place::Package(_) => instance.knows_packages,
        // Scripts and settings often provide for a neighbour that may not be there.
        Place::Job(name, _) if instance.lacks_job(name) => {
            instance.is_sure_to_run(job, role) || (place.is_bpm() && *role != Role::Named)
        }
        Place::Job(name, path) => {
            let is_rendered = instance.jobs.get(&**name).is_some_and(|owner| owner.rendered.is_some());
            let is_written = |path| instance.written.contains(&(&**name, path));
            // A script that makes a folder may fill it, but `config` and the like are the templates'.
            let may_be_made = |folder| {
                !is_written(folder) && instance.optional.contains(&Place::Job(name.clone(), folder.to_owned()))
            };
            is_rendered
                && !path.is_empty()
                && !is_written(path)
                && !with_folders(path).take(MOST_LEVELS).any(may_be_made)
        }
        Place::Store => false,
    }
}
