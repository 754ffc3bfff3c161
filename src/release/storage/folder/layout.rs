//! What a release folder holds, and where.

use std::fs::{self};
use std::path::Path;

use crate::fault::{Fault, Faults, Kind, OrCannot, Position, Result};
use crate::yaml::{self, Node};

pub const FINAL_FILE: &str = "config/final.yml";
pub const PRIVATE_FILE: &str = "config/private.yml";
pub const BLOBS_FILE: &str = "config/blobs.yml";

/// boshpack's own folder within a release.
pub const STATE_FOLDER: &str = ".boshpack";

pub fn is_release(dir: &Path) -> bool {
    [FINAL_FILE, BLOBS_FILE, "jobs", "packages"].iter().any(|name| dir.join(name).exists())
}

pub fn check_is_release(dir: &Path) -> Result<()> {
    fs::read_dir(dir).or_cannot("read", dir)?;
    if is_release(dir) {
        return Ok(());
    }
    let fault = Fault::new(format!(
        "'{}' is not a release folder: it has no config/final.yml, jobs/ or packages/",
        dir.display()
    ));
    Err(fault.kind(Kind::NotARelease).help("start one with `boshpack release init`").into())
}

/// The name that `release init` gives the release in `dir`.
pub fn name_of_folder(dir: &Path) -> String {
    let absolute = fs::canonicalize(dir).unwrap_or_else(|_| dir.to_owned());
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix("-release").unwrap_or(&name).to_owned()
}

/// A file's document, or null if there is no such file.
pub fn read_optional(path: &Path, warnings: &mut Faults) -> Result<Node> {
    if path.exists() { yaml::read_authored(path, warnings) } else { Ok(Node::null(&Position::file(path))) }
}

/// What is written in `config/private.yml` and `config/blobs.yml` and has no effect. A file that cannot be read is left
/// to the command that needs it.
pub fn dropped_from_config(release_dir: &Path) -> Faults {
    let mut warnings = Faults::new();
    for file in [PRIVATE_FILE, BLOBS_FILE] {
        let _ = read_optional(&release_dir.join(file), &mut warnings);
    }
    warnings
}
