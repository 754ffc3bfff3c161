//! Puts a job together from its files: tells the template languages apart, and checks what can be checked unrendered.

use std::sync::{Arc, OnceLock};

use super::computed::{computed_sources, unseen_by_erb, unseen_by_links};
use super::definition::Job;
use super::hooks;
use super::layout::{JobFile, JobFiles, MONIT, MONIT_HANDLEBARS, SCHEMA, is_handlebars, template_path};
use super::schema::Schemas;
use super::spec::Spec;
use super::template::{Body, JobTemplate};
use crate::fault::{Fault, Faults};
use crate::paths::cleaned;
use crate::template::erb;
use crate::template::handlebars::{Environment, PartialLoader};
use crate::yaml::{self, Dialect};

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
            let body = if additions && is_handlebars(&path, &destination) {
                Body::Unsound
            } else if erb::Template::is_plain_text(&source.content) {
                Body::Text
            } else {
                let template = erb::Template::new(source.clone(), source.content.clone());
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
        faults.extend(hooks::check_spec(&spec));
        let schemas = Schemas::new(&spec, files.get(SCHEMA).map(|file| &file.source), &mut faults);
        spec.refusals.extend(schemas.refusal());
        if let Some(JobFile { source, .. }) = files.get(SCHEMA).filter(|_| additions) {
            // JSON is YAML, and its own parser has said whether it is valid.
            let _ = yaml::parse_authored(&source.content, &source.file, Dialect::Psych, &mut spec.warnings);
        }
        let mut job =
            Self { spec, templates, computed, faults: faults.distinct(), partials, schemas, files, release_name: None };
        if additions {
            job.faults.extend(job.check_static_steps());
        }
        job
    }
}
