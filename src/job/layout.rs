//! The files of a job, in its folder and in its bundle.

use std::collections::BTreeMap;

use crate::paths;
use crate::template::Source;

/// Where a compiled bundle keeps what it was compiled from. A director ignores it.
pub(super) const SOURCES: &str = "source/";

pub(super) const MONIT: &str = "monit";
pub(super) const MONIT_HANDLEBARS: &str = "monit.hbs";
pub(super) const SCHEMA: &str = "properties_schema.json";

#[derive(Clone, Debug)]
pub(super) struct JobFile {
    pub source: Source,
    pub executable: bool,
}

/// By path within the job's folder: `spec`, `monit`, `templates/ctl.erb`.
pub(super) type JobFiles = BTreeMap<String, JobFile>;

/// Where a template is within its job.
pub(super) fn template_path(source: &str) -> String {
    format!("templates/{}", paths::cleaned(source))
}

pub(super) fn is_handlebars(source: &str, destination: &str) -> bool {
    paths::cleaned(source).ends_with(".hbs") && !paths::cleaned(destination).ends_with(".hbs")
}
