//! Renders each job with the values at hand, and checks what comes out.
//!
//! The values are the inputs of the job's tests, then its defaults, then stand-ins for whatever is still missing.

use std::collections::{HashMap, HashSet};

use super::alternatives::Alternatives;
use super::mentions::{self, JobMentions};
use super::stand_ins;
use crate::check::STAND_IN;
use crate::check::agreement::{Claims, Colocated, Disk, Machine};
use crate::check::output::{self, Language, Origin};
use crate::check::test::Suite;
use crate::fault::{Fault, Faults, Kind, Position, Rule};
use crate::job::{self, Body, Inputs, Job, Properties, RenderedFile, Renderer, Rendering};
use crate::release::Contents;
use crate::template::erb::{Mention, MentionKind};
use crate::yaml::Node;

/// How many times stand-ins are added. Each round can open a branch that needs more.
const ROUNDS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub job: &'a Job,
    pub mentions: &'a JobMentions,
    pub jobs: &'a [Job],
    pub release: &'a Contents,
    pub suites: &'a [Suite],
    /// The release's packages that no job lists.
    pub idle_packages: &'a [&'a str],
}

#[derive(Default)]
pub(super) struct Rendered {
    pub faults: Faults,
    /// The undeclared properties and links that rendering ran into, and that no other values let it avoid.
    pub unmet: HashSet<Kind>,
    pub unrendered: Vec<Position>,
    /// The files that have been checked, and the destinations among them that had faults.
    checked: HashSet<RenderedFile>,
    faulty: HashSet<String>,
}

pub(super) fn check(subject: Subject, renderer: &Renderer) -> Rendered {
    let Subject { job, release, .. } = subject;
    let instance = job::made_up_instance(job, &release.name, &release.version);
    let links = stand_ins::usual_links(job, subject.jobs);
    let render = |properties: &Properties| {
        renderer.render_what_it_can(job, &Inputs { properties, links: &links, spec: &instance })
    };
    let mut rendered = Rendered::default();

    for test in subject.suites.iter().filter(|suite| suite.job == job.spec.name).flat_map(|suite| &suite.tests) {
        let Rendering { files, faults, .. } = test.render(job, &release.name, renderer).rendering;
        // A director renders nothing with values that it refuses.
        if !faults.iter().any(|fault| matches!(fault.kind, Kind::RefusedProperty(_))) {
            rendered.check(subject, &files, Values::Test);
            rendered.faults.extend(disagreements(subject, &files));
        }
    }
    let mut properties = job.bind(&Node::default(), &mut Faults::new());
    let (mut files, mut faults) = render(&properties);
    let with_defaults = files.clone();
    let mut met = Faults::new();
    for _ in 0..ROUNDS {
        met.extend(faults.clone());
        if !add_stand_ins(job, &faults, &mut properties) {
            break;
        }
        (files, faults) = render(&properties);
    }
    let alternatives =
        Alternatives::to(Inputs { properties: &properties, links: &links, spec: &instance }, subject, renderer);
    rendered.check(subject, &with_defaults, Values::Defaults(&alternatives));
    let seen: HashSet<_> = rendered.checked.iter().map(|file| file.destination.clone()).collect();
    rendered.check(
        subject,
        files.iter().filter(|file| !seen.contains(&file.destination)),
        Values::StandIns(&alternatives),
    );
    rendered.faults.extend(disagreements(subject, &files));

    let written: HashSet<_> = files.iter().map(|file| &file.destination).collect();
    let is_unrendered = |destination: &String| !seen.contains(destination) && !written.contains(destination);
    rendered.unrendered =
        job.templates.iter().filter(|t| is_unrendered(&t.destination)).map(|t| t.source.file.clone()).collect();
    met.extend(faults.clone());
    rendered.unmet = alternatives.unavoidable(&met);
    for fault in faults {
        if is_templates_own(&fault) {
            rendered.faults.push(fault.rule(Rule::Render));
        } else if fault.rule == Some(Rule::ComputedUnseen) {
            rendered.faults.push(fault);
        }
    }
    if job.has_erb() {
        rendered.faults.extend(varying(subject, &files, &render(&properties).0));
    }
    rendered
}

/// Where the job's files disagree. These are warnings, since its neighbours and its real values may mend any of them.
fn disagreements(Subject { job, release, idle_packages, .. }: Subject, files: &[RenderedFile]) -> Faults {
    let claims = Claims::of(job, files);
    let packages = job.spec.needed_packages(&release.name);
    let alone = Colocated { name: &job.spec.name, packages: Some(&packages), rendered: Some((job, &claims)) };
    let machine = Machine {
        jobs: vec![alone],
        disk: Disk::Present,
        is_whole: false,
        idle_packages,
        knows_addons: false,
        is_started: false,
    };
    machine.check().into_iter().flatten().collect()
}

/// Gives a value to each declared property that the faults say is missing, and tells whether there was one.
fn add_stand_ins(job: &Job, faults: &Faults, properties: &mut Properties) -> bool {
    let missing = faults.iter().filter_map(|fault| match &fault.kind {
        Kind::MissingProperty(names) => names.iter().find(|name| job.spec.declares(name)),
        _ => None,
    });
    let mut added = false;
    for name in missing {
        let Some(property) = job.spec.overlapping(name).next().filter(|p| p.name.len() <= name.len()) else { continue };
        if properties.values.lookup(&property.name).is_none() {
            added |= properties.values.store(&property.name, stand_ins::value_for(property)).is_ok();
        }
        if properties.values.lookup(name).is_none() {
            // The template wants a map where the stand-in is a string.
            if properties.values.lookup(&property.name).is_some_and(|value| value.as_str() == Some(STAND_IN)) {
                added |= properties.values.store(&property.name, false.into()).is_ok();
            }
            added |= properties.values.store(name, STAND_IN.into()).is_ok();
        }
    }
    added
}

/// Whether no choice of values could have avoided this fault.
fn is_templates_own(fault: &Fault) -> bool {
    matches!(fault.kind, Kind::UndefinedConstant | Kind::OutOfTime)
}

/// What a file was rendered with.
#[derive(Clone, Copy)]
enum Values<'a, 'b> {
    Test,
    Defaults(&'a Alternatives<'b>),
    StandIns(&'a Alternatives<'b>),
}

impl Rendered {
    fn check<'a>(&mut self, subject: Subject, files: impl IntoIterator<Item = &'a RenderedFile>, values: Values) {
        for file in files {
            if self.faulty.contains(&file.destination) || !self.checked.insert(file.clone()) {
                continue;
            }
            let mut found = output::check_data(subject.job, file);
            // The rule on line endings says all there is to say of a script with carriage returns.
            if Language::of(&file.destination, &file.content) == Language::Shell && !file.content.contains(&b'\r') {
                found.extend(output::check_script(file));
            }
            self.faulty.extend((!found.is_empty()).then(|| file.destination.clone()));
            let graded = found.into_iter().filter_map(|fault| graded(fault, subject, file, values));
            let origin = Origin::of(subject.job, file);
            self.faults.extend(graded.map(|fault| origin.place(fault)));
        }
    }
}

/// A fault is an error only if a real deployment would have it. One that the choice of values may explain is a warning,
/// and one on a stand-in's line is dropped.
fn graded(fault: Fault, subject: Subject, file: &RenderedFile, values: Values) -> Option<Fault> {
    let mut templates = subject.job.templates.iter().zip(subject.mentions);
    let Some((template, mentions)) = templates.rfind(|(template, _)| template.destination == file.destination) else {
        return Some(fault);
    };
    let (content, source) = (String::from_utf8_lossy(&file.content), String::from_utf8_lossy(&template.source.content));
    let line = fault
        .position
        .as_ref()
        .and_then(|at| content.lines().nth((at.line as usize).checked_sub(1)?))
        .unwrap_or_default();
    let is_about_shape = matches!(fault.rule, Some(Rule::Bpm | Rule::Monit | Rule::Hooks));
    let is_absent = |mention: &Mention| match mention.kind {
        MentionKind::TriesLink => true,
        MentionKind::TriesProperty | MentionKind::PropertyPath => {
            subject.job.spec.overlapping(&mention.name).any(|property| property.default.is_null())
        }
        _ => false,
    };
    let (is_guessed, alternatives) = match values {
        Values::Test => return Some(fault),
        Values::Defaults(alternatives) => (content.contains(STAND_IN), alternatives),
        Values::StandIns(alternatives) => (true, alternatives),
    };
    if !(is_about_shape && source.contains(line)) {
        if line.contains(STAND_IN) || (is_guessed && is_about_shape) {
            return None;
        }
        if is_guessed {
            return Some(fault.into_warning().note("made-up values stood in for those with no default"));
        }
        if mentions.iter().flatten().any(is_absent) {
            return Some(fault.into_warning().note("this is with no optional property or link given"));
        }
    }
    if fault.is_error() && fault.rule != Some(Rule::ScriptSyntax) && alternatives.can_be_sound(&file.destination) {
        return Some(fault.into_warning().note("other properties or links avoid this"));
    }
    Some(fault)
}

/// The templates whose two renderings differ, other than those that a known call already explains.
fn varying(subject: Subject, first: &[RenderedFile], second: &[RenderedFile]) -> Faults {
    let first: HashMap<_, _> = first.iter().map(|file| (&file.destination, &file.content)).collect();
    let changed =
        second.iter().filter(|file| first.get(&file.destination).is_some_and(|content| **content != file.content));
    let changed: HashSet<_> = changed.map(|file| &file.destination).collect();
    let templates = subject.job.templates.iter().zip(subject.mentions);
    let unexplained = templates.filter(|(template, mentions)| {
        matches!(template.body, Body::Erb(_))
            && mentions.iter().flatten().all(|mention| mention.kind != MentionKind::Varies)
    });
    let varying = unexplained.filter(|(template, _)| changed.contains(&template.destination));
    varying
        .map(|(template, _)| mentions::varies("two renderings with the same values differ").at(&template.source.file))
        .collect()
}
