//! `job bundle`, `job list`, and rendering from what they and `release build` write.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

use crate::support::{BOSHPACK, Project, Run};
use crate::{release_with, render};

const SPEC: &str = "packages: [boshpack]
hooks: [drain, post-start]
properties:
  port: {schema: port, default: 0755}
  symbol:
    default: &sym :sym
  kinds: {default: [y, 1e3, '1', 1:30, *sym, ~, {on: 2.0}, \"a\\nb\"]}
  url: {computed: 'http://{{spec.address}}:{{p \"port\"}}'}";

fn compiled_release() -> Project {
    let project = release_with(
        SPEC,
        &[("out.hbs", "{{> part}}\n{{json (p \"kinds\")}} <%= 1 %>"), ("config/hooks.yml", "drain: []\n")],
    );
    std::fs::remove_file(project.path("jobs/j/monit")).unwrap();
    project.file("jobs/_part.hbs", "{{p \"url\"}}\n").file("jobs/j/monit.hbs", "# {{spec.name}}\n");
    project
}

fn unpacked(project: &Project, tarball: &str) -> BTreeMap<String, String> {
    let mut archive = tar::Archive::new(flate2::read::MultiGzDecoder::new(File::open(project.path(tarball)).unwrap()));
    let files = archive.entries().unwrap().map(Result::unwrap).filter(|entry| entry.header().entry_type().is_file());
    let read = |mut entry: tar::Entry<_>| {
        let mut content = String::new();
        entry.read_to_string(&mut content).unwrap();
        (entry.path().unwrap().to_str().unwrap().trim_start_matches("./").to_owned(), content)
    };
    files.map(read).collect()
}

fn repack(project: &Project, files: &BTreeMap<String, String>) {
    files.iter().for_each(|(name, content)| _ = project.file(&format!("unpacked/{name}"), content));
    Run::of(project.command("tar").args(["-czf", "edited.tgz", "-C", "unpacked", "."])).succeeds();
}

#[test]
fn a_plain_job_is_packed_byte_for_byte() {
    let project = release_with("# kept\nproperties: {a: {required: true, typo: 1}}", &[("out.erb", "<%= 1 %>\r\n")]);
    assert_eq!(project.run("job bundle j").succeeds().stdout, "j.tgz\n");
    let expected = [("job.MF", "spec"), ("monit", "monit"), ("templates/out.erb", "templates/out.erb")];
    assert_eq!(
        unpacked(&project, "j.tgz"),
        expected.map(|(name, source)| (name.to_owned(), project.read(&format!("jobs/j/{source}")))).into()
    );
}

#[test]
fn an_addition_needs_the_guard_to_build_but_not_to_render() {
    for (spec, template) in
        [("", "out.hbs"), ("properties: {a: {schema: port}}", "out"), ("properties: {a: {computed: x}}", "out")]
    {
        let project = release_with(spec, &[(template, "text")]);
        render(&project, "", "").succeeds();
        project.run("job bundle j").fails_with(&["must list the package 'boshpack'"]);
    }
}

#[test]
fn a_compiled_bundle_renders_as_its_folder_does_with_no_ruby() {
    let project = compiled_release();
    project.run("job bundle j --out j.tgz").succeeds();
    project.run("release build --tarball release.tgz").succeeds();
    let rendered = |source: &[&str]| {
        let mut command = project.command(BOSHPACK);
        Run::of(command.env("BOSHPACK_RUBY", "/none").args(["job", "render", "j"]).args(source)).succeeds().stdout
    };
    assert!(
        rendered(&[]).contains(
            "http://192.0.2.10:493\n[\"y\",\"1e3\",\"1\",5400,\"sym\",null,{\"true\":2.0},\"a\\nb\"] <%= 1 %>"
        )
    );
    assert_eq!([rendered(&["--from", "j.tgz"]), rendered(&["--from", "release.tgz"])], [rendered(&[]), rendered(&[])]);

    let files = unpacked(&project, "j.tgz");
    let manifest: serde_json::Value = serde_yaml::from_str(&files["job.MF"]).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(manifest["packages"], serde_json::json!(["demo-hooks"]));
    assert!(!files["job.MF"].contains("computed") && !files["templates/out.hbs"].contains("{{p"));
    let fingerprint =
        |source: &str| project.run(&format!("job list --json {source}")).succeeds().json()[0]["fingerprint"].clone();
    assert_eq!([fingerprint("--from j.tgz"), fingerprint("--from release.tgz")], [fingerprint(""), fingerprint("")]);
    let before = fingerprint("");
    project.file("jobs/_part.hbs", "{{p \"url\"}}{{! a comment }}\n");
    assert_ne!(fingerprint(""), before);
}

#[test]
#[ignore = "needs Ruby"]
fn a_bundle_whose_sources_do_not_match_is_rendered_from_its_erb() {
    let project = compiled_release();
    project.run("job bundle j").succeeds();
    let mut files = unpacked(&project, "j.tgz");
    files.insert("source/templates/out.hbs".to_owned(), "not what the director runs".to_owned());
    repack(&project, &files);
    assert_eq!(
        project.run("job render j --from edited.tgz").succeeds().stdout,
        project.run("job render j").succeeds().stdout
    );
    project
        .file("props.yml", "port: x")
        .run("job render j --from edited.tgz --props props.yml")
        .fails_with(&["must be a port"]);
}

#[test]
fn a_launcher_runs_the_hooks_package_through_the_agents_links() {
    let project = compiled_release();
    render(&project, "", "--out vcap/data/jobs/j/abc").succeeds();
    project.symlink("vcap/jobs/j", "../data/jobs/j/abc");
    project.file_with_mode("vcap/packages/demo-hooks/bin/boshpack-hooks", "#!/bin/sh\necho \"$@\"\n", 0o755);
    for hook in ["drain", "pre-stop", "post-start"] {
        let run =
            Run::of(project.command("sh").arg(project.path(format!("vcap/jobs/j/bin/{hook}"))).arg("job_changed"));
        assert_eq!(run.succeeds().stdout, format!("{hook} {} job_changed\n", project.path("vcap/jobs/j").display()));
    }
}

#[test]
fn faults_in_a_spec_name_their_line() {
    for (spec, words) in [
        ("name: j\ntemplates: {a: ../a}", "'../a' leaves the job's folder"),
        ("name: j\ntemplates: {../../a: a}", "leaves templates/"),
        ("name: j\ntemplates: {gone: a}", "no file templates/gone"),
        ("name: j\nproperties: {a: 5}", "put the value under 'default:'"),
        ("name: j\nhooks: [post_start]", "did you mean 'post-start'"),
        ("name: j\nhooks: [drain]", "no template writes config/hooks.yml"),
        ("\nname: other", "is named 'other'"),
    ] {
        release_with("", &[]).file("jobs/j/spec", spec).run("job list").fails_with(&["jobs/j/spec:2:", words]);
    }
}

#[test]
fn a_new_job_builds_renders_lints_and_passes_its_test_and_overwrites_nothing() {
    let project = Project::new();
    project.run("release init").succeeds();
    project.run("job new web").succeeds().prints(&["jobs/web/spec", "spec/web_test.yml"]);
    project.run("job render web --strict").succeeds().prints(&["GREETING: \"Hello\""]);
    for command in ["release build", "release lint --strict", "job test"] {
        project.run(command).succeeds();
    }
    project.file("jobs/web/spec", "mine").run("job new web").fails_with(&["already exists"]);
    assert_eq!(project.read("jobs/web/spec"), "mine");
    project.run("job new ../web").fails_with(&["cannot be a job's name"]);
}
