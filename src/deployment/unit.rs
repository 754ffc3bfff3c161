//! One job on one instance: what is rendered at a time.

use super::assemble::BoundJob;
use super::plan::{Instance, PlannedGroup};
use crate::fault::{Fault, Faults, Rule};
use crate::job::{Inputs, Job, RenderedFile, Renderer};
use crate::yaml::Value;

#[derive(Clone, Copy)]
pub struct Unit<'d> {
    pub(super) group: &'d PlannedGroup<'d>,
    pub(super) group_place: usize,
    pub(super) instance: &'d Instance<'d>,
    pub(super) bound: &'d BoundJob<'d>,
    /// `spec.job`.
    pub(super) listing: &'d Value,
    /// The renderer that it must have: create-env's, or one that keeps the state which its deployment's jobs share.
    pub(super) own_renderer: Option<&'d Renderer>,
}

impl<'d> Unit<'d> {
    pub fn group(&self) -> &'d str {
        self.group.name()
    }

    pub fn index(&self) -> usize {
        self.instance.index
    }

    pub fn job(&self) -> &'d Job {
        &self.bound.released.job
    }

    /// `GROUP/INDEX/JOB`.
    pub fn folder(&self) -> String {
        format!("{}/{}/{}", self.group(), self.index(), self.bound.usage.name)
    }

    pub(super) fn spec(&self) -> Value {
        if self.group.manifest.create_env.is_some() {
            return self.group.create_env_spec(self.instance, &self.bound.usage.name.text);
        }
        let fields = self.group.spec(self.instance, self.listing);
        Value::map(fields.into_iter().chain([("release", self.bound.released.release_field.clone())]))
    }

    /// The files that rendered, and the faults of those that did not.
    pub(super) fn render(&self, renderer: &Renderer) -> (Vec<RenderedFile>, Faults) {
        let BoundJob { properties, resolved, lacks_links, may_lack_links, links_file, .. } = self.bound;
        let inputs = Inputs { properties, links: &resolved.links, spec: &self.spec() };
        let (mut files, faults) = self.own_renderer.unwrap_or(renderer).render_what_it_can(self.job(), &inputs);
        files.extend(self.group.manifest.create_env.is_none().then(|| links_file.clone()));
        // A template that finds an optional link absent can fail in any way.
        let lacks_optional =
            || self.job().spec.consumes.iter().any(|link| link.optional && !resolved.links.contains_key(&link.name));
        let is_echo = |fault: &Fault| match fault.rule {
            Some(Rule::RequiredLink | Rule::MissingLink) => *lacks_links,
            None => *lacks_links && lacks_optional(),
            Some(_) => false,
        };
        let doubt = "the job lacks an optional link, whose provider may be in a release that was not given";
        let noted = |fault: Fault| if *may_lack_links { fault.note(doubt) } else { fault };
        (files, faults.into_iter().filter(|fault| !is_echo(fault)).map(noted).collect())
    }
}
