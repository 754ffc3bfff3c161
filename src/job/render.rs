//! The one path by which a job is rendered, for `job render`, `job test` and `deployment render` alike.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use indexmap::IndexMap;

use super::definition::Job;
use super::hooks;
use super::properties::Properties;
use super::spec::is_valid_name;
use super::template::{Body, JobTemplate};
use crate::fault::{Fault, Faults, Kind, OrCannot, Result, Rule};
use crate::files;
use crate::template::erb::{self, JobSpec, Ruby};
use crate::template::{Branch, Context, Links};
use crate::yaml::Value;

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub properties: &'a Properties,
    pub links: &'a Links,
    /// A map of [`crate::template::SPEC_FIELDS`].
    pub spec: &'a Value,
}

impl<'a> Inputs<'a> {
    pub fn context(self) -> Context<'a> {
        Context { properties: &self.properties.values, spec: self.spec, links: self.links, shows_values: false }
    }
}

/// How much of a job to render, and how to word its errors.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// The destinations to render, unless all are wanted.
    pub only: Option<&'a [String]>,
    /// See [`Context::shows_values`].
    pub shows_values: bool,
}

impl Scope<'_> {
    fn includes(&self, destination: &str) -> bool {
        self.only.is_none_or(|only| only.iter().any(|wanted| wanted == destination))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RenderedFile {
    /// Within the job's folder on the VM.
    pub destination: String,
    pub content: Vec<u8>,
    pub mode: u32,
}

impl RenderedFile {
    /// The agent sets modes by place, whatever the source had.
    fn new(destination: &str, content: Vec<u8>) -> Self {
        Self {
            destination: destination.to_owned(),
            content,
            mode: if destination.starts_with("bin/") { 0o750 } else { 0o640 },
        }
    }
}

/// What came of rendering a job.
pub struct Rendering<'a> {
    pub files: Vec<RenderedFile>,
    /// Those of the job as a whole.
    pub faults: Faults,
    /// The templates that did not render. A director stops each at its first fault.
    pub failed: Vec<(&'a JobTemplate, Faults)>,
}

/// Writes files below `folder` with the agent's modes, which keep their secrets from other users.
pub fn write_files(folder: &Path, rendered: &[RenderedFile]) -> Result<()> {
    rendered.iter().try_for_each(|file| {
        let path = folder.join(&file.destination);
        let parent = path.parent().unwrap_or(folder);
        DirBuilder::new().recursive(true).mode(0o750).create(parent).or_cannot("create", parent)?;
        files::write(&path, &file.content, file.mode)
    })
}

/// Renders any number of jobs, from any thread.
pub struct Renderer {
    pub ruby: Ruby,
    as_director: bool,
    /// Whether a job that lacks a required link is refused. create-env has no links, and renders all the same.
    needs_links: bool,
}

impl Renderer {
    /// With `as_director`, Handlebars templates are compiled and run on Ruby, as a director runs them.
    pub fn new(as_director: bool) -> Self {
        Self { ruby: Ruby::default(), as_director, needs_links: true }
    }

    /// One that renders as `bosh create-env` does.
    pub fn for_create_env(&self) -> Self {
        Self { ruby: Ruby::for_create_env(), needs_links: false, ..*self }
    }

    /// One that renders as [`Ruby::sharing_state`] does, if any of these jobs may see what another has left behind.
    pub fn for_shared_state(&self, jobs: &[&Job]) -> Option<Self> {
        let templates: Vec<_> = jobs.iter().map(|job| job.erb_templates().collect()).collect();
        erb::share_state(&templates).then(|| Self { ruby: self.ruby.sharing_state(), ..*self })
    }

    /// How many of the job's templates go to Ruby.
    pub fn ruby_work(&self, job: &Job) -> usize {
        job.templates.iter().filter(|template| self.runs_on_ruby(template)).count()
    }

    pub fn needs_ruby(&self, job: &Job) -> bool {
        self.ruby_work(job) > 0
    }

    fn runs_on_ruby(&self, template: &JobTemplate) -> bool {
        matches!(template.body, Body::Erb(_)) || (self.as_director && matches!(template.body, Body::Handlebars(..)))
    }

    /// Every file of the job, `monit` first, or every fault.
    pub fn render(&self, job: &Job, inputs: &Inputs) -> Result<Vec<RenderedFile>> {
        let (files, faults) = self.render_what_it_can(job, inputs);
        faults.or(files)
    }

    /// The files that rendered, and the faults of those that did not.
    pub fn render_what_it_can(&self, job: &Job, inputs: &Inputs) -> (Vec<RenderedFile>, Faults) {
        let Rendering { files, mut faults, failed } = self.render_each(job, inputs);
        faults.extend(failed.into_iter().flat_map(|(_, faults)| faults));
        (files, faults.distinct())
    }

    pub fn render_each<'a>(&self, job: &'a Job, inputs: &Inputs) -> Rendering<'a> {
        self.render_within(job, inputs, Scope::default())
    }

    pub fn render_within<'a>(&self, job: &'a Job, inputs: &Inputs, scope: Scope) -> Rendering<'a> {
        let mut faults: Faults = job.faults.iter().chain(job.spec.refusals.iter()).cloned().collect();
        let required = job.spec.consumes.iter().filter(|link| self.needs_links && !link.optional);
        for link in required.filter(|link| !inputs.links.contains_key(&link.name)) {
            let message = format!("the required link '{}' of type '{}' is not provided", link.name, link.link_type);
            faults.push(
                job.spec.fault(Fault::new(message).kind(Kind::UnresolvedLink).rule(Rule::RequiredLink), &link.at),
            );
        }

        let context = Context { shows_values: scope.shows_values, ..inputs.context() };
        let templates = job.templates_for(|destination| scope.includes(destination));
        let mut from_ruby = self.render_on_ruby(job, &templates, context).into_iter();
        // Of two templates with one destination, the later is the one that reaches the VM.
        let (mut files, mut failed) = (IndexMap::new(), Vec::new());
        for template in templates {
            let content = match &template.body {
                _ if self.runs_on_ruby(template) => from_ruby.next(),
                Body::Handlebars(checked, _) => Some(checked.render(context).map(String::into_bytes)),
                Body::Text => Some(Ok(template.source.content.to_vec())),
                Body::Erb(_) | Body::Unsound => None,
            };
            match content {
                Some(Ok(content)) => {
                    files.insert(&template.destination, RenderedFile::new(&template.destination, content));
                }
                Some(Err(faults)) => failed.push((template, faults)),
                None => {}
            }
        }
        let mut files: Vec<_> = files.into_values().collect();
        if job.is_compiled() && job.templates.first().is_none_or(|first| first.destination != "monit") {
            files.insert(0, RenderedFile::new("monit", Vec::new()));
        }
        files.extend(faults.keep(launchers(job, inputs.spec)).into_iter().flatten());
        files.retain(|file| scope.includes(&file.destination));
        failed.retain(|(template, _)| scope.includes(&template.destination));
        Rendering { files, faults, failed }
    }

    /// Every branch of the template that writes `destination`, and whether rendering takes it.
    pub fn branches(&self, job: &Job, inputs: &Inputs, destination: &str) -> Result<Vec<Branch>> {
        let mut earlier = job.templates_for(|written| written == destination);
        let context = Context { shows_values: true, ..inputs.context() };
        match earlier.pop().map(|template| &template.body) {
            Some(Body::Handlebars(template, _)) => Ok(template.branches(context)),
            Some(Body::Erb(template)) => {
                let earlier: Vec<_> = earlier.into_iter().filter_map(JobTemplate::erb).collect();
                let spec = JobSpec { source: &job.spec.source, computed: &job.spec.computed_names() };
                self.ruby.branches(&earlier, template, context, spec)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn render_on_ruby(&self, job: &Job, templates: &[&JobTemplate], context: Context) -> Vec<Result<Vec<u8>>> {
        let templates = templates.iter().copied().filter(|template| self.runs_on_ruby(template));
        let templates: Vec<_> = templates.filter_map(JobTemplate::erb).collect();
        if templates.is_empty() {
            return Vec::new();
        }
        let spec = JobSpec { source: &job.spec.source, computed: &job.spec.computed_names() };
        self.ruby.render(&templates, context, spec)
    }
}

fn launchers(job: &Job, spec: &Value) -> Result<Vec<RenderedFile>> {
    let release_name = job.release_name.as_deref().or(spec.lookup("release.name").and_then(Value::as_str));
    match release_name.filter(|name| is_valid_name(name)) {
        Some(name) => {
            let launchers = hooks::launchers(&job.spec, name).into_iter();
            Ok(launchers.map(|(destination, script)| RenderedFile::new(&destination, script.into_bytes())).collect())
        }
        None if job.spec.hooks.is_empty() => Ok(Vec::new()),
        None => Err(hooks::no_release_name().into()),
    }
}
