//! Renders a job in other ways, to tell a fault that every deployment has from one in a branch that some leave alone.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::rendering::Subject;
use super::stand_ins;
use crate::check::output;
use crate::fault::{Fault, Kind};
use crate::job::{Inputs, Job, Properties, Renderer, Rendering};
use crate::template::handlebars::Declarations;
use crate::yaml::Value;

pub(super) struct Alternatives<'a> {
    subject: Subject<'a>,
    renderer: &'a Renderer,
    inputs: Inputs<'a>,
    /// Few jobs have a fault to ask about.
    renderings: OnceCell<Vec<Rendering<'a>>>,
}

impl<'a> Alternatives<'a> {
    /// `inputs` have stand-ins for the required properties.
    pub fn to(inputs: Inputs<'a>, subject: Subject<'a>, renderer: &'a Renderer) -> Self {
        Self { subject, renderer, inputs, renderings: OnceCell::new() }
    }

    fn renderings(&self) -> &[Rendering<'a>] {
        self.renderings.get_or_init(|| {
            let (Subject { job, jobs, .. }, usual) = (self.subject, self.inputs.properties);
            let links = stand_ins::all_links(job, jobs);
            let render =
                |properties| self.renderer.render_each(job, &Inputs { properties, links: &links, ..self.inputs });
            [usual, &all_given(job, usual), &switched_off(job, usual)].map(render).into()
        })
    }

    /// Of the faults that rendering `met`, the kinds of those that are about an undeclared name, and whose template
    /// fails in every way. One that stops for another reason may not have come as far.
    pub fn unavoidable(&self, met: &[Fault]) -> HashSet<Kind> {
        let always_fails = |suspect: &&Fault| {
            let file = suspect.position.as_ref().map(|at| &at.file);
            self.renderings().iter().all(|rendering| {
                let mut faults = rendering.failed.iter().flat_map(|(_, faults)| faults.iter());
                faults.any(|fault| fault.position.as_ref().map(|at| &at.file) == file)
            })
        };
        let suspects = met.iter().filter(|fault| is_undeclared(self.subject.job, &fault.kind));
        suspects.filter(always_fails).map(|fault| fault.kind.clone()).collect()
    }

    /// Whether the data file at `destination` is written with no error in some way.
    pub fn can_be_sound(&self, destination: &str) -> bool {
        let files = self.renderings().iter().flat_map(|rendering| &rendering.files);
        let mut versions =
            files.filter(|file| file.destination == destination && !file.content.trim_ascii().is_empty());
        versions.any(|file| !output::check_data(self.subject.job, file).has_errors())
    }
}

fn is_undeclared(job: &Job, kind: &Kind) -> bool {
    match kind {
        Kind::MissingProperty(names) => names.iter().all(|name| !job.spec.declares(name)),
        Kind::MissingLink(name) => job.spec.check_link(name).is_err(),
        _ => false,
    }
}

/// With a stand-in for every optional property too.
fn all_given(job: &Job, properties: &Properties) -> Properties {
    let mut given = properties.clone();
    for property in job.spec.properties.values().filter(|property| properties.values.lookup(&property.name).is_none()) {
        // A name that lies within a scalar stays unset.
        let _ = given.values.store(&property.name, stand_ins::value_for(property));
    }
    given
}

/// With `false` for every stand-in, since any of them may be a switch.
fn switched_off(job: &Job, properties: &Properties) -> Properties {
    let mut off = properties.clone();
    for property in job.spec.properties.values().filter(|property| property.default.is_null()) {
        if properties.values.lookup(&property.name).is_some() {
            let _ = off.values.store(&property.name, Value::Bool(false));
        }
    }
    off
}
