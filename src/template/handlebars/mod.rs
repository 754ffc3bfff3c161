//! Handlebars: parsed and checked once into a tree, which is then rendered natively or compiled to ERB.

mod branches;
mod compile;
mod computed;
mod environment;
mod expression;
mod helpers;
mod render;
mod resolve;
mod syntax;
mod tokens;
mod tree;
mod usage;

pub use computed::ComputedSource;
pub use environment::{Declarations, Environment, PartialLoader};
pub use helpers::{equal, json, json_string, names as helper_names, yaml};
pub use tree::{Computed, ComputedSet, Reads, Template};
