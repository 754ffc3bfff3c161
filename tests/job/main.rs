//! The `job` commands and `release lint`, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod bundles;
mod comparing;
mod computed;
mod create_env;
mod dropped;
mod erb;
mod erb_context;
mod erb_syntax;
mod golden;
mod handlebars;
mod hook_steps;
mod job_tests;
mod lint;
mod lint_noise;
mod lint_sarif;
mod own_release;
mod patterns;
mod recorded;
mod recorded_output;
mod reference;
mod render;
mod schemas;
mod schemas_on_ruby;
mod stored;
mod test_language;
mod twins;
mod yaml_typing;

use support::{Project, Run};

/// A release with the one job `j`. `spec` is the rest of its spec, and each template's destination is its name without
/// `.erb` or `.hbs`.
fn release_with(spec: &str, templates: &[(&str, &str)]) -> Project {
    let project = Project::new();
    let listed = templates.iter().map(|(name, content)| {
        project.file(&format!("jobs/j/templates/{name}"), content);
        format!("{name}: {}", name.trim_end_matches(".erb").trim_end_matches(".hbs"))
    });
    let listed = listed.collect::<Vec<_>>().join(", ");
    let listed = if spec.starts_with("templates:") { String::new() } else { format!("templates: {{{listed}}}") };
    project.file("jobs/j/spec", format!("name: j\n{listed}\n{spec}\n"));
    project.file("jobs/j/monit", "").file("config/final.yml", "name: demo\n").file("config/blobs.yml", "{}\n");
    project
}

/// Renders job `j` with these properties and further arguments.
fn render(project: &Project, props: &str, arguments: &str) -> Run {
    project.file("props.yml", props).run(&format!("job render j --props props.yml {arguments}"))
}

/// The file `out`, as job `j` renders it with these properties.
#[track_caller]
fn out(project: &Project, props: &str) -> String {
    render(project, props, "--file out").succeeds().stdout
}

/// The Ruby that boshpack itself would use.
fn ruby() -> std::ffi::OsString {
    std::env::var_os("BOSHPACK_RUBY").unwrap_or("ruby".into())
}
