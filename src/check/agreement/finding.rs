//! The faults of one job, worded so that they show no text which a property may have supplied.

use indexmap::IndexMap;

use crate::fault::{Fault, Faults, Position, Rule};
use crate::job::Job;

/// How many faults of one rule are told for one template. More would have the same cause.
const MOST_TOLD: usize = 3;

/// A name that a fault is about.
pub(super) struct Subject<'a> {
    pub name: &'a str,
    /// What to say for the name if the template does not have it, since it may then be a secret.
    pub otherwise: &'static str,
}

pub(super) struct Findings<'a> {
    job: &'a Job,
    is_started: bool,
    /// By rule, template and whether they are errors, with how many were found.
    faults: IndexMap<(Rule, Position, bool), (Vec<Fault>, usize)>,
}

impl<'a> Findings<'a> {
    pub fn new(job: &'a Job, is_started: bool) -> Self {
        Self { job, is_started, faults: IndexMap::new() }
    }

    /// `fault` gets the subject's name in quotes, or its substitute. `is_sure` says that starting the job fails.
    pub fn add(
        &mut self,
        rule: Rule,
        is_sure: bool,
        at: &Position,
        subject: Subject,
        fault: impl FnOnce(&str) -> Fault,
    ) {
        let is_error = is_sure && self.is_started;
        let (told, count) = self.faults.entry((rule, at.moved(0, 0), is_error)).or_default();
        *count += 1;
        if told.len() == MOST_TOLD {
            return;
        }
        let sources = || self.job.templates.iter().map(|template| &template.source).chain(self.job.partials.values());
        let has_name = |text: &[u8]| memchr::memmem::find(text, subject.name.as_bytes()).is_some();
        let is_public = sources().chain([&self.job.spec.source]).any(|source| has_name(&source.content));
        let fault = fault(&if is_public { format!("'{}'", subject.name) } else { subject.otherwise.to_owned() });
        let mut fault = if is_error { fault } else { fault.into_warning() }.rule(rule).at(at);
        if let Some(source) = sources().find(|source| source.file.file == at.file) {
            // One tag may write a whole file, from code that is elsewhere in the template.
            let lines = (1..).zip(source.content.split(|byte| *byte == b'\n'));
            let naming = lines.filter(|(_, text)| has_name(text)).map(|(line, _)| line);
            let line = naming.min_by_key(|line: &u32| line.abs_diff(at.line));
            let is_one_tag =
                source.quote(fault.clone()).excerpt.is_some_and(|text| text.trim_start().starts_with("<%="));
            fault = source.locate_at_line(fault, line.filter(|_| is_one_tag).unwrap_or(at.line) as usize);
        }
        told.push(fault);
    }

    pub fn finish(self) -> Faults {
        let mut faults = Faults::new();
        for (mut told, count) in self.faults.into_values() {
            if let Some(last) = told.last_mut().filter(|_| count > MOST_TOLD) {
                last.notes.push(format!("and {} more in this template", count - MOST_TOLD));
            }
            faults.extend(told);
        }
        faults.distinct()
    }
}
