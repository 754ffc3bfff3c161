//! Final releases, recorded manifests and vendoring.

use std::fs;

use serde_json::json;

use crate::fixture::{Release, SETTINGS, entries, field, files_in, plain, release, tar_of};

#[test]
fn final_versions_count_up_and_upload_only_what_is_new() {
    let project = release();
    let objects = || files_in(&project.path("../store")).len();
    assert_eq!(project.commit().build("--final")["version"], "1");
    assert_eq!(objects(), 3);
    project.run("release build --final").fails_with(&["uncommitted changes", ".final_builds/", "--force"]);

    project.file("src/app/main.c", "int two;\n").commit();
    assert_eq!(project.build("--final --version 1.2.3-rc.1")["uncommitted_changes"], false);
    assert_eq!(objects(), 4);
    let forced = project.build("--final --force");
    assert_eq!([&forced["version"], &forced["uncommitted_changes"]], [&json!("1.2.4"), &json!(true)]);
    project.run("release build --final --force --version 1.0").fails_with(&["already has a final version"]);
    assert_eq!(project.build("")["version"], "1.2.4+dev.1");

    project.build("--final --force --version beta");
    project.run("release build --final --force").fails_with(&["cannot count up from version beta", "--version"]);
}

#[test]
fn a_fresh_clone_rebuilds_the_very_tarball_from_its_manifest() {
    let project = release();
    project.file("config/final.yml", format!("{SETTINGS}no_compression: true\n"));
    let first = project.bytes(&project.build("--final"));
    project.remove("src").remove("jobs").remove(".boshpack").remove(project.cache());
    project.run("release build releases/demo/demo-1.yml --offline").fails_with(&[
        "job 'web'",
        "package 'app'",
        "the license",
    ]);
    assert_eq!(project.bytes(&project.build("releases/demo/demo-1.yml")), first);

    let object = &files_in(&project.path("../store"))[0];
    fs::write(object, "rotten").unwrap();
    project
        .remove(project.cache())
        .run("release build releases/demo/demo-1.yml")
        .fails_with(&["what arrived has the digest"]);
}

#[test]
fn a_final_build_takes_the_indexed_tarball_and_a_dev_build_the_sources() {
    let project = release();
    project.file("packages/app/pre_packaging", "cp \"$RELEASE_DIR/outside\" .\n").file("outside", "one");
    let first = project.build("--final");
    let dev = project.file("outside", "two").remove(project.cache()).build("--offline");
    assert_eq!(project.packed(&dev, "app")["outside"].content, b"two");
    let second = project.build("--final");
    assert_eq!(field(&second, "app", "digest"), field(&first, "app", "digest"));
    assert_eq!(project.packed(&second, "app")["outside"].content, b"one");

    project.run(&format!("release finalize {}", dev["tarball"].as_str().unwrap())).succeeds();
    assert!(project.read("releases/demo/demo-3.yml").contains(field(&first, "app", "digest")));
}

#[test]
fn older_index_entries_keep_their_bytes() {
    let project = release();
    let zeros = "---\nbuilds:\n  !binary \"MDAwMA==\":\n    version: !binary |-\n      MDAwMA==\n    sha1: a\n";
    let more = "  ? !binary |-\n    MDAwMQ==\n  : version: '0001'\n    sha1: b\n";
    let rest = "  # last\n  zzzz:\n    sha1: c\n    version: zzzz\nformat-version: '2'\n";
    project.file(".final_builds/packages/app/index.yml", [zeros, more, rest].concat());
    let fingerprint = field(&project.build("--final"), "app", "fingerprint").to_owned();
    let index = project.read(".final_builds/packages/app/index.yml");
    let added = index.strip_prefix(&[zeros, more].concat()).and_then(|added| added.strip_suffix(rest)).expect(&index);
    assert!(added.starts_with(&format!("  {fingerprint}:\n    version: {fingerprint}\n    blobstore_id: ")), "{added}");
}

#[test]
fn a_final_build_that_fails_uses_up_nothing() {
    let project = release();
    project
        .blob("app/a", "a")
        .commit()
        .run("release build --final")
        .fails_with(&["blob 'app/a' has not been uploaded"]);
    project.run("blob upload").succeeds();
    project.commit().run("release build --final --offline").fails_with(&["cannot be uploaded offline"]);
    project.remove("../store").file("../store", "a file").run("release build --final").fails_with(&["cannot upload"]);
    assert_eq!(project.git("status --porcelain"), "");
    assert_eq!(project.build("")["version"], "0+dev.1");
}

#[test]
fn a_final_build_cut_short_among_its_indexes_is_completed_by_the_next() {
    let project = release();
    project.file("config/final.yml", SETTINGS.replace("../store", "store")).commit();
    // A folder in the manifest's place stops the work after the build indexes are written.
    fs::create_dir_all(project.path("releases/demo/demo-1.yml")).unwrap();
    project.run("release build --final").fails_with(&["demo-1.yml"]);
    assert!(project.git("status --porcelain").contains(".final_builds"));

    project
        .remove("releases/demo/demo-1.yml")
        .file("unrelated", "")
        .run("release build --final")
        .fails_with(&["unrelated"]);
    let built = project.remove("unrelated").build("--final");
    assert_eq!([&built["version"], &built["uncommitted_changes"]], [&json!("1"), &json!(false)]);
    assert_eq!(files_in(&project.path("store")).len(), 3);
}

#[test]
fn finalize_keeps_the_tarballs_name_and_commit_and_refuses_a_corrupt_one() {
    let project = release();
    let dev = project.commit().build("--name other --tarball ../dev.tgz");
    let mut members = entries(&project.bytes(&dev));
    members.insert("packages/app.tgz".into(), plain(tar_of([])));
    project.file("../bad.tgz", tar_of(&members)).remove(project.cache()).commit();
    project.run("release finalize ../bad.tgz").fails_with(&["package 'app' does not have the digest"]);
    assert!(!project.path("../store").exists() && !project.path(".final_builds").exists());

    let finalized = project.run("release finalize ../dev.tgz --json").succeeds().json();
    assert_eq!([&finalized["name"], &finalized["version"]], ["other", "1"]);
    assert_eq!([&finalized["commit_hash"], &finalized["packages"]], [&dev["commit_hash"], &dev["packages"]]);
    project.remove(project.cache()).build("releases/other/other-1.yml --tarball ../final.tgz");
    project.run("release verify ../final.tgz").succeeds();
}

#[test]
fn vendoring_takes_the_newest_build_with_its_dependencies() {
    let (source, project) = (release(), release());
    source.package("libc", "").package("go", "dependencies: [libc]\nfiles: [app/main.c]");
    let vendor = |more: &[&str]| {
        project.run_args(&[&["package", "vendor", "go", source.root().to_str().unwrap()], more].concat())
    };
    vendor(&[]).fails_with(&["no release has been built"]);

    let built = source.build("--final");
    source.file("src/app/main.c", "not built yet");
    vendor(&["--prefix", "far"]).succeeds().prints(&["far-go", "far-libc"]);
    let lock =
        format!("name: far-go\nfingerprint: {}\ndependencies:\n- far-libc\n", field(&built, "go", "fingerprint"));
    assert_eq!(project.read("packages/far-go/spec.lock"), lock);
    let ours = project.remove(project.cache()).build("");
    assert_eq!(project.packed(&ours, "far-go"), source.packed(&built, "go"));

    let dev =
        project.run_args(&["release", "build", "--json", "--dir", source.root().to_str().unwrap()]).succeeds().json();
    project.package("go", "# my own");
    vendor(&[]).succeeds().says(&["1+dev.1", "replaced-packages"]);
    assert_eq!(files_in(&project.path("packages/go")), [project.path("packages/go/spec.lock")]);
    assert_eq!(files_in(&project.path(".boshpack/replaced-packages")).len(), 2);
    assert_eq!(field(&project.build(""), "go", "digest"), field(&dev, "go", "digest"));
    project
        .run_args(&["package", "vendor", "og", source.root().to_str().unwrap()])
        .fails_with(&["has no package 'og'"]);
}
