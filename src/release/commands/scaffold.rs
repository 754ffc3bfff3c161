//! `release init` and `package new`. Neither replaces a file.

use std::fs;
use std::path::{Path, PathBuf};

use crate::fault::{Fault, Kind, OrCannot, Position, Result};
use crate::files;
use crate::release::model::{LOCK_FILE, check_name, scalar};
use crate::release::report::Reporter;
use crate::release::storage::{BLOBS_FILE, FINAL_FILE, FinalConfig, check_is_release, git, name_of_folder};

pub(super) const GITIGNORE: &str = "\
# Credentials for the blobstore.
/config/private.yml
# Large files live in the blobstore.
/blobs/
# What builds leave.
/.dev_builds/
/dev_releases/
/releases/**/*.tgz
/*.tgz
";

const NEW_PACKAGING: &str = r#"set -euo pipefail

# This runs under bash on a compilation VM, in a folder that holds the files that the spec lists.
# Whatever it puts in "${BOSH_INSTALL_TARGET}" is the package.
"#;

/// Makes whatever `dir` lacks of a release, and gives the release's name and what was made.
pub fn init(dir: &Path, name: Option<&str>, with_git: bool, report: &dyn Reporter) -> Result<(String, Vec<PathBuf>)> {
    let config = report.showing_warnings(|warnings| FinalConfig::read(dir, warnings))?;
    let name = config.name()?.or(name.map(str::to_owned)).unwrap_or_else(|| name_of_folder(dir));
    check_name("release", &name, &Position::default())
        .map_err(|faults| faults.map(|fault| fault.kind(Kind::UnusableReleaseName)))?;
    let mut made = Vec::new();
    for folder in ["jobs", "packages", "src"].map(|folder| dir.join(folder)).into_iter().filter(|path| !path.exists()) {
        fs::create_dir_all(&folder).or_cannot("create", &folder)?;
        made.push(folder);
    }
    let settings = format!("name: {}\n", scalar(&name));
    // The ignore file comes even without --git: it keeps credentials out of a repository made later.
    for (file, content) in [(FINAL_FILE, &*settings), (BLOBS_FILE, "--- {}\n"), (".gitignore", GITIGNORE)] {
        if dir.join(file).symlink_metadata().is_err() {
            files::write_new(&dir.join(file), content.as_bytes(), 0o644)?;
            made.push(dir.join(file));
        }
    }
    let ignores_credentials =
        files::read(&dir.join(".gitignore")).is_ok_and(|text| String::from_utf8_lossy(&text).contains("private.yml"));
    let beside_settings = dir.join("config/.gitignore");
    if !ignores_credentials && !beside_settings.exists() {
        files::write_new(&beside_settings, b"/private.yml\n", 0o644)?;
        made.push(beside_settings);
    }
    if with_git && !dir.join(".git").exists() {
        git::init(dir)?;
        made.push(dir.join(".git"));
    }
    Ok((name, made))
}

/// Starts a package, and gives its files.
pub fn new_package(dir: &Path, name: &str) -> Result<Vec<PathBuf>> {
    check_is_release(dir)?;
    check_name("package", name, &Position::default())?;
    let folder = dir.join("packages").join(name);
    if folder.join(LOCK_FILE).exists() {
        return Err(Fault::new(format!("{} holds a vendored package", folder.display()))
            .help("choose another name")
            .into());
    }
    let spec = format!(
        "name: {}\n\n# Packages that must be compiled first.\ndependencies: []\n\n\
         # Patterns within src/ and blobs/, such as {name}/**/*.\nfiles: []\n",
        scalar(name)
    );
    files::write_all_new(&[(folder.join("packaging"), NEW_PACKAGING.to_owned()), (folder.join("spec"), spec)])
}
