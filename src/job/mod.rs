//! A job: its spec, its templates, the bundle that they compile to, and rendering it as a director would.

mod bind;
mod bundle;
mod folder;
mod hooks;
mod instance;
mod links;
mod manifest;
mod property;
mod render;
pub mod scaffold;
mod schema;
mod spec;
mod templates;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use bind::{Origin, Properties};
pub use bundle::{Bundle, BundleFile, BundleFiles};
pub use folder::{names, partial_names};
pub use hooks::{HOOKS, hooks_package};
pub use instance::{made_up_instance, override_instance};
pub use links::{links_from, manual_link};
pub use property::{PROPERTY_KEYS, Property};
pub use render::{Inputs, RenderedFile, Renderer, Rendering, write_files};
pub use schema::{SHORT_NAMES, describe_schema};
pub use spec::{Consumed, Named, Provided, SPEC_KEYS, Spec, TemplateEntry, is_valid_name};
pub use templates::{Body, JobTemplate};

use crate::fault::Faults;
use crate::template::Source;
use crate::template::handlebars::ComputedSet;

/// The package that a spec lists to show that only boshpack can build it. Stock bosh stops at the unknown name.
pub const GUARD: &str = "boshpack";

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
    schemas: schema::Schemas,
    files: folder::JobFiles,
    /// For a job that came from a bundle, the release whose hooks package its launchers run.
    release_name: Option<String>,
}

impl Job {
    /// Whether the bundle is compiled, rather than packed byte for byte as bosh packs it.
    pub fn is_compiled(&self) -> bool {
        self.spec.is_guarded || self.first_addition().is_some()
    }

    /// Whether rendering it needs Ruby.
    pub fn has_erb(&self) -> bool {
        self.templates.iter().any(|template| matches!(template.body, Body::Erb(_)))
    }
}
