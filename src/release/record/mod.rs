//! The YAML files that both bosh and boshpack keep in a release folder, and the version numbers in them.

pub(super) mod blobs;
pub(super) mod config;
pub(super) mod index;
pub(super) mod manifest;
mod table;
mod text;
pub(super) mod version;

pub(super) use text::scalar;

use std::path::Path;

use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::{self, Node};

/// A file's document, or null if there is no such file.
fn read_optional(path: &Path, warnings: &mut Faults) -> Result<Node> {
    if path.exists() { yaml::read_authored(path, warnings) } else { Ok(Node::null(&Position::file(path))) }
}

/// What is written in `config/private.yml` and `config/blobs.yml` and has no effect. A file that cannot be read is left
/// to the command that needs it.
pub fn dropped_from_config(release_dir: &Path) -> Faults {
    let mut warnings = Faults::new();
    for file in [config::Config::PRIVATE_FILE, blobs::BLOBS_FILE] {
        let _ = read_optional(&release_dir.join(file), &mut warnings);
    }
    warnings
}

/// Refuses a name that a director would refuse, or that could not be the name of a folder.
pub fn check_name(what: &str, name: &str, at: &Position) -> Result<()> {
    if crate::job::is_valid_name(name) && name.len() <= 200 {
        return Ok(());
    }
    let fault = Fault::new(format!("'{}' cannot be the name of a {what}", name.escape_debug())).at(at);
    Err(fault.help("use up to 200 of the letters A to Z, digits, '-', '_', '+' and '.'").into())
}
