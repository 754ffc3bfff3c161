//! An instance's jobs, as far as they are known, and what they have between them.

use std::collections::{HashMap, HashSet};

use super::claims::{Caller, Claims, Role};
use super::finding::Findings;
use super::paths::Place;
use super::{disk, files, processes};
use crate::fault::Faults;
use crate::job::Job;

/// One of an instance's jobs.
pub struct Colocated<'a> {
    pub name: &'a str,
    /// None if its release was not given.
    pub packages: Option<&'a [String]>,
    /// None if it was not rendered.
    pub rendered: Option<(&'a Job, &'a Claims)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disk {
    /// The agent mounts none at `/var/vcap/store`.
    Absent,
    /// It is there, or may be.
    Present,
}

pub struct Machine<'a> {
    pub jobs: Vec<Colocated<'a>>,
    pub disk: Disk,
    /// Whether these are all its jobs. A job that is checked alone may be given any neighbours.
    pub is_whole: bool,
    /// For a job alone, the packages of its release that no job lists, and so that no neighbour brings.
    pub idle_packages: &'a [&'a str],
    /// Whether they include those of the director's own addons, which often bring bpm.
    pub knows_addons: bool,
    /// Whether a deploy starts its processes, so that one which cannot start fails it.
    pub is_started: bool,
}

impl Machine<'_> {
    /// The faults of each job that was rendered, in order.
    pub fn check(&self) -> Vec<Faults> {
        let instance = Instance::of(self);
        let of_job = |(job, claims)| {
            let mut findings = Findings::new(job, self.is_started);
            files::check(job, claims, &instance, &mut findings);
            processes::check(job, claims, &instance, &mut findings);
            disk::check(job, claims, &instance, &mut findings);
            findings.finish()
        };
        self.jobs.iter().filter_map(|job| job.rendered).map(of_job).collect()
    }
}

/// A [`Machine`], with tables in which to look things up.
pub(super) struct Instance<'a> {
    pub machine: &'a Machine<'a>,
    pub jobs: HashMap<&'a str, &'a Colocated<'a>>,
    pub packages: HashSet<&'a str>,
    /// Whether there are no others.
    pub knows_packages: bool,
    /// Each a job, and a file that it writes or a folder above one.
    pub written: HashSet<(&'a str, &'a str)>,
    pub optional: HashSet<&'a Place>,
    /// Each a job, and a process in its `bpm.yml`.
    pub processes: HashSet<(&'a str, &'a str)>,
    /// Each a job and a process that something has bpm start or stop, with whether every deploy does.
    pub called: HashMap<(&'a str, &'a str), bool>,
}

impl<'a> Instance<'a> {
    fn of(machine: &'a Machine<'a>) -> Self {
        let jobs: HashMap<_, _> = machine.jobs.iter().map(|job| (job.name, job)).collect();
        let listed = machine.jobs.iter().flat_map(|job| job.packages).flatten().map(String::as_str);
        // Even without its release, bpm's job is known to bring just the package of its own name.
        let packages = listed.chain(jobs.contains_key("bpm").then_some("bpm")).collect();
        let knows_packages = machine.jobs.iter().all(|job| job.packages.is_some() || job.name == "bpm");
        let (mut written, mut optional, mut processes) = (HashSet::new(), HashSet::new(), HashSet::new());
        let mut called = HashMap::<_, bool>::new();
        for (name, (_, claims)) in machine.jobs.iter().filter_map(|job| Some((job.name, job.rendered?))) {
            written.extend(claims.destinations.iter().flat_map(|path| with_folders(path)).map(|path| (name, path)));
            optional.extend(&claims.optional);
            processes.extend(claims.processes.iter().flatten().map(|process| (name, &*process.name)));
            for call in &claims.bpm_calls {
                *called.entry((&*call.job, &*call.process)).or_default() |= call.caller == Caller::Deploy;
            }
        }
        Self { machine, jobs, packages, knows_packages, written, optional, processes, called }
    }

    pub fn lacks_job(&self, name: &str) -> bool {
        self.machine.is_whole && !self.jobs.contains_key(name)
    }

    pub fn starts(&self, job: &str, process: &str) -> bool {
        self.called.get(&(job, process)) == Some(&true)
    }

    /// Whether every deploy runs what a file of `job` names in this role.
    pub fn is_sure_to_run(&self, job: &Job, role: &Role) -> bool {
        match role {
            Role::Started => true,
            Role::ExecutableOf(process) => self.starts(&job.spec.name, process),
            Role::Run | Role::Named => false,
        }
    }
}

/// `a/b/c` gives itself, `a/b` and `a`.
pub(super) fn with_folders(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('/')?.0))
}
