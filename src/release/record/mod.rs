//! The YAML files that both bosh and boshpack keep in a release folder, and the version numbers in them.

pub(super) mod blobs;
pub(super) mod config;
pub(super) mod index;
pub(super) mod manifest;
mod text;
pub(super) mod version;

pub(super) use text::scalar;

use std::path::Path;

use crate::fault::{Fault, Position, Result};
use crate::yaml::{self, Node};

/// A file's document, or null if there is no such file.
fn read_optional(path: &Path) -> Result<Node> {
    if path.exists() { yaml::read(path) } else { Ok(Node::null(&Position::file(path))) }
}

/// Refuses a name that a director would refuse, or that could not be the name of a folder.
pub fn check_name(what: &str, name: &str, at: &Position) -> Result<()> {
    if crate::job::is_valid_name(name) && name.len() <= 200 {
        return Ok(());
    }
    let fault = Fault::new(format!("'{}' cannot be the name of a {what}", name.escape_debug())).at(at);
    Err(fault.help("use up to 200 of the letters A to Z, digits, '-', '_', '+' and '.'").into())
}
