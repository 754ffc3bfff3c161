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
        let source = self.job.templates.iter().map(|template| &template.source).find(|one| one.file.file == at.file);
        let has_name = |text: &[u8]| memchr::memmem::find(text, subject.name.as_bytes()).is_some();
        let mut public = source.into_iter().chain(self.job.partials.values()).chain([&self.job.spec.source]);
        let shown = if public.any(|source| has_name(&source.content)) {
            format!("'{}'", subject.name)
        } else {
            subject.otherwise.to_owned()
        };
        let mut fault = fault(&shown).rule(rule).at(at);
        if !is_error {
            fault = fault.into_warning();
        }
        if let Some(source) = source {
            fault = source.quote(fault);
            // One tag may write a whole file, from code that is elsewhere in the template.
            if fault.excerpt.as_ref().is_some_and(|text| text.trim_start().starts_with("<%=")) {
                let lines = (1..).zip(source.content.split(|byte| *byte == b'\n'));
                let naming = lines.filter(|(_, text)| has_name(text)).map(|(line, _)| line);
                let nearest = naming.min_by_key(|line: &u32| line.abs_diff(at.line));
                fault = source.locate_at_line(fault, nearest.unwrap_or(at.line) as usize);
            }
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
