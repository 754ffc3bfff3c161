//! The limits on deployments.

use crate::support::Project;

const CHECK: &str = "deployment check m.yml --release .";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn group(number: usize, instances: u64, rest: &str) -> String {
    format!("- {{name: g{number}, instances: {instances}, vm_type: v, stemcell: s, {rest}}}")
}

/// A release whose job `db` provides a link that its job `app` consumes, and a manifest that ends in `groups`.
fn deployment(groups: &str) -> Project {
    let project = Project::new();
    project.file("config/final.yml", "name: r");
    for (job, links) in [("db", "provides"), ("app", "consumes")] {
        let spec = format!("name: {job}\ntemplates: {{}}\n{links}: [{{name: db, type: db}}]");
        project.file(&format!("jobs/{job}/spec"), spec).file(&format!("jobs/{job}/monit"), "");
    }
    let start = "name: d\nreleases: [{name: r, version: latest}]\nstemcells: [{alias: s, os: jammy, version: '1'}]\n\
        update: {canaries: 1, max_in_flight: 1, canary_watch_time: 1, update_watch_time: 1}\ninstance_groups:\n";
    project.file("m.yml", format!("{start}{groups}"));
    project
}

#[track_caller]
fn interpolation_is_refused(manifest: &str, other: &str, arguments: &str, message: &str) {
    let project = Project::new();
    project.file("m.yml", manifest).file("other.yml", other);
    project.run_capped(&format!("deployment int m.yml {arguments}")).fails_with(&[message]);
}

#[test]
fn instances() {
    let (plain, fixed) =
        ("jobs: [], networks: [{name: net}]", "jobs: [], networks: [{name: net, static_ips: 10.0.0.0/16}]");
    for groups in [
        group(0, 100_001, plain),
        group(0, u64::MAX, plain),
        lines(2000, |number| group(number, 60_000, plain)),
        lines(2000, |number| group(number, 65_536, fixed)),
    ] {
        let project = deployment(&groups);
        for command in ["check", "render", "diff"] {
            project.run_capped(&format!("deployment {command} m.yml")).fails_with(&["limit of 100000 instances"]);
        }
    }
    deployment(&group(0, 100_000, "jobs: [{name: db, release: r}], networks: [{name: net}]"))
        .run_capped(CHECK)
        .succeeds();
}

#[test]
fn addresses() {
    let networks = lines(1000, |number| format!("{{name: n{number}}},"));
    let project = deployment(&group(0, 100_000, &format!("jobs: [], networks: [{networks}]")));
    project.run_capped(CHECK).fails_with(&["limit of 1000000 addresses"]);
}

#[test]
fn jobs_of_groups_and_addons() {
    let groups = lines(3000, |number| group(number, 1, "jobs: [], networks: [{name: net}]"));
    let addons = lines(3000, |number| format!("- {{name: a{number}, jobs: [{{name: j{number}, release: r}}]}}"));
    deployment(&format!("{groups}addons:\n{addons}")).run_capped(CHECK).fails_with(&["limit of 100000 jobs"]);
    let jobs = lines(101, |number| format!("{{name: j{number}, release: r}},"));
    let first = group(0, 1, &format!("networks: [{{name: net}}], jobs: &jobs [{jobs}]"));
    let others = lines(1000, |number| group(number + 1, 1, "networks: [{name: net}], jobs: *jobs"));
    deployment(&format!("{first}\n{others}")).run_capped(CHECK).fails_with(&["limit of 100000 jobs"]);
}

#[test]
fn an_ambiguous_link_lists_only_some_candidates() {
    let rest = "networks: [{name: net}], jobs: [{name: db, release: r}, {name: app, release: r}]";
    let project = deployment(&lines(3000, |number| group(number, 1, rest)));
    project.run_capped(CHECK).fails_with(&["ambiguous-link", "3000 providers match", "and 2988 more"]);
}

#[test]
fn steps_in_a_path_and_dots_in_a_name() {
    let path = "/a?".repeat(1_000_000);
    let operation = format!("- {{type: replace, path: '{path}', value: 1}}");
    interpolation_is_refused("{}", &operation, "-o other.yml", "more than 100 steps");
    interpolation_is_refused("{}", &format!("? {}\n: 1", "a.".repeat(1_000_000)), "-l other.yml", "over 100 dots");
}

#[test]
fn operations_that_would_blow_a_document_up() {
    let message = "limit of 1000000 values and steps";
    let deep = |number| format!("- {{type: replace, path: '/k{number}?{}', value: 1}}", "/a".repeat(99));
    interpolation_is_refused("{}", &lines(50_000, deep), "-o other.yml", message);
    let large = format!("- {{type: replace, path: /l/-, value: [{}]}}", "{a: 1},".repeat(30_000));
    interpolation_is_refused("l: []", &large, &"-o other.yml ".repeat(1000), message);

    let project = Project::new();
    project.file("m.yml", "{}").file("other.yml", lines(1950, deep));
    project.run_capped("deployment int m.yml -o other.yml --path /k7/a").succeeds();
}

#[test]
fn variables_chained_through_their_options() {
    let chain = lines(20_000, |n| format!("- {{name: v{n}, type: password, options: {{length: ((v{}))}}}}", n + 1));
    interpolation_is_refused(&format!("variables:\n{chain}"), "", "--vars-store other.yml", "over 100 other variables");
}

#[test]
fn values_that_variables_add() {
    let (maps, nested) = ("{a: 1},".repeat(1000), format!("{}1{},", "{a: ".repeat(90), "}".repeat(90)).repeat(20));
    for value in [format!("[{maps}]"), format!("[{nested}]"), "x".repeat(1 << 20)] {
        let manifest = format!("[{}]", "((v)),".repeat(100_000));
        interpolation_is_refused(&manifest, &format!("v: {value}"), "-l other.yml", "limit of 2000000 values");
    }
    let (text, value) = ("((v))".repeat(100_000), "x".repeat(1 << 20));
    interpolation_is_refused(&text, &format!("v: {value}"), "-l other.yml", "limit of 2000000 values");
}

#[test]
fn generated_passwords_and_certificates() {
    let password = "variables: [{name: v, type: password, options: {length: 4097}}]";
    interpolation_is_refused(password, "", "--vars-store other.yml", "from 1 to 4096");
    let certificate = "variables: [{name: v, type: certificate, options: {is_ca: true, duration: 365001}}]";
    interpolation_is_refused(certificate, "", "--vars-store other.yml", "at most 365000 days");
}

#[test]
fn the_search_for_the_shortest_diff() {
    let project = deployment(&group(0, 1, "networks: [{name: net}], jobs: [{name: db, release: r}]"));
    for (release, step) in [("old", 7919), ("new", 104_729)] {
        let shuffled = lines(50_000, |number| (number * number * step % 1009).to_string());
        project.file(&format!("{release}/config/final.yml"), "name: r").file(&format!("{release}/jobs/db/monit"), "");
        project.file(&format!("{release}/jobs/db/spec"), "name: db\ntemplates: {a.txt: a}");
        project.file(&format!("{release}/jobs/db/templates/a.txt"), shuffled);
    }
    project
        .run_capped("deployment diff m.yml --old-release old --new-release new")
        .succeeds()
        .prints(&["file a changes"]);
}
