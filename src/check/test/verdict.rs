//! Renders with a test's inputs, and says which of its expectations do not hold.

use super::assertion::{self, Assertion};
use super::expect::{Check, Expectation};
use super::snapshot::Snapshots;
use super::suite::Test;
use crate::fault::{Fault, Faults, Kind, Result};
use crate::job::{self, Inputs, Job, JobTemplate, Origin, RenderedFile, Renderer, Rendering};
use crate::paths;

/// `spec.release.version` in a test, so that building the release changes no result.
const TEST_VERSION: &str = "1";

/// What came of rendering with a test's inputs.
pub(in crate::check) struct Outcome<'a> {
    job: &'a Job,
    /// Its faults include those of the inputs.
    pub rendering: Rendering<'a>,
    /// The places, in the spec's order, of the properties that the test set.
    pub(super) supplied: Vec<usize>,
}

impl Test {
    pub(in crate::check) fn render<'a>(&self, job: &'a Job, release_name: &str, renderer: &Renderer) -> Outcome<'a> {
        let mut faults = Faults::new();
        let properties = job.bind(&self.inputs.props, &mut faults);
        let links = job::links_from(&self.inputs.links, job, &mut faults);
        let instance = job::made_up_instance(job, release_name, TEST_VERSION);
        let instance = job::override_instance(&instance, &self.inputs.instance, &mut faults);
        let mut rendering =
            renderer.render_each(job, &Inputs { properties: &properties, links: &links, spec: &instance });
        faults.extend(rendering.faults.map(|fault| match fault.kind {
            Kind::UnresolvedLink => fault.help("describe it under the test's 'links'"),
            _ => fault,
        }));
        rendering.faults = faults;
        let supplied =
            properties.origins.iter().enumerate().filter(|(_, origin)| matches!(origin, Origin::Supplied(_)));
        Outcome { job, rendering, supplied: supplied.map(|(place, _)| place).collect() }
    }
}

/// A fault, and the template that had it unless it is the whole job's.
type Found<'a> = (&'a Fault, Option<&'a JobTemplate>);

/// Whether this is the error or warning that `check` expects.
fn meets((fault, template): Found, check: &Check) -> bool {
    let says = |text: &str| {
        [&fault.message].into_iter().chain(&fault.notes).chain(&fault.help).any(|line| line.contains(text))
    };
    match check {
        Check::Error { text, file } => {
            let is_elsewhere =
                file.as_ref().zip(template).is_some_and(|(file, template)| *file != template.destination);
            fault.is_error() && !is_elsewhere && says(text)
        }
        Check::Warning(text) => !fault.is_error() && says(text),
        Check::Snapshot(_) | Check::Content { .. } => false,
    }
}

impl Outcome<'_> {
    /// Each error that the test does not expect is a failure, and so is an input that the job would ignore.
    pub(super) fn failures(&self, test: &Test, snapshots: &mut Snapshots) -> Faults {
        let is_expected = |found: Found| test.expectations.iter().any(|expectation| meets(found, &expectation.check));
        let mut failures = Faults::new();
        for fault in self.rendering.faults.iter().filter(|fault| fault.is_error() || fault.kind == Kind::IgnoredInput) {
            if !is_expected((fault, None)) {
                failures.push(fault.clone());
            }
        }
        for (template, faults) in &self.rendering.failed {
            // A director stops at the first, and those after it may only follow from it.
            if !is_expected((&faults[0], Some(template))) && !self.follows_from_refusal(template, &faults[0]) {
                failures.extend(faults.iter().filter(|fault| !is_expected((fault, Some(template)))).cloned());
            }
        }
        if !failures.is_empty() {
            return failures.distinct().strict();
        }
        for Expectation { at, check } in &test.expectations {
            for fault in self.check(check, snapshots).err().into_iter().flatten() {
                failures.push(Fault { message: fault.to_string(), excerpt: None, ..fault }.at(at));
            }
        }
        failures
    }

    /// Whether a template failed on a value or a link that a director would have refused before rendering anything.
    fn follows_from_refusal(&self, template: &JobTemplate, first: &Fault) -> bool {
        let spec = &self.job.spec;
        let mut kinds = self.rendering.faults.iter().map(|fault| &fault.kind);
        if let Kind::MissingLink(name) = &first.kind {
            return spec.consumes.iter().any(|link| *link.name == **name && !link.optional);
        }
        let read = template.properties_read(spec);
        kinds.any(|kind| {
            let Kind::RefusedProperty(refused) = kind else { return false };
            let is_refused = |name: &String| spec.overlapping(refused).any(|property| property.overlaps(name));
            match &first.kind {
                Kind::MissingProperty(names) => names.iter().any(is_refused),
                _ => read.iter().any(is_refused),
            }
        })
    }

    fn faults(&self) -> impl Iterator<Item = Found<'_>> {
        let failed = self.rendering.failed.iter();
        let of_templates = failed.flat_map(|(template, faults)| faults.iter().map(|fault| (fault, Some(*template))));
        self.rendering.faults.iter().map(|fault| (fault, None)).chain(of_templates)
    }

    fn check(&self, check: &Check, snapshots: &mut Snapshots) -> Result<()> {
        match check {
            Check::Error { .. } | Check::Warning(_) if self.faults().any(|found| meets(found, check)) => Ok(()),
            Check::Error { text, .. } => Err(self.unmet(format!("no error says '{text}'"), true)),
            Check::Warning(text) => Err(self.unmet(format!("no warning says '{text}'"), false)),
            Check::Snapshot(None) => snapshots.check_all(&self.rendering.files),
            Check::Snapshot(Some(file)) => snapshots.check(self.file(file)?),
            Check::Content { file, place: None, assertion: Assertion::Exists(false) } => {
                if self.file(file).is_ok() || self.has_failed(file) {
                    return Err(Fault::new(format!("the job writes {file}")).into());
                }
                Ok(())
            }
            Check::Content { file, place, assertion } => assertion::check(self.file(file)?, place.as_ref(), assertion),
        }
    }

    /// Lists the errors, or the warnings, that there are.
    fn unmet(&self, message: String, wants_error: bool) -> Faults {
        let others = self.faults().filter(|(fault, _)| fault.is_error() == wants_error);
        others.fold(Fault::new(message), |failure, (fault, _)| failure.note(format!("there is: {fault}"))).into()
    }

    fn has_failed(&self, destination: &str) -> bool {
        self.rendering.failed.iter().any(|(template, _)| template.destination == paths::cleaned(destination))
    }

    fn file(&self, destination: &str) -> Result<&RenderedFile> {
        let (files, cleaned) = (&self.rendering.files, paths::cleaned(destination));
        match files.iter().find(|file| file.destination == cleaned) {
            Some(file) => Ok(file),
            None if self.has_failed(destination) => Err(Fault::new(format!("{destination} did not render")).into()),
            None => {
                let fault = Fault::new(format!("the job writes no {destination}"));
                Err(fault.suggesting(destination, files.iter().map(|file| &file.destination)).into())
            }
        }
    }
}
