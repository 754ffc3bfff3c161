//! Input past each limit in docs/limits.md is refused by name, within 2 s and 1 GiB. The 2 s hold for an optimised
//! build, which is how `scripts/test` runs these.

#[path = "../support/mod.rs"]
mod support;

mod deployments;
mod documents;
mod releases;
mod templates;
