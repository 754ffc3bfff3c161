//! What boshpack 0.1.0 stored must open in every later version, and what it fingerprinted must keep its fingerprint.
//!
//! `stored.tgz` was made with that version, and is never made again. It holds:
//!
//! - `work/`, a release folder after `build --final` and then a dev build of an edit. Its `pre_packaging` wrote `final`
//!   and `dev` in those two builds.
//! - `store/`, its local blobstore, and `home/`, with the user's cache.
//! - `demo-1.tgz`, the final tarball.

use std::fs;

use serde_json::Value as Json;

use crate::fixture::{Release, SETTINGS, field, sha256};
use crate::support::{BOSHPACK, Project, REPOSITORY, Run};

fn stored() -> Project {
    let project = Project::new();
    let tarball = fs::File::open(format!("{REPOSITORY}/tests/release/stored.tgz")).unwrap();
    tar::Archive::new(flate2::read::GzDecoder::new(tarball)).unpack(project.path("..")).unwrap();
    project
}

fn stamp_in(project: &Project, built: &Json) -> Vec<u8> {
    project.packed(built, "made").remove("stamp").unwrap().content
}

#[test]
fn a_final_release_is_put_together_again_and_followed_by_the_next() {
    let project = stored();
    project.remove(project.cache()).remove(".boshpack").remove("blobs");
    let first = project.build("releases/demo/demo-1.yml");
    assert!(project.bytes(&first) == fs::read(project.path("../demo-1.tgz")).unwrap());
    project.run("blob sync").succeeds().says(&["1 blob downloaded"]);
    let second = project.build("--final");
    assert_eq!(second["version"], "2");
    assert_eq!(field(&second, "app", "digest"), field(&first, "app", "digest"));
}

#[test]
fn a_tarball_opens_in_every_command() {
    let project = stored();
    project.run("release inspect ../demo-1.tgz").succeeds().prints(&["web", "app", "fetched", "made"]);
    project.run("release verify ../demo-1.tgz").succeeds();
    project.run("job render web --from ../demo-1.tgz").succeeds().prints(&["serve 80"]);
    project.run("release diff ../demo-1.tgz .").succeeds().prints(&["package made: changed"]);
    project.run("release finalize ../demo-1.tgz").succeeds();
}

#[test]
fn dev_records_open_and_their_script_output_is_not_trusted() {
    let project = stored();
    let recorded = project.build(".boshpack/dev_releases/demo/1+dev.1.yml --offline --tarball ../dev.tgz");
    assert_eq!(stamp_in(&project, &recorded), b"dev");
    project.file("../other/config/final.yml", SETTINGS);
    project.run("package vendor fetched . --dir ../other").succeeds();
    project
        .run("package vendor made . --dir ../other")
        .fails_with(&["pre_packaging of package 'made'", "release build"]);

    let mut build = project.command(BOSHPACK);
    let run = Run::of(build.args(["release", "build", "--json", "--verbose"]).env("STAMP", "fresh"));
    let built = run.succeeds().says(&["Reusing package 'app'"]).json();
    assert_eq!((&built["version"], stamp_in(&project, &built)), (&"1+dev.2".into(), b"fresh".into()));
    project.run("package vendor made . --dir ../other").succeeds();
}

/// A change here restarts users' VMs. If it is meant, say so in CHANGELOG.md.
#[test]
fn packages_and_the_license_keep_their_fingerprints() {
    let project = stored();
    let built = project.remove(project.cache()).build("");
    let mirrored = project.build("--download-mirror https://Mirror.example.com/{host}");
    let found = [
        field(&built, "app", "fingerprint"),
        field(&built, "made", "fingerprint"),
        field(&built, "fetched", "fingerprint"),
        field(&mirrored, "fetched", "fingerprint"),
        built["license"]["fingerprint"].as_str().unwrap(),
        &sha256(&project.packed(&built, "fetched")["packaging"].content),
    ];
    let pinned = [
        "f6019f8facebbaec53a31283be591fca5847b9bf86ac4ad09db490cc1a1636bf",
        "4a98852700682aa7dd50cdc64b12694a451514230dbb84994eb90ea975ceda10",
        "9c022594c4f01f0e9797ab2563d7ff8e53b75262b1e36205b58749913ed699e8",
        "e45748b11f83338094adcfada7ea7c4bd3d02ac851fe329022b86596b77e8b50",
        "8d96dbc06d2fd329bdf501378cb494e04bbd653315d137c8880cd79ee90144b0",
        "609b22dfe857ef5871c01587de525e556ffd9bee5650e70499f093ac5ace5d08",
    ];
    assert_eq!(found, pinned);
}
