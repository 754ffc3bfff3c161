//! `release diff` of revisions and recorded versions, and of folders that lack their sources.

use serde_json::json;

use crate::fixture::{Release, release};

fn web_spec(properties: &str) -> String {
    format!("name: web\ntemplates: {{run.erb: bin/run}}\npackages: [boshpack, app]\nproperties:\n{properties}")
}

#[test]
fn jobs_are_compared_without_the_sources_of_packages_and_the_rest_counts_as_a_difference() {
    let project = release();
    project.package("lib", "").build("--tarball ../old.tgz");
    project.remove("src");
    let run = project.run("release diff ../old.tgz . --exit-code").exits(1).never_shows("hold the same");
    assert_eq!(run.says(&["matches no file", "were not compared: package app\n"]).stdout, "");
    project.run("release diff . .").succeeds();

    project.file("jobs/web/spec", web_spec("  port: {default: 81}\n"));
    let result = project.run("release diff ../old.tgz . --json").succeeds().json();
    assert_eq!([&result["jobs"][0]["name"], &result["not_compared"][0]["name"]], ["web", "app"]);
    assert_eq!(result["packages"], json!([]));

    project.package("app", "files: ['app/*']\ndependencies: [lib]");
    project.run("release diff ../old.tgz .").succeeds().prints(&["package app: changed\n  dependency lib: added\n"]);
    project.remove("packages");
    let run = project.run("release diff ../old.tgz .").succeeds().prints(&["job web: changed"]);
    run.says(&["has no packages/", "package app, package lib"]).never_shows("package lib: removed");
}

#[test]
fn a_blob_that_cannot_be_had_leaves_out_only_its_package() {
    let project = release();
    project.file("config/blobs.yml", format!("big.tgz: {{size: 1, object_id: gone, sha: {}}}", "a".repeat(40)));
    project.package("big", "files: [big.tgz]");
    for flags in ["", "--offline"] {
        let run = project.run(&format!("release diff . . --exit-code {flags}")).exits(1);
        run.says(&["blob 'big.tgz'", "were not compared: package big\n"]);
    }
}

#[test]
fn a_property_is_named_when_what_it_accepts_changes() {
    let project = release();
    let old =
        "  a: {schema: {maximum: 1, type: integer}}\n  b: {default: 1}\n  c: {schema: {type: string, minLength: 1}}\n";
    project.file("jobs/web/spec", web_spec(old)).build("--tarball ../old.tgz");
    let new = "  a: {schema: {maximum: 2, type: integer}}\n  b: {default: 2, required: true}\n  \
        c: {schema: {minLength: 1, type: string}, description: New, secret: false}\n";
    project.file("jobs/web/spec", web_spec(new));
    let expected = "  property a: schema changed\n  property b: default 1 -> 2\n  property b: required changed\n";
    project.run("release diff ../old.tgz .").succeeds().prints(&[expected]).never_shows("property c");
    let result = project.run("release diff ../old.tgz . --json").json();
    assert_eq!(result["jobs"][0]["properties"][0]["changed_keys"], json!(["schema"]));
}

#[test]
fn a_schema_that_is_written_by_hand_is_followed_to_each_property() {
    let project = release();
    let schema = |maximum: u32, required: &str| {
        let tls =
            json!({"properties": {"port": {"$ref": "#/$defs/port"}, "ca": {}, "key": {}}, "required": [required]});
        let port = json!({"maximum": maximum, "not": {"items": {"$ref": "#/$defs/port"}}});
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "$defs": {"port": port}, "properties": {"tls": tls}})
    };
    project.file("jobs/web/spec", web_spec("  tls.port: {}\n  tls.ca: {}\n  tls.key: {}\n").replace("boshpack, ", ""));
    project.file("jobs/web/properties_schema.json", schema(1, "port").to_string()).build("--tarball ../old.tgz");
    project.file("jobs/web/properties_schema.json", schema(2, "port").to_string());
    project.run("release diff ../old.tgz .").prints(&["property tls.port: schema changed"]).never_shows("tls.ca");
    project.file("jobs/web/properties_schema.json", schema(1, "ca").to_string());
    project.run("release diff ../old.tgz .").prints(&["property tls.ca: schema changed"]).never_shows("tls.key");
}

#[test]
#[ignore = "needs git"]
fn revisions_and_recorded_versions_differ_as_their_tarballs_do() {
    let project = release();
    project.git("init");
    for version in ["1", "2"] {
        project
            .file("src/app/main.c", version)
            .file("jobs/web/spec", web_spec(&format!("  port: {{default: {version}}}")));
        project.commit().git(&format!("tag v{version}"));
        project.build(&format!("--final --version {version} --tarball ../{version}.tgz"));
    }
    std::fs::remove_dir_all(project.home().join(".cache")).unwrap();
    let [first, second] = [1, 2].map(|version| format!("releases/demo/demo-{version}.yml"));
    let offline = project.run(&format!("release diff {first} {second} --offline")).succeeds();
    offline.prints(&["default 1 -> 2", "package app: changed\n  its files were not compared: the archive"]);

    let expected = project.run("release diff ../1.tgz ../2.tgz").succeeds().prints(&["app/main.c: changed"]).stdout;
    for (old, new) in [(".@v1", ".@v2"), (&first, &second), (".@v1", &second), (&first, "."), ("../1.tgz", ".@HEAD")] {
        assert_eq!(project.run(&format!("release diff {old} {new} --exit-code")).exits(1).stdout, expected);
    }
    project.run(&format!("release diff {first} .@v1 --exit-code")).succeeds().says(&["hold the same"]);
    project.run("release diff .@v3 . --exit-code").exits(2).says(&["git has no commit 'v3'"]);
}
