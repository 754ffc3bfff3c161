//! Puts a job together from its files: tells the template languages apart, and checks what can be checked unrendered.

use std::sync::{Arc, OnceLock};

use super::folder::{JobFile, JobFiles, MONIT, MONIT_HANDLEBARS, SCHEMA, template_path};
use super::schema::Schemas;
use super::{Job, Spec};
use crate::fault::{Fault, Faults, Position};
use crate::paths::cleaned;
use crate::template::erb::{self, Mention, MentionKind};
use crate::template::handlebars::{self, ComputedSource, Environment, PartialLoader};
use crate::template::{Source, unseen_property};
use crate::yaml::{self, Dialect};

#[derive(Debug)]
pub struct JobTemplate {
    /// Within the job's folder, such as `templates/ctl.erb`.
    pub path: String,
    pub destination: String,
    pub source: Source,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    /// It has no tags, so it is its own output.
    Text,
    Erb(Arc<erb::Template>),
    /// With its compiled form, once that has been needed.
    Handlebars(Box<handlebars::Template>, OnceLock<Arc<erb::Template>>),
    /// Handlebars with faults, which are among the job's.
    Unsound,
}

impl JobTemplate {
    pub fn is_handlebars(&self) -> bool {
        matches!(self.body, Body::Handlebars(..) | Body::Unsound)
    }

    /// The properties that it reads by name, and the parents of those that it reads whole.
    pub fn properties_read(&self, spec: &Spec) -> Vec<String> {
        match &self.body {
            Body::Erb(template) => {
                template.mentions().iter().filter_map(|mention| spec.read_by(mention)).map(str::to_owned).collect()
            }
            Body::Handlebars(template, _) => template.properties_needed().map(str::to_owned).collect(),
            Body::Text | Body::Unsound => Vec::new(),
        }
    }

    /// The ERB that a director runs, unless it is plain text.
    pub fn erb(&self) -> Option<&Arc<erb::Template>> {
        match &self.body {
            Body::Erb(template) => Some(template),
            Body::Handlebars(template, compiled) => Some(compiled.get_or_init(|| {
                Arc::new(erb::Template { source: self.source.clone(), code: template.to_erb().into_bytes().into() })
            })),
            Body::Text | Body::Unsound => None,
        }
    }
}

impl Job {
    pub(super) fn assemble(mut spec: Spec, files: JobFiles, additions: bool, load_partial: PartialLoader) -> Self {
        let mut faults = Faults::new();
        let monit = if additions && files.contains_key(MONIT_HANDLEBARS) { MONIT_HANDLEBARS } else { MONIT };
        if monit != MONIT && files.contains_key(MONIT) {
            let fault = Fault::new("the job has both monit and monit.hbs").at(&files[monit].source.file);
            faults.push(fault.help("remove one of them"));
        }
        let listed =
            spec.templates.iter().map(|entry| (template_path(&entry.source), cleaned(&entry.destination), Some(entry)));
        let has_computed = !spec.computed_names().is_empty();
        let mut templates = Vec::new();
        for (path, destination, entry) in [(monit.to_owned(), MONIT.to_owned(), None)].into_iter().chain(listed) {
            let Some(source) = files.get(&path).map(|file| file.source.clone()) else {
                faults.extend(entry.map(|entry| spec.fault(Fault::new(format!("there is no file {path}")), &entry.at)));
                continue;
            };
            let body = if additions && path.ends_with(".hbs") && !destination.ends_with(".hbs") {
                Body::Unsound
            } else if erb::Template::is_plain_text(&source.content) {
                Body::Text
            } else {
                let template = erb::Template { source: source.clone(), code: source.content.clone() };
                if has_computed {
                    faults.extend(unseen_by_erb(&spec, &template));
                }
                Body::Erb(Arc::new(template))
            };
            templates.push(JobTemplate { path, destination, source, body });
        }

        // Handlebars counts as unsound until it has been checked.
        let sources: Vec<_> =
            templates.iter().filter(|template| template.is_handlebars()).map(|template| &template.source).collect();
        let checked =
            Environment::new(&spec, load_partial).check(&spec.source, &computed_sources(&spec, &mut faults), &sources);
        let (computed, partials) = (checked.computed, checked.partials);
        faults.extend(checked.computed_faults);
        for (template, outcome) in
            templates.iter_mut().filter(|template| template.is_handlebars()).zip(checked.templates)
        {
            if let Some(sound) = faults.keep(outcome) {
                template.body = Body::Handlebars(Box::new(sound), OnceLock::new());
            }
        }

        faults.extend(unseen_by_links(&spec));
        faults.extend(super::hooks::check(&spec));
        let schemas = Schemas::new(&spec, files.get(SCHEMA).map(|file| &file.source), &mut faults);
        spec.refusals.extend(schemas.refusal());
        if let Some(JobFile { source, .. }) = files.get(SCHEMA).filter(|_| additions) {
            // JSON is YAML, and its own parser has said whether it is valid.
            let _ = yaml::parse_authored(&source.content, &source.file, Dialect::Psych, &mut spec.warnings);
        }
        Self { spec, templates, computed, faults: faults.distinct(), partials, schemas, files, release_name: None }
    }

    /// The first thing in the job that stock bosh would get wrong, and where it is.
    pub(super) fn first_addition(&self) -> Option<(&'static str, &Position)> {
        let in_templates = self.templates.iter().filter(|t| t.is_handlebars()).map(|t| ("Handlebars", &t.source.file));
        let in_properties = self.spec.properties.values().filter_map(|property| {
            let keys = [
                ("'schema'", property.schema.is_some()),
                ("'computed'", property.computed.is_some()),
                ("'merge'", property.merges),
            ];
            keys.into_iter().find(|(_, is_used)| *is_used).map(|(key, _)| (key, &property.at))
        });
        in_templates.chain(in_properties).chain(self.spec.hooks.iter().map(|hook| ("'hooks'", &hook.at))).next()
    }
}

fn computed_sources<'a>(spec: &'a Spec, faults: &mut Faults) -> Vec<ComputedSource<'a>> {
    let worked_out = spec.properties.values().filter(|property| property.is_worked_out());
    let sources = worked_out.map(|property| {
        let name = &property.name;
        let overlapped = spec.overlapping(name).find(|other| other.name != *name);
        let conflict = match overlapped {
            Some(other) => Some(format!("overlaps property '{}'", other.name)),
            None if property.computed.is_some() && !property.default.is_null() => {
                Some("also has a 'default'".to_owned())
            }
            None => (property.computed.is_some() && property.required).then(|| "is also 'required'".to_owned()),
        };
        faults.extend(
            conflict.map(|why| spec.fault(Fault::new(format!("computed property '{name}' {why}")), &property.at)),
        );
        let (template, default) = (property.computed.as_ref(), &property.default);
        ComputedSource { name, template, default, merges: property.merges, definition: &property.definition }
    });
    sources.collect()
}

fn unseen_by_links(spec: &Spec) -> Faults {
    let exported = spec.provides.iter().flat_map(|link| link.properties.iter().map(move |exported| (link, exported)));
    let faults = exported.flat_map(|(link, exported)| {
        let worked_out = spec.overlapping(&exported.name).filter(|property| property.is_worked_out());
        worked_out
            .map(|property| spec.fault(unseen_property(&property.name, &format!("link '{}'", link.name)), &exported.at))
    });
    faults.collect()
}

/// A name that is worked out while rendering cannot be known here. The Ruby worker stops that read instead.
fn unseen_by_erb(spec: &Spec, template: &erb::Template) -> Faults {
    let mut faults = Faults::new();
    for mention in template.mentions() {
        let read = spec.read_by(&mention).into_iter().flat_map(|name| spec.overlapping(name));
        for property in read.filter(|property| property.is_worked_out()) {
            let fault = unseen_property(&property.name, "an ERB template");
            faults.push(template.source.locate_at_line(fault, mention.line));
        }
    }
    faults
}

impl Spec {
    /// The name of the property, or of the parent of several, that a mention surely reads if its code runs.
    pub fn read_by<'a>(&self, mention: &'a Mention) -> Option<&'a str> {
        let name = match mention.kind {
            MentionKind::NeedsProperty | MentionKind::TriesProperty => &mention.name,
            MentionKind::PropertyPath => self.declared_start(&mention.name),
            _ => return None,
        };
        Some(name).filter(|name| !name.is_empty())
    }
}
