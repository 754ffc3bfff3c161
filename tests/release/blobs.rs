//! The `blob` commands and blobs in a build, with a local blobstore.

use std::fs;

use sha1::{Digest, Sha1};

use crate::fixture::{Release, field, files_in, names, release, sha256};

#[test]
fn a_blob_goes_to_the_store_and_comes_back() {
    let project = release();
    project.blob("app/a b.tgz", "one");
    assert_eq!(project.read("config/blobs.yml"), format!("app/a b.tgz:\n  size: 3\n  sha: sha256:{}\n", sha256("one")));
    project.run("blob list").succeeds().prints(&["app/a b.tgz", "(local)"]);

    let uploaded = project.run("blob upload --json").succeeds().json();
    assert_eq!(project.read(&format!("../store/{}", uploaded[0]["object_id"].as_str().unwrap())), "one");
    assert_eq!(project.blob("app/a b.tgz", "one").run("blob list --json").json(), uploaded);
    assert_eq!(project.remove("blobs").run("blob sync --json").succeeds().json(), uploaded);
    assert_eq!(project.read("blobs/app/a b.tgz"), "one");
    project.remove("../store").run("blob sync").succeeds().says(&["0 blobs downloaded"]);

    project.run_args(&["blob", "remove", "app/a b.tgz"]).succeeds();
    assert_eq!(project.read("config/blobs.yml"), "{}\n");
    assert!(files_in(&project.path("blobs")).is_empty());
    project.run("blob remove other").succeeds().says(&["no blob 'other'"]);
}

#[test]
fn other_records_keep_their_bytes() {
    let project = release();
    let (first, last) = (
        format!("---\r\n# why\r\na2:\r\n    sha: '{}'   # old\r\n", "1".repeat(40)),
        format!("\r\n# more\r\nb: {{size: 1, sha: {}}}", "a".repeat(40)),
    );
    project.file("config/blobs.yml", format!("{first}{last}")).blob("a10", "x");
    assert_eq!(
        project.read("config/blobs.yml"),
        format!("{first}a10:\r\n  size: 1\r\n  sha: sha256:{}\r\n{last}", sha256("x"))
    );
    project.run("blob remove a10").succeeds();
    assert_eq!(project.read("config/blobs.yml"), format!("{first}{last}"));

    project.file("config/blobs.yml", format!("# kept\n{{b: {{size: 1, sha: {}}}}}", "a".repeat(40))).blob("c", "x");
    assert_eq!(project.run("blob list --json").json().as_array().unwrap().len(), 2);
    assert!(project.read("config/blobs.yml").starts_with("# kept\nb:\n"));
}

#[test]
fn paths_that_leave_their_folder_are_refused() {
    let project = release();
    project.run("blob add LICENSE ../x").fails_with(&["'../x' leaves blobs/"]);
    project.run("blob remove ../LICENSE").fails_with(&["leaves blobs/"]);
    project.blob("a", "x").run("blob add LICENSE a/b").fails_with(&["cannot both be files"]);
    project.file("config/blobs.yml", format!("b: {{object_id: ../work/LICENSE, sha: 'sha256:{}'}}", sha256("MIT\n")));
    project.run("blob sync").fails_with(&["leaves the blobstore"]);
}

#[test]
fn a_blob_that_was_never_uploaded_is_not_passed_over() {
    let project = release();
    project.package("images", "files: ['img/*']").blob("img/a", "a").blob("img/b", "b").build("");
    project.remove("blobs/img/b").run("release build").fails_with(&["blob 'img/b'", "never uploaded"]);
}

#[test]
fn an_edited_blob_is_neither_built_nor_uploaded_nor_lost() {
    let project = release();
    project.blob("app/a", "right").file("blobs/app/a", "wrong");
    for command in ["release build", "blob upload", "blob sync"] {
        project.run(command).fails_with(&["blob 'app/a' has changed", "blob add"]);
    }
    assert!(!project.path("../store").exists());

    project.file("blobs/app/a", "right").run("blob upload").succeeds();
    project.file("blobs/app/a", "my work").file("blobs/stray", "mine").run("release build").fails_with(&["blob sync"]);
    project.run("blob sync").succeeds().says(&["replaced-blobs", "blobs/stray is not in"]);
    project.build("");
    assert_eq!([project.read("blobs/app/a"), project.read("blobs/stray")], ["right", "mine"]);
    assert_eq!(fs::read(&files_in(&project.path(".boshpack/replaced-blobs"))[0]).unwrap(), b"my work");
}

#[test]
fn a_build_fetches_only_the_blobs_that_it_must_pack() {
    let project = release();
    project.blob("app/used", "used").blob("unused", "unused").run("blob upload").succeeds();
    let built = project.build("");
    assert_eq!(project.remove("blobs").build("--offline"), built);
    assert!(!project.path("blobs").exists());

    let listed = project.remove(project.cache()).run("release build --list --offline").succeeds();
    assert!(listed.stdout.contains(field(&built, "app", "fingerprint")));
    assert_eq!(project.build(""), built);
    assert_eq!(files_in(&project.path("blobs")), [project.path("blobs/app/used")]);
}

#[test]
fn sha1_records_are_checked_and_offline_names_all_that_is_missing() {
    let project = release();
    let records = format!(
        "app/new: {{size: 3, object_id: n, sha: 'sha256:{}'}}\napp/old: {{size: 3, object_id: o, sha: {}}}\n",
        sha256("new"),
        hex::encode(Sha1::digest("old"))
    );
    project.file("config/blobs.yml", records).file("../store/n", "new").file("../store/o", "bad");
    project.file("packages/far/spec.lock", "name: far\nfingerprint: abc\n");
    project.file(
        ".final_builds/packages/far/index.yml",
        format!("builds:\n  abc: {{version: abc, blobstore_id: f, sha1: {}}}", "a".repeat(40)),
    );
    project.run("release build --offline").fails_with(&[
        "blob 'app/new' is missing",
        "blob 'app/old' is missing",
        "package 'far' is missing",
    ]);

    project
        .remove("packages/far")
        .run("release build")
        .fails_with(&["blob 'app/old'", &hex::encode(Sha1::digest("bad"))]);
    assert!(!project.path("blobs/app/old").exists());
    let built = project.file("../store/o", "old").build("");
    assert_eq!(names(&project.packed(&built, "app")), ["app/main.c", "app/new", "app/old", "packaging"]);
}

#[test]
fn a_blobstore_is_set_up_only_for_a_transfer_and_names_what_it_cannot_do() {
    let project = release();
    let options = "bucket_name: b, host: 127.0.0.1, port: 9, signature_version: 2, regoin: x";
    project.file("config/final.yml", format!("name: demo\nblobstore: {{provider: s3, options: {{{options}}}}}"));
    project.file("config/private.yml", "blobstore: {options: {secret_access_key: hunter2, access_key_id: [hunter2]}}");
    project.blob("app/a", "a").build("");
    let run =
        project.run("blob upload").fails_with(&["'signature_version' is not supported", "did you mean 'region'?"]);
    run.never_shows("hunter2");

    project.file("config/final.yml", "blobstore: {provider: s3, options: {bucket_name: b, host: 127.0.0.1, port: 9}}");
    project
        .run("blob upload")
        .fails_with(&["'access_key_id' must be a string", "private.yml:1"])
        .never_shows("hunter2");
    project.remove("config/private.yml").run("blob upload").fails_with(&["read-only without credentials"]);
    project
        .file("config/final.yml", "blobstore: {provider: dav}")
        .run("blob upload")
        .fails_with(&["use local, s3 or gcs"]);
    project.file("config/final.yml", "name: demo").run("blob upload").fails_with(&["no blobstore"]);
}

#[test]
fn without_its_blobs_a_dev_build_takes_a_package_that_is_already_final() {
    let project = release();
    project.blob("app/a", "a").run("blob upload").succeeds();
    let first = project.build("--final");
    let run = project.remove("blobs").remove(project.cache()).run("release build --json").succeeds();
    assert_eq!(run.stderr.matches("Downloaded").count(), 1);
    assert_eq!(run.says(&["Downloaded package 'app'"]).json()["packages"], first["packages"]);
    assert!(!project.path("blobs").exists());
}
