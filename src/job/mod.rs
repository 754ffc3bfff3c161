//! A job: its spec, its templates, the bundle that they compile to, and rendering it as a director would.

mod assemble;
mod bind;
mod bundle;
mod computed;
mod create_env;
mod definition;
mod eject;
mod folder;
mod hooks;
mod instance;
mod layout;
mod links;
mod manifest;
mod properties;
mod render;
pub mod scaffold;
mod schema;
mod spec;
mod template;

pub use bind::find as find_supplied;
pub use bundle::{Bundle, BundleFile, BundleFiles};
pub use definition::Job;
pub use eject::plain_folder;
pub use folder::{names, partial_names};
pub use hooks::{STEPS_FILE, hooks_package};
pub use instance::{made_up_instance, override_instance};
pub use links::{links_from, manual_link};
pub use properties::{Origin, Properties};
pub use render::{Inputs, RenderedFile, Renderer, Rendering, Scope, write_files};
pub use schema::{SHORT_NAMES, describe_schema};
pub use spec::{GUARD, Named, PROPERTY_KEYS, Property, SPEC_KEYS, Spec, ancestors, is_valid_name};
pub use template::{Body, JobTemplate};
