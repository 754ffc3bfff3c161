//! Turns the agent's account of a failed step into a fault: the job, the ends of its logs, and the template's line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::agent::Excerpt;
use super::record::{JobSpec, Spec};
use super::site::Site;
use crate::deployment::RenderedJob;
use crate::fault::{Fault, Faults, Position};
use crate::release::Contents;
use crate::template::MASK;
use crate::yaml::Value;

/// A shorter value turns up in any log by chance.
const SHORTEST_SECRET: usize = 4;

/// What programs say when the container's limits stop them.
const REFUSALS: [&str; 4] = ["Operation not permitted", "operation not permitted", "mount: ", "Read-only file system"];

/// What a job was rendered from. It is kept, since the job that fails may be one of an earlier deploy.
#[derive(Default, Serialize, Deserialize)]
pub struct Sources {
    /// By destination, the template's file and text.
    templates: BTreeMap<String, (String, String)>,
    /// Each line of its values that the job itself does not spell out.
    secrets: Vec<String>,
}

impl Sources {
    pub fn of(rendered: &RenderedJob) -> Self {
        let job = rendered.job();
        let text = |content: &[u8]| String::from_utf8_lossy(content).into_owned();
        let templates = job.templates.iter();
        let templates = templates
            .map(|one| (one.destination.clone(), (one.source.file.file.to_string(), text(&one.source.content))));
        let spec = text(&job.spec.source.content);
        let values: Vec<_> = rendered.values.iter().flat_map(Value::texts).collect();
        let lines = values.iter().flat_map(|value| value.lines()).map(str::trim);
        let secrets = lines.filter(|line| line.len() >= SHORTEST_SECRET && !spec.contains(line));
        Self { templates: templates.collect(), secrets: secrets.map(str::to_owned).collect() }
    }
}

impl Site<'_> {
    /// One fault for each job whose `hook` failed.
    pub(super) fn explain_hook(&self, spec: &Spec, hook: &str, excerpts: &[Excerpt]) -> Faults {
        let jobs: IndexSet<_> = excerpts.iter().map(|excerpt| &excerpt.owner).collect();
        let explain = |job: &String| {
            let own: Vec<_> = excerpts.iter().filter(|excerpt| excerpt.owner == *job).collect();
            let message = format!("{}: {hook} of job '{job}' failed: {}", spec.name(), own[0].heading);
            let fault = self.explain(spec, Fault::new(message), &own);
            let template = self.template(spec, job, &format!("bin/{hook}"));
            let fault = template.into_iter().fold(fault, |fault, (file, _)| fault.or_at(&Position::file(file)));
            match hook {
                "pre-stop" | "drain" => {
                    fault.help("this is the script that was deployed before; --skip-drain passes over it")
                }
                _ => fault,
            }
        };
        jobs.into_iter().map(explain).collect()
    }

    /// Adds the logs, the line that they blame, and what to do next.
    pub(super) fn explain(&self, spec: &Spec, mut fault: Fault, excerpts: &[&Excerpt]) -> Fault {
        let mut secrets: Vec<_> = spec.jobs.values().flat_map(|job| self.sources(job).secrets).collect();
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        for Excerpt { heading, text, .. } in excerpts.iter().filter(|excerpt| !excerpt.text.is_empty()) {
            let masked = secrets.iter().fold(text.clone(), |text, secret| text.replace(secret, MASK));
            fault = fault.note(format!("the end of {heading}:\n{masked}"));
        }
        let mut lines = excerpts.iter().rev().flat_map(|excerpt| excerpt.text.lines().rev());
        if let Some((at, template)) = lines.clone().find_map(|line| self.blamed_line(spec, line)) {
            fault = fault.at(&at).quoting(template);
        }
        let enter = format!("the instance is still up: `boshpack local exec {}` enters it", spec.name());
        if !spec.machine.is_privileged && lines.any(|line| REFUSALS.iter().any(|refusal| line.contains(refusal))) {
            return fault
                .note(enter)
                .help("if the job mounts, or changes the kernel's settings, it needs --privileged");
        }
        fault.help(enter)
    }

    /// The jobs whose `monit` names one of `processes`, or all if none does.
    pub(super) fn jobs_with<'s>(&self, spec: &'s Spec, processes: &[String]) -> Vec<&'s str> {
        let names_one = |job: &JobSpec| {
            let monit = self.rendered(job, "monit").unwrap_or_default();
            let words: Vec<_> = monit.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
            words.windows(3).any(|words| words[0] == "check" && processes.iter().any(|name| name == words[2]))
        };
        let is_any = spec.jobs.values().any(names_one);
        spec.jobs.iter().filter(|(_, job)| !is_any || names_one(job)).map(|(name, _)| name.as_str()).collect()
    }

    fn sources(&self, job: &JobSpec) -> Sources {
        let file = self.home.open(&job.sources).ok();
        file.and_then(|(file, _)| serde_json::from_reader(std::io::BufReader::new(file)).ok()).unwrap_or_default()
    }

    fn template(&self, spec: &Spec, job: &str, destination: &str) -> Option<(String, String)> {
        self.sources(spec.jobs.get(job)?).templates.remove(destination)
    }

    /// Where the template has what a line of a log blames, and the template's text.
    fn blamed_line(&self, spec: &Spec, line: &str) -> Option<(Position, String)> {
        let (job, destination, number) = match line.split_once("/var/vcap/monit/job/") {
            Some((_, rest)) => {
                let (job, rest) = rest.split_once('_')?.1.split_once(".monitrc")?;
                (job, "monit", line_number(rest)?)
            }
            None => {
                let (job, rest) = line.split_once("/var/vcap/jobs/")?.1.split_once('/')?;
                let destination = &rest[..rest.find(':')?];
                (job, destination, line_number(&rest[destination.len()..])?)
            }
        };
        let (file, template) = self.template(spec, job, destination)?;
        let rendered = self.rendered(spec.jobs.get(job)?, destination)?;
        Some((Position::file(file).moved(template_line(&template, &rendered, number)?, 0), template))
    }

    fn rendered(&self, job: &JobSpec, destination: &str) -> Option<String> {
        let mut archive = tar::Archive::new(self.home.open(&job.files).ok()?.0);
        let mut entries = archive.entries().ok()?.flatten();
        let mut text = String::new();
        entries
            .find(|entry| entry.path().is_ok_and(|path| path == Path::new(destination)))?
            .read_to_string(&mut text)
            .ok()?;
        Some(text)
    }
}

/// The number in bash's `: line 7:`, dash's `: 7:`, or others' `:7:`.
fn line_number(text: &str) -> Option<usize> {
    let text = text.strip_prefix(':')?.trim_start();
    text.strip_prefix("line ").unwrap_or(text).split(':').next()?.parse().ok()
}

/// The template's line that gave a rendered one. Where tags changed the text, it is the likest among them.
fn template_line(template: &str, rendered: &str, number: usize) -> Option<usize> {
    let (diff, place) = (TextDiff::from_lines(template, rendered), number.checked_sub(1)?);
    let change = diff.ops().iter().find(|change| change.new_range().contains(&place))?;
    if change.old_range().len() == change.new_range().len() {
        return Some(change.old_range().start + place - change.new_range().start + 1);
    }
    let wanted = rendered.lines().nth(place)?;
    let candidates = template.lines().enumerate().filter(|(own, _)| change.old_range().contains(own));
    let likeness = |line: &str| strsim::sorensen_dice(line, wanted);
    candidates.max_by(|left, right| likeness(left.1).total_cmp(&likeness(right.1))).map(|(own, _)| own + 1)
}

pub fn of_packaging(release: &Contents, name: &str, excerpts: &[Excerpt]) -> Fault {
    let message = format!("package '{name}' of release '{}' does not compile: {}", release.name, excerpts[0].heading);
    let mut fault = Fault::new(message);
    for Excerpt { heading, text, .. } in excerpts.iter().filter(|excerpt| !excerpt.text.is_empty()) {
        fault = fault.note(format!("the end of its {heading}:\n{text}"));
    }
    let script = crate::paths::shown(&release.origin).join("packages").join(name).join("packaging");
    let Ok(text) = std::fs::read_to_string(&script) else { return fault };
    // bash names the line of its own errors. For a program's, the trace has the command.
    let blamed = |line: &str| match line.strip_prefix("+ ") {
        Some(command) => Some(text.lines().position(|own| own.trim() == command).map(|place| place + 1)),
        None => line.strip_prefix("packaging").and_then(line_number).map(Some),
    };
    let line = excerpts.iter().rev().flat_map(|excerpt| excerpt.text.lines().rev()).find_map(blamed).flatten();
    fault.at(&Position::file(&script).moved(line.unwrap_or(0), 0)).quoting(&text)
}
