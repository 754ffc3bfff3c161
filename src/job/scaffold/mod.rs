//! Writes a new job that builds, renders and passes its test at once.

use std::path::{Path, PathBuf};

use super::spec::is_valid_name;
use crate::fault::{Fault, Result};
use crate::files;
use crate::paths;

/// Where each file goes, and its content. `JOB` stands for the job's name in both. The spec comes last, since a
/// run that wrote it counts as complete.
const FILES: [(&str, &str); 5] = [
    ("jobs/JOB/monit", include_str!("monit")),
    ("jobs/JOB/templates/bpm.yml.hbs", include_str!("bpm.yml.hbs")),
    ("jobs/JOB/templates/greet.hbs", include_str!("greet.hbs")),
    ("spec/JOB_test.yml", include_str!("test.yml")),
    ("jobs/JOB/spec", include_str!("spec.yml")),
];

/// Gives the files written.
pub fn create(release: &Path, name: &str) -> Result<Vec<PathBuf>> {
    if !is_valid_name(name) || !name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        let fault = Fault::new(format!("'{name}' cannot be a job's name"));
        return Err(fault.help("start with a letter or digit, and use only those and - _ + .").into());
    }
    let release = paths::shown(release);
    let files = FILES.map(|(path, content)| (release.join(path.replace("JOB", name)), content.replace("JOB", name)));
    files::write_all_new(&files)
}
