//! YAML with positions, typed as BOSH types it.
//!
//! A [`Node`] tree keeps each scalar as written, because BOSH reads the same text in two ways: the bosh CLI with Go's
//! yaml.v2 ([`go`]) and the director with Ruby's Psych ([`psych`]). [`route`] follows a node along either way to the
//! [`Value`] that a template sees.

mod draft;
mod events;
pub mod go;
mod node;
mod parse;
mod placeholder;
mod pointer;
pub mod psych;
pub mod route;
mod value;

pub use draft::Draft;
pub use node::{Data, Dialect, Mapping, Node, Scalar};
pub use parse::{MAX_DEPTH, parse, parse_all, parse_as, parse_authored, read, read_authored};
pub use placeholder::{Placeholder, first_variable, placeholders};
pub use pointer::{Lookup, Miss, Pointer};
pub use value::{Map, Value, ruby_float};
