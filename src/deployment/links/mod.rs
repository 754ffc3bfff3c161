//! Gives each consumer of a link its provider, by the director's rules.

mod entry;
mod provider;
mod resolver;

pub(super) use provider::{Provider, ProvidingJob, links_file};
pub(super) use resolver::{LinkResolver, ResolvedLinks};
