//! Renders each job with the values at hand, and checks what comes out.
//!
//! The values are the job's defaults, then the inputs of its tests, then stand-ins for whatever is still missing.

use std::collections::HashSet;

use super::mentions::{self, JobMentions};
use super::stand_ins::{self, MARK};
use crate::check::output::{self, Language};
use crate::check::test::Suite;
use crate::fault::{Fault, Faults, Position, Severity};
use crate::job::{self, Body, Inputs, Job, Properties, RenderedFile, Renderer};
use crate::release::Contents;
use crate::template::erb::MentionKind;
use crate::yaml::Node;

/// How many times stand-ins are added. Each round can open a branch that needs more.
const ROUNDS: usize = 4;

pub(super) struct Subject<'a> {
    pub job: &'a Job,
    pub mentions: &'a JobMentions,
    pub jobs: &'a [Job],
    pub release: &'a Contents,
    pub suites: &'a [Suite],
}

#[derive(Default)]
pub(super) struct Rendered {
    pub faults: Faults,
    /// The message of every fault that rendering ran into.
    pub unmet: HashSet<String>,
    pub unrendered: Vec<Position>,
    /// The files that have been checked, and the destinations among them that had faults.
    checked: HashSet<RenderedFile>,
    faulty: HashSet<String>,
}

pub(super) fn check(subject: Subject, renderer: &Renderer) -> Rendered {
    let Subject { job, release, .. } = subject;
    let instance = job::made_up_instance(job, &release.name, &release.version);
    let links = stand_ins::required_links(job, subject.jobs);
    let render = |properties: &Properties| {
        renderer.render_what_it_can(job, &Inputs { properties, links: &links, spec: &instance })
    };
    let mut rendered = Rendered::default();

    let mut properties = job.bind(&Node::default(), &mut Faults::new());
    let (mut files, mut faults) = render(&properties);
    rendered.check(job, &files, false);
    for test in subject.suites.iter().filter(|suite| suite.job == job.spec.name).flat_map(|suite| &suite.tests) {
        rendered.check(job, &test.render(job, release, renderer).files, false);
    }
    for _ in 0..ROUNDS {
        rendered.unmet.extend(faults.iter().map(|fault| fault.message.clone()));
        if !add_stand_ins(job, &faults, &mut properties) {
            break;
        }
        (files, faults) = render(&properties);
    }
    let seen: HashSet<_> = rendered.checked.iter().map(|file| file.destination.clone()).collect();
    rendered.check(job, files.iter().filter(|file| !seen.contains(&file.destination)), true);

    let is_unrendered =
        |destination: &String| !seen.contains(destination) && files.iter().all(|file| file.destination != *destination);
    rendered.unrendered =
        job.templates.iter().filter(|t| is_unrendered(&t.destination)).map(|t| t.source.file.clone()).collect();
    rendered
        .faults
        .extend(faults.into_iter().filter(|fault| is_templates_own(fault)).map(|fault| fault.rule("render")));
    if job.has_erb() {
        rendered.faults.extend(varying(subject, &files, &render(&properties).0));
    }
    rendered
}

/// Gives a value to each declared property that the faults say is missing, and tells whether there was one.
fn add_stand_ins(job: &Job, faults: &Faults, properties: &mut Properties) -> bool {
    let missing =
        faults.iter().filter_map(|fault| fault.message.strip_prefix("can't find property '")?.split('\'').next());
    let mut added = false;
    for name in missing {
        let Some(property) = job.spec.overlapping(name).next().filter(|p| p.name.len() <= name.len()) else { continue };
        if properties.values.lookup(&property.name).is_none() {
            added |= properties.values.store(&property.name, stand_ins::value_for(property)).is_ok();
        }
        if properties.values.lookup(name).is_none() {
            // The template wants a map where the stand-in is a string.
            if properties.values.lookup(&property.name).is_some_and(|value| value.as_str() == Some(MARK)) {
                added |= properties.values.store(&property.name, false.into()).is_ok();
            }
            added |= properties.values.store(name, MARK.into()).is_ok();
        }
    }
    added
}

/// Whether no choice of values could have avoided this fault.
fn is_templates_own(fault: &Fault) -> bool {
    fault.message.starts_with("uninitialized constant") || fault.message.starts_with("the template was stopped")
}

impl Rendered {
    fn check<'a>(&mut self, job: &Job, files: impl IntoIterator<Item = &'a RenderedFile>, is_guessed: bool) {
        for file in files {
            if self.faulty.contains(&file.destination) || !self.checked.insert(file.clone()) {
                continue;
            }
            let mut found = output::check_data(file);
            // The rule on line endings says all there is to say of a script with carriage returns.
            if Language::of(&file.destination, &file.content) == Language::Shell && !file.content.contains(&b'\r') {
                found.extend(output::check_script(file));
            }
            self.faulty.extend((!found.is_empty()).then(|| file.destination.clone()));
            let graded = found.into_iter().filter_map(|fault| graded(fault, file, is_guessed));
            self.faults.extend(graded.map(|fault| output::in_template(fault, job, file)));
        }
    }
}

/// Drops a fault that a stand-in caused, and softens one that a stand-in may have caused.
fn graded(fault: Fault, file: &RenderedFile, is_guessed: bool) -> Option<Fault> {
    let content = String::from_utf8_lossy(&file.content);
    let line = fault.position.as_ref().and_then(|at| content.lines().nth((at.line as usize).checked_sub(1)?));
    let is_about_shape = matches!(fault.rule, Some("bpm" | "monit"));
    if line.is_some_and(|line| line.contains(MARK)) && (is_about_shape || fault.rule == Some("invalid-json")) {
        return None;
    }
    if !is_guessed || is_about_shape {
        return Some(fault);
    }
    Some(Fault { severity: Severity::Warning, ..fault }.note("made-up values stood in for properties with no default"))
}

/// The templates whose two renderings differ, other than those that a known call already explains.
fn varying(subject: Subject, first: &[RenderedFile], second: &[RenderedFile]) -> Faults {
    let differs = |destination: &str| {
        let [first, second] = [first, second].map(|files| files.iter().find(|file| file.destination == destination));
        first.is_some() && second.is_some() && first != second
    };
    let templates = subject.job.templates.iter().zip(subject.mentions);
    let unexplained = templates.filter(|(template, mentions)| {
        matches!(template.body, Body::Erb(_))
            && mentions.iter().flatten().all(|mention| mention.kind != MentionKind::Varies)
    });
    let varying = unexplained.filter(|(template, _)| differs(&template.destination));
    varying
        .map(|(template, _)| mentions::varies("two renderings with the same values differ").at(&template.source.file))
        .collect()
}
