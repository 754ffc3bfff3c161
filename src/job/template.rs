//! One of a job's templates, in whichever language.

use std::sync::{Arc, OnceLock};

use super::spec::Spec;
use crate::template::{Source, erb, handlebars};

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

    /// The links that it reads by name.
    pub fn links_read(&self) -> Vec<String> {
        match &self.body {
            Body::Erb(template) => {
                let is_link = |kind| matches!(kind, erb::MentionKind::NeedsLink | erb::MentionKind::TriesLink);
                template.mentions().into_iter().filter(|mention| is_link(mention.kind)).map(|link| link.name).collect()
            }
            Body::Handlebars(template, _) => template.reads.links.iter().cloned().collect(),
            Body::Text | Body::Unsound => Vec::new(),
        }
    }

    /// Whether it has no tags, so that its output is known without rendering.
    pub fn is_static(&self) -> bool {
        match self.body {
            Body::Text => true,
            Body::Handlebars(..) => !self.source.content.windows(2).any(|pair| pair == b"{{"),
            Body::Erb(_) | Body::Unsound => false,
        }
    }

    /// The ERB that a director runs, unless it is plain text.
    pub fn erb(&self) -> Option<&Arc<erb::Template>> {
        match &self.body {
            Body::Erb(template) => Some(template),
            Body::Handlebars(template, compiled) => Some(compiled.get_or_init(|| {
                Arc::new(erb::Template::new(self.source.clone(), template.to_erb().into_bytes().into()))
            })),
            Body::Text | Body::Unsound => None,
        }
    }
}
