//! The `deployment` commands, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod generated_inputs;
mod interpolate;
mod vars_store;
