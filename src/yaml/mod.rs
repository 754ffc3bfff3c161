//! YAML with positions, typed as BOSH types it.
//!
//! A [`Node`] tree keeps each scalar as written, because BOSH reads the same text in two ways: the bosh CLI with Go's
//! yaml.v2 ([`go`]) and the director with Ruby's Psych ([`psych`]). [`route`] follows a node along either way to the
//! [`Value`] that a template sees.

mod events;
pub mod go;
mod node;
mod parse;
pub mod psych;
pub mod route;
mod value;

pub use node::{Data, Mapping, Node, Scalar};
pub use parse::{Dialect, MAX_DEPTH, parse, parse_all, parse_as, parse_authored, read, read_authored};
pub use value::{Map, Value, ruby_float};
