//! The `deployment` commands, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod authored;
mod certificates;
mod check;
mod create_env;
mod credhub;
mod damaged_inputs;
mod diff;
mod fetch;
mod generated_inputs;
mod interpolate;
mod links;
mod placement;
mod recorded;
mod refusals;
mod release_sources;
mod render;
mod review;
mod secrets;
mod shop;
mod unseen;
mod vars_store;
mod vars_store_file;
mod workers;
