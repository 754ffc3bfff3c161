//! The two versions of a job: which of their files could differ, and what each makes of an input.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::input::{Input, Part};
use crate::fault::{Fault, Faults, Kind, Result};
use crate::job::{Body, Job, JobTemplate, Renderer, Scope};
use crate::template::Branch;

pub(super) struct Versions<'a> {
    /// The old and the new. So is every pair here.
    pub jobs: [&'a Job; 2],
    /// The files that could differ, in the order that trials have them.
    pub destinations: Vec<String>,
    /// Those whose code has changed, or the default of a property that it reads. Inputs must reach all of these.
    pub changed: BTreeSet<String>,
    /// Whether any property's default, schema or the like has changed.
    is_redefined: bool,
    release_name: &'a str,
    renderer: &'a Renderer,
}

/// What one version made of one file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Made {
    Written(Vec<u8>),
    /// This version has no such file.
    Absent,
    /// The template stopped on purpose, or for want of a property or link.
    Stopped(Fault),
    /// The template ran into an error, as it does on a value of the wrong type.
    Broke(Fault),
    /// A director would refuse the input before it rendered anything.
    Refused(Fault),
}

impl Made {
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Stopped(fault) | Self::Broke(fault) | Self::Refused(fault) => Some(fault),
            Self::Written(_) | Self::Absent => None,
        }
    }
}

/// What both versions made of one input.
#[derive(Clone)]
pub(super) struct Trial {
    pub input: Input,
    pub files: Vec<Arc<[Made; 2]>>,
    /// The properties whose lack stopped either version.
    pub missing: BTreeSet<String>,
}

impl<'a> Versions<'a> {
    pub fn new(old: &'a Job, new: &'a Job, release_name: &'a str, renderer: &'a Renderer) -> Self {
        let jobs = [old, new];
        let definition = |job: &'a Job, name: &str| {
            let property = job.spec.properties.get(name)?;
            Some((&property.default, &property.schema, &property.computed, property.merges, property.required))
        };
        let declared = jobs.iter().flat_map(|job| job.spec.properties.values());
        let redefined: Vec<_> =
            declared.filter(|one| definition(old, &one.name) != definition(new, &one.name)).collect();
        let has_changed = |destination: &String| {
            let [before, after] = jobs.map(|job| job.templates_for(|written| written == destination));
            let reads_redefined = |template: &&JobTemplate| {
                let read = template.properties_read(&new.spec);
                read.iter().any(|name| redefined.iter().any(|property| property.overlaps(name)))
            };
            !before.iter().map(|one| code(one)).eq(after.iter().map(|one| code(one)))
                || after.iter().any(reads_redefined)
        };
        let written = jobs.iter().flat_map(|job| &job.templates).map(|template| template.destination.clone());
        let all: BTreeSet<_> = written.collect();
        let changed: BTreeSet<_> = all.iter().filter(|destination| has_changed(destination)).cloned().collect();
        // ERB may read a property by a name that it works out. And a schema is enforced only in a compiled job.
        let is_enforced_alike = old.is_compiled() == new.is_compiled() || !changed.is_empty();
        let destinations = if redefined.is_empty() && is_enforced_alike { changed.clone() } else { all };
        Self {
            jobs,
            destinations: destinations.into_iter().collect(),
            changed,
            is_redefined: !redefined.is_empty(),
            release_name,
            renderer,
        }
    }

    /// The templates of either version that a file depends on.
    pub fn templates(&self, destination: &str) -> impl Iterator<Item = (&'a Job, &'a JobTemplate)> {
        let of_job =
            |job: &'a Job| job.templates_for(|written| written == destination).into_iter().map(move |one| (job, one));
        self.jobs.map(of_job).into_iter().flatten()
    }

    /// The properties and links that a file's templates name, and the instance.
    pub fn parts_read(&self, destination: &str) -> HashSet<Part> {
        let mut read = HashSet::from([Part::Instance]);
        for (job, template) in self.templates(destination) {
            read.extend(template.links_read().into_iter().map(Part::Link));
            for name in template.properties_read(&job.spec) {
                read.extend(job.spec.overlapping(&name).map(|property| Part::Property(property.name.clone())));
            }
        }
        read
    }

    /// The properties that must be seen to change a template's file. A computed default may read many that do not
    /// matter to it, so those count only if it could have changed.
    pub fn properties_to_prove(&self, job: &Job, template: &JobTemplate) -> Vec<String> {
        match &template.body {
            Body::Handlebars(checked, _) if !self.is_redefined => checked.reads.properties.iter().cloned().collect(),
            _ => template.properties_read(&job.spec),
        }
    }

    /// Whether the schemas of both versions allow this value.
    pub fn allows(&self, name: &str, input: &Input) -> bool {
        let props = input.to_test_inputs().props;
        self.jobs.iter().all(|job| {
            let mut faults = Faults::new();
            job.bind(&props, &mut faults);
            !faults.iter().any(|fault| matches!(&fault.kind, Kind::RefusedProperty(refused) if **refused == *name))
        })
    }

    /// It fails only if no input could be rendered.
    pub fn try_input(&self, input: Input) -> Result<Trial> {
        let (inputs, mut missing) = (input.to_test_inputs(), BTreeSet::new());
        let scope = Scope { only: Some(&self.destinations), shows_values: true };
        let mut render = |job: &Job| {
            let rendering = inputs.render(job, self.release_name, self.renderer, scope).rendering;
            for fault in rendering.faults.iter().chain(rendering.failed.iter().flat_map(|(_, faults)| faults.iter())) {
                match &fault.kind {
                    Kind::NoRuby => return Err(Faults::from(fault.clone())),
                    Kind::MissingProperty(names) => {
                        missing.extend(names.iter().find(|name| job.spec.declares(name)).cloned())
                    }
                    Kind::RefusedProperty(name) => drop(missing.insert(name.to_string())),
                    _ => {}
                }
            }
            let made = |destination: &String| {
                let failure = rendering.failed.iter().find(|(template, _)| template.destination == *destination);
                let file = rendering.files.iter().find(|file| file.destination == *destination);
                match (rendering.faults.iter().find(|fault| fault.is_error()), failure) {
                    (Some(refusal), _) => Made::Refused(refusal.clone()),
                    (None, Some((_, faults))) => match faults[0].kind {
                        Kind::Raised | Kind::MissingProperty(_) | Kind::MissingLink(_) => {
                            Made::Stopped(faults[0].clone())
                        }
                        _ => Made::Broke(faults[0].clone()),
                    },
                    (None, None) => file.map_or(Made::Absent, |file| Made::Written(file.content.clone())),
                }
            };
            Ok(self.destinations.iter().map(made).collect::<Vec<_>>())
        };
        let (old, new) = (render(self.jobs[0])?, render(self.jobs[1])?);
        let files = old.into_iter().zip(new).map(|pair| Arc::new(pair.into())).collect();
        Ok(Trial { input, files, missing })
    }

    pub fn branches(&self, job: &Job, input: &Input, destination: &str) -> Result<Vec<Branch>> {
        let bound = input.to_test_inputs().bind(job, self.release_name, &mut Faults::new());
        self.renderer.branches(job, &bound.inputs(), destination)
    }

    /// Every property and link of either version, and the instance.
    pub fn parts(&self) -> Vec<Part> {
        let specs = self.jobs.map(|job| &job.spec);
        let links = specs.iter().flat_map(|spec| &spec.consumes).map(|link| Part::Link(link.name.clone()));
        let properties = specs.iter().flat_map(|spec| spec.properties.keys()).map(|name| Part::Property(name.clone()));
        links.chain(properties).chain([Part::Instance]).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

/// What a director runs. Compiled Handlebars includes its partials and computed defaults.
fn code(template: &JobTemplate) -> &[u8] {
    template.erb().map_or(&template.source.content, |erb| &erb.code)
}
