//! Renders with a test's inputs, and says which of its expectations do not hold.

use super::assertion::{self, Assertion};
use super::expect::{Check, Expectation};
use super::snapshot::Snapshots;
use super::suite::{Test, TestInputs};
use crate::fault::{Fault, Faults, Kind, Result, Rule};
use crate::job::{self, Inputs, Job, JobTemplate, Origin, Properties, RenderedFile, Renderer, Rendering, Scope};
use crate::paths;
use crate::template::{Links, MASK};
use crate::yaml::Value;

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
    /// Renders the whole job.
    pub(in crate::check) fn render<'a>(&self, job: &'a Job, release_name: &str, renderer: &Renderer) -> Outcome<'a> {
        self.inputs.render(job, release_name, renderer, Scope::default())
    }

    /// Renders only the files that the test is about.
    pub(super) fn run<'a>(&self, job: &'a Job, release_name: &str, renderer: &Renderer) -> Outcome<'a> {
        let checks = || self.expectations.iter().map(|expectation| &expectation.check);
        let errors =
            || checks().filter_map(|check| if let Check::Error { text, .. } = check { Some(text) } else { None });
        // An error is matched as it was written: with its values, or masked as other commands print it.
        let shows_values = errors().next().is_some() && !errors().any(|text| text.contains(MASK));
        let render = |only| self.inputs.render(job, release_name, renderer, Scope { only, shows_values });

        let Some(files) = self.files() else { return render(None) };
        let mut outcome = render(Some(&files));
        // An error that does not name its file may be any template's.
        let is_elsewhere = |check: &Check| {
            matches!(check, Check::Error { file: None, .. }) && !outcome.faults().any(|found| meets(found, check))
        };
        if checks().any(is_elsewhere) {
            return render(None);
        }
        // What only other files need may be left out.
        let is_needless = |fault: &Fault| {
            matches!(fault.rule, Some(Rule::RequiredLink | Rule::RequiredProperty))
                && !checks().any(|check| meets((fault, None), check))
        };
        if outcome.rendering.failed.is_empty() {
            outcome.rendering.faults =
                outcome.rendering.faults.into_iter().filter(|fault| !is_needless(fault)).collect();
        }
        outcome
    }

    /// The destinations that its expectations are about, unless one is about the whole job.
    fn files(&self) -> Option<Vec<String>> {
        let files = self.expectations.iter().map(|expectation| match &expectation.check {
            Check::Content { file, .. } | Check::Snapshot(Some(file)) | Check::Error { file: Some(file), .. } => {
                Some(file.as_str())
            }
            Check::Error { file: None, .. } | Check::Warning(_) => self.inputs.file(),
            Check::Snapshot(None) => None,
        });
        files.map(|file| Some(paths::cleaned(file?).to_string())).collect()
    }
}

/// A test's inputs as a job gets them.
pub(super) struct Bound {
    properties: Properties,
    links: Links,
    instance: Value,
}

impl Bound {
    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { properties: &self.properties, links: &self.links, spec: &self.instance }
    }
}

impl TestInputs {
    pub(super) fn bind(&self, job: &Job, release_name: &str, faults: &mut Faults) -> Bound {
        let properties = job.bind(&self.props, faults);
        let links = job::links_from(&self.links, job, faults);
        let instance = job::made_up_instance(job, release_name, TEST_VERSION);
        Bound { properties, links, instance: job::override_instance(&instance, &self.instance, faults) }
    }

    pub(super) fn render<'a>(
        &self,
        job: &'a Job,
        release_name: &str,
        renderer: &Renderer,
        scope: Scope,
    ) -> Outcome<'a> {
        let mut faults = Faults::new();
        let bound = self.bind(job, release_name, &mut faults);
        let mut rendering = renderer.render_within(job, &bound.inputs(), scope);
        faults.extend(rendering.faults.map(|fault| match fault.kind {
            Kind::UnresolvedLink => fault.help("describe it under the test's 'links'"),
            _ => fault,
        }));
        rendering.faults = faults;
        let supplied =
            bound.properties.origins.iter().enumerate().filter(|(_, origin)| matches!(origin, Origin::Supplied(_)));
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
            Check::Content { file, subject, assertion: Assertion::Exists(false) } if subject.is_whole_file() => {
                if self.file(file).is_ok() || self.has_failed(file) {
                    return Err(Fault::new(format!("the job writes {file}")).into());
                }
                Ok(())
            }
            Check::Content { file, subject, assertion } => assertion::check(self.file(file)?, subject, assertion),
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
                Err(fault
                    .suggesting(destination, self.job.templates.iter().map(|template| &template.destination))
                    .into())
            }
        }
    }
}
