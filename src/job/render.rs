//! The one path by which a job is rendered, for `job render`, `job test` and `deployment render` alike.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use super::{Body, Job, JobTemplate, Properties, hooks, is_valid_name};
use crate::fault::{Fault, Faults, OrCannot, Result};
use crate::files;
use crate::template::erb::Ruby;
use crate::template::{Context, Links};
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
        Context { properties: &self.properties.values, spec: self.spec, links: self.links }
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

/// Writes files below `folder` with the agent's modes, which keep their secrets from other users.
pub fn write_files(folder: &Path, rendered: &[RenderedFile]) -> Result<()> {
    rendered.iter().try_for_each(|file| {
        let path = folder.join(&file.destination);
        let parent = path.parent().unwrap_or(folder);
        DirBuilder::new().recursive(true).mode(0o750).create(parent).or_cannot("create", parent)?;
        files::write(&path, &file.content, file.mode)
    })
}

/// Renders any number of jobs, from any thread, with at most one Ruby process.
pub struct Renderer {
    pub ruby: Ruby,
    as_director: bool,
}

impl Renderer {
    /// With `as_director`, Handlebars templates are compiled and run on Ruby, as a director runs them.
    pub fn new(as_director: bool) -> Self {
        Self { ruby: Ruby::default(), as_director }
    }

    pub fn needs_ruby(&self, job: &Job) -> bool {
        job.templates.iter().any(|template| self.runs_on_ruby(template))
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
        let mut faults: Faults = job.faults.iter().chain(job.spec.refusals.iter()).cloned().collect();
        let unresolved =
            job.spec.consumes.iter().filter(|link| !link.optional && !inputs.links.contains_key(&link.name));
        faults.extend(unresolved.map(|link| {
            let fault =
                Fault::new(format!("the required link '{}' of type '{}' is not provided", link.name, link.link_type));
            job.spec
                .fault(fault.rule("required-link").help("describe it in a file, and pass that with --links"), &link.at)
        }));

        let on_ruby: Vec<_> =
            job.templates.iter().filter(|t| self.runs_on_ruby(t)).filter_map(JobTemplate::erb).collect();
        let from_ruby = if on_ruby.is_empty() {
            Vec::new()
        } else {
            self.ruby.render(&on_ruby, inputs.context(), &job.spec.source)
        };
        let mut from_ruby = from_ruby.into_iter();
        // Of two templates with one destination, the later is the one that reaches the VM.
        let mut files = indexmap::IndexMap::new();
        for template in &job.templates {
            let content = match &template.body {
                _ if self.runs_on_ruby(template) => from_ruby.next().and_then(|content| faults.keep(content)),
                Body::Handlebars(checked, _) => faults.keep(checked.render(inputs.context())).map(String::into_bytes),
                Body::Text => Some(template.source.content.to_vec()),
                Body::Erb(_) | Body::Unsound => None,
            };
            files.extend(
                content.map(|content| (&template.destination, RenderedFile::new(&template.destination, content))),
            );
        }
        let mut files: Vec<_> = files.into_values().collect();
        if job.is_compiled() && job.templates.first().is_none_or(|first| first.destination != "monit") {
            files.insert(0, RenderedFile::new("monit", Vec::new()));
        }
        files.extend(faults.keep(launchers(job, inputs.spec)).into_iter().flatten());
        (files, faults.distinct())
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
