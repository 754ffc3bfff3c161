//! A file's name may say YAML or JSON although nothing reads it as just that. Its faults are then only warnings.

use std::collections::HashSet;

use serde::de::IgnoredAny;

use super::{BPM_FILE, Language};
use crate::fault::Faults;
use crate::job::{Job, JobTemplate, RenderedFile, STEPS_FILE};
use crate::paths::file_name;

/// What opens a placeholder of Go's templates, Jinja, a shell and ERB.
const PLACEHOLDERS: [&str; 5] = ["{{", "{%", "${", "$(", "<%"];

/// `faults` are those of parsing the file strictly.
pub(super) fn graded(job: &Job, file: &RenderedFile, faults: Faults) -> Faults {
    if faults.is_empty() || [BPM_FILE, STEPS_FILE].contains(&&*file.destination) {
        return faults;
    }
    match excuse(job, file) {
        Some(why) => faults.map(|fault| fault.into_warning().note(why)),
        None => faults,
    }
}

fn excuse(job: &Job, file: &RenderedFile) -> Option<&'static str> {
    let template = job.templates.iter().rfind(|template| template.destination == file.destination)?;
    let text = String::from_utf8_lossy(&file.content);
    if Language::of(&file.destination, b"") == Language::Json {
        let mut values = serde_json::Deserializer::from_str(&text).into_iter::<IgnoredAny>();
        if text.trim_start().starts_with('{') && values.all(|value| value.is_ok()) {
            return Some("it holds several JSON values, which only some readers take");
        }
        let is_comment = |line: &str| ["//", "/*", "#"].iter().any(|mark| line.trim_start().starts_with(mark));
        if own_lines(template, &text).any(is_comment) {
            return Some("it has comments, which only some readers take");
        }
    } else if only_validates(job, template) {
        return Some("the template only checks properties, and nothing reads it");
    }
    // One within quotes parses, and so explains nothing.
    let has_placeholder = |line: &str| {
        let mut starts = PLACEHOLDERS.iter().filter_map(|opener| line.find(opener));
        starts.any(|start| ['"', '\''].iter().all(|quote| line[..start].matches(*quote).count().is_multiple_of(2)))
    };
    if own_lines(template, &text).any(has_placeholder) {
        return Some("it has placeholders, so another program may fill it in before it is read");
    }
    None
}

/// The lines of `rendered` that no value has had a part in.
fn own_lines<'a>(template: &JobTemplate, rendered: &'a str) -> impl Iterator<Item = &'a str> {
    let source = source(template).replace("<%%", "<%").replace("\\{{", "{{");
    let written: HashSet<_> = source.lines().map(str::to_owned).collect();
    rendered.lines().filter(move |line| written.contains(*line))
}

fn source(template: &JobTemplate) -> String {
    String::from_utf8_lossy(&template.source.content).into_owned()
}

/// Whether a template is one tag that raises errors and makes no data, and no other template names its file. It is
/// there to refuse bad properties, and writes whatever its last statement gave.
fn only_validates(job: &Job, template: &JobTemplate) -> bool {
    let own = source(template);
    let code = own.trim().strip_prefix("<%=").and_then(|tag| tag.strip_suffix("%>")).unwrap_or_default();
    let name = file_name(&template.destination);
    let mut others = job.templates.iter().filter(|other| other.destination != template.destination);
    code.contains("raise")
        && !["%>", "json", "JSON", "yaml", "YAML"].iter().any(|mark| code.contains(mark))
        && !others.any(|other| source(other).contains(name))
}
