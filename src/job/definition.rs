//! A job as a whole: its spec, and its templates once they are read.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::layout::{JobFiles, SOURCES};
use super::schema::Schemas;
use super::spec::Spec;
use super::template::{Body, JobTemplate};
use crate::fault::{Faults, Position};
use crate::template::handlebars::ComputedSet;
use crate::template::{Source, erb};

/// A job whose templates have been read and, where they are Handlebars, checked.
#[derive(Debug)]
pub struct Job {
    pub spec: Spec,
    /// `monit` first, then the spec's templates in order, which is how a director renders them.
    pub templates: Vec<JobTemplate>,
    pub computed: Arc<ComputedSet>,
    /// What stops both building and rendering. Keeping these lets one run also find the faults of other templates.
    pub faults: Faults,
    /// By name, those that the templates include.
    pub partials: BTreeMap<String, Source>,
    pub(super) schemas: Schemas,
    pub(super) files: JobFiles,
    /// For a job that came from a bundle, the release whose hooks package its launchers run.
    pub(super) release_name: Option<String>,
}

impl Job {
    /// Whether the bundle is compiled, rather than packed byte for byte as bosh packs it.
    pub fn is_compiled(&self) -> bool {
        self.spec.is_guarded || self.first_addition().is_some()
    }

    /// Whether rendering it needs Ruby.
    pub fn has_erb(&self) -> bool {
        self.erb_templates().next().is_some()
    }

    /// In order, the templates that write the wanted destinations, and earlier ones whose Ruby those may depend on.
    pub fn templates_for(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&JobTemplate> {
        let mut needed: Vec<&JobTemplate> = Vec::new();
        for template in self.templates.iter().rev() {
            let affects = |later: &&JobTemplate| match (&template.body, &later.body) {
                (Body::Erb(earlier), Body::Erb(later)) => earlier.may_affect(later),
                _ => false,
            };
            if is_wanted(&template.destination) || needed.iter().any(affects) {
                needed.push(template);
            }
        }
        needed.reverse();
        needed
    }

    /// Those that were written in ERB.
    pub(super) fn erb_templates(&self) -> impl Iterator<Item = &erb::Template> {
        self.templates.iter().filter_map(|template| match &template.body {
            Body::Erb(erb) => Some(&**erb),
            _ => None,
        })
    }

    /// Whether it is read from a compiled bundle's ERB and schema, in place of its sources.
    pub(super) fn was_compiled(&self) -> bool {
        self.files.contains_key(&format!("{SOURCES}spec"))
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
