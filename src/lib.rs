//! Builds BOSH releases, and renders and checks their jobs and deployments with no director.
//!
//! The `boshpack` command is the product. This library exists for its tests and benchmarks and makes no promise of
//! stability. ARCHITECTURE.md describes the modules.
#![cfg(feature = "tool")]

mod archive;
mod check;
mod cli;
mod deployment;
mod director;
mod fault;
mod files;
mod interpolate;
mod interrupt;
mod job;
mod local;
mod paths;
mod release;
// The hooks program shares these files, and reads fields that the tool only has to parse.
#[allow(dead_code)]
mod steps;
mod suggest;
mod template;
mod yaml;

pub use cli::main;

/// What tests and benchmarks call directly. All else is private, so that the compiler finds dead code.
#[doc(hidden)]
pub mod internals {
    pub use crate::archive::{Budget, Compression, EntryNames, TarWriter, read as read_archive};
    pub use crate::fault::{Fault, Faults, Position, Rule};
    pub use crate::interpolate::{Declared, Operations, Variables, emit};
    pub use crate::job::{
        Inputs, Job, PROPERTY_KEYS, Renderer, SHORT_NAMES, SPEC_KEYS, links_from, made_up_instance, names as job_names,
    };
    pub use crate::release::{Glob, HOOKS_BINARY, Invocation, Silent, Version, blob};
    pub use crate::steps::hook::Hook;
    pub use crate::template::handlebars::{helper_names, json as json_helper, yaml as yaml_helper};

    pub mod yaml {
        pub use crate::yaml::{Dialect, Node, Pointer, Value, go, parse, parse_all, psych, read, route, ruby_float};
    }
}
