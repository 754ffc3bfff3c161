//! The `job` commands and `release lint`.

use std::path::Path;

use crate::support::write;
use crate::{Case, case, failing, lines, prepare};

pub const CASES: &[Case] = &[
    case("job render j", "Handlebars properties", 2000, handlebars_properties),
    case("job render j --as-director", "Handlebars properties", 1000, handlebars_properties),
    case("job render j --as-director", "Handlebars branches", 1000, handlebars_branches),
    case("job render j", "ERB properties", 2000, erb_properties),
    case("job render j", "computed properties", 1000, computed_properties),
    case("job render j --explain", "computed properties", 1000, computed_properties),
    case("job render j", "ERB templates", 500, templates),
    case("job render j", "partials", 500, partials),
    case("job render j --props props.yml", "typed properties", 1000, typed_properties),
    case("job render j --props props.yml", "keys looked up in a loop", 2000, lookups),
    case("job render j --links links.yml", "links", 500, links),
    case("job render j --links links.yml", "instances of a link", 2000, link_instances),
    failing("job render j", "undeclared properties", 2000, undeclared_properties),
    failing("job render j", "missing properties, Handlebars", 2000, |folder, count| missing(folder, count, "hbs")),
    failing("job render j", "missing properties, ERB", 500, |folder, count| missing(folder, count, "erb")),
    failing("job render j --props props.yml", "values that fail a schema", 1000, refused_values),
    failing("job render j --props props.yml", "messages to mask", 1000, masked_messages),
    case("job test", "tests", 200, |folder, count| tests(folder, count, "x")),
    failing("job test --junit report.xml", "failed tests", 200, |folder, count| tests(folder, count, "other")),
    case("job test --update", "snapshots", 300, templates),
    case("job docs", "properties", 2000, handlebars_properties),
    case("job bundle j", "properties", 2000, typed_properties),
    case("job list", "jobs", 200, jobs),
    case("job list --from release.tgz", "jobs", 200, |folder, count| {
        jobs(folder, count);
        prepare(folder, "release build --tarball release.tgz --force");
    }),
    case("job new another", "jobs", 200, jobs),
    case("release lint", "jobs", 200, jobs),
    case("release lint", "ERB templates", 300, templates),
    case("release lint", "ERB properties", 1000, erb_properties),
    case("release lint", "links", 500, links),
    case("release lint", "findings", 1000, findings),
];

/// The job `j`, with one template.
fn job(folder: &Path, language: &str, template: &str, more_spec: &str) {
    write(folder.join("config/final.yml"), "name: growth\n");
    write(folder.join("config/blobs.yml"), "{}\n");
    write(folder.join("jobs/j/monit"), "");
    write(folder.join(format!("jobs/j/templates/t.{language}")), template);
    write(
        folder.join("jobs/j/spec"),
        format!("name: j\npackages: [boshpack]\ntemplates:\n  t.{language}: t\n{more_spec}"),
    );
}

fn properties(count: usize, definition: &str) -> String {
    format!("properties:\n{}", lines(count, |n| format!("  group{n}.name: {definition}")))
}

fn reads(count: usize, language: &str) -> String {
    let (opening, closing) = if language == "erb" { ("<%= ", " %>") } else { ("{{", "}}") };
    lines(count, |n| format!("{opening}p \"group{n}.name\"{closing}"))
}

fn supplied(folder: &Path, count: usize) {
    write(folder.join("props.yml"), lines(count, |n| format!("group{n}: {{name: value-{n}}}")));
}

fn handlebars_properties(folder: &Path, count: usize) {
    job(folder, "hbs", &reads(count, "hbs"), &properties(count, "{default: x}"));
}

fn handlebars_branches(folder: &Path, count: usize) {
    let template = lines(count, |n| format!("{{{{#if (p \"group{n}\")}}}}a{{{{else}}}}b{{{{/if}}}}"));
    job(folder, "hbs", &template, &properties(count, "{default: x}"));
}

fn erb_properties(folder: &Path, count: usize) {
    job(folder, "erb", &reads(count, "erb"), &properties(count, "{default: x}"));
}

fn computed_properties(folder: &Path, count: usize) {
    job(folder, "hbs", &reads(count, "hbs"), &properties(count, "{computed: '{{spec.id}}'}"));
}

fn typed_properties(folder: &Path, count: usize) {
    job(folder, "hbs", &reads(count, "hbs"), &properties(count, "{schema: hostname, required: true}"));
    supplied(folder, count);
}

fn refused_values(folder: &Path, count: usize) {
    job(folder, "hbs", "", &properties(count, "{schema: port}"));
    supplied(folder, count);
}

fn missing(folder: &Path, count: usize, language: &str) {
    job(folder, language, &reads(count, language), &properties(count, "{}"));
}

fn undeclared_properties(folder: &Path, count: usize) {
    job(folder, "hbs", &reads(count, "hbs").replace("name", "nmae"), &properties(count, "{}"));
}

fn masked_messages(folder: &Path, count: usize) {
    job(folder, "hbs", &lines(count, |n| format!("{{{{fail (p \"group{n}.name\")}}}}")), &properties(count, "{}"));
    supplied(folder, count);
}

fn findings(folder: &Path, count: usize) {
    let template = lines(count, |n| format!("<%= p('other{n}', 1) %><% if false then helper{n} end %>"));
    job(folder, "erb", &template, &properties(count, "{descripton: Misspelt}"));
}

fn templates(folder: &Path, count: usize) {
    job(folder, "erb", "", &lines(count, |n| format!("  t{n}.erb: config/t{n}.yml")));
    (0..count).for_each(|n| write(folder.join(format!("jobs/j/templates/t{n}.erb")), "a: <%= spec.index %>\n"));
    write(folder.join("spec/j_test.yml"), "{job: j, tests: [{it: renders, expect: [{snapshot: true}]}]}");
}

fn partials(folder: &Path, count: usize) {
    job(folder, "hbs", &lines(count, |n| format!("{{{{> p{n}}}}}")), "");
    (0..count).for_each(|n| write(folder.join(format!("jobs/_p{n}.hbs")), "{{spec.id}}\n"));
}

fn lookups(folder: &Path, count: usize) {
    job(folder, "hbs", r#"{{#each (p "m")}}{{lookup (p "m") @key}}{{/each}}"#, "properties: {m: {}}");
    write(folder.join("props.yml"), format!("m:\n{}", lines(count, |n| format!("  key{n}: value"))));
}

fn links(folder: &Path, count: usize) {
    let consumes = format!("consumes:\n{}", lines(count, |n| format!("- {{name: l{n}, type: t{n}}}")));
    job(folder, "erb", &lines(count, |n| format!("<%= link('l{n}').address %>")), &consumes);
    write(folder.join("links.yml"), lines(count, |n| format!("l{n}: {{address: a}}")));
}

fn link_instances(folder: &Path, count: usize) {
    let template = r#"{{#each spec.links.db.instances}}{{address}} {{@root.spec.links.db.address}}{{/each}}"#;
    job(folder, "hbs", template, "consumes: [{name: db, type: db}]");
    write(folder.join("links.yml"), format!("db:\n  instances:\n{}", lines(count, |n| format!("  - address: a{n}"))));
}

fn tests(folder: &Path, count: usize, expected: &str) {
    handlebars_properties(folder, 10);
    let tests = lines(count, |n| format!("- {{it: t{n}, expect: [{{contains: {expected}}}]}}"));
    write(folder.join("spec/j_test.yml"), format!("job: j\nfile: t\ntests:\n{tests}"));
}

fn jobs(folder: &Path, count: usize) {
    job(folder, "hbs", "", "");
    for n in 0..count {
        let links = format!("provides: [{{name: l, type: t{n}}}]\nconsumes: [{{name: l, type: t{n}}}]");
        write(folder.join(format!("jobs/j{n}/spec")), format!("name: j{n}\npackages: [boshpack]\n{links}"));
        write(folder.join(format!("jobs/j{n}/monit.hbs")), "# {{spec.id}}\n");
        write(
            folder.join(format!("spec/j{n}_test.yml")),
            format!("{{job: j{n}, tests: [{{it: t, expect: [{{file: monit, exists: true}}]}}]}}"),
        );
    }
}
