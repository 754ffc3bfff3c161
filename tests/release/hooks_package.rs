//! The generated package that carries the hooks binary.

use crate::fixture::{Release, field, release};
use crate::support::{Project, Run};

const LOAD: u32 = 1;
const INTERPRETER: u32 = 3;

fn with_hooks() -> Project {
    let project = release();
    let spec = "name: web\ntemplates: {hooks.yml: config/hooks.yml}\npackages: [boshpack]\nhooks: [drain]\n";
    project.file("jobs/web/spec", spec).file("jobs/web/templates/hooks.yml", "drain: []\n");
    project
}

/// A 64-bit ELF file for x86-64, whose one segment is all of it.
fn program(segment_type: u32) -> Vec<u8> {
    let mut bytes = vec![0; 128];
    let fields: [(usize, &[u8]); 9] = [
        (0, b"\x7fELF\x02\x01\x01"),
        (16, &[2]),  // It is an executable,
        (18, &[62]), // for this processor,
        (24, &[64]), // and starts here.
        (32, &[64]), // The table of segments is here,
        (54, &[56]), // with entries of this size,
        (56, &[1]),  // and this many of them.
        (64, &segment_type.to_le_bytes()),
        (96, &[128]),
    ];
    for (offset, value) in fields {
        bytes[offset..offset + value.len()].copy_from_slice(value);
    }
    bytes
}

fn patched(offset: usize, value: u8) -> Vec<u8> {
    let mut bytes = program(LOAD);
    bytes[offset] = value;
    bytes
}

#[test]
fn a_job_with_hooks_brings_in_the_hooks_package() {
    let project = with_hooks();
    let built = project.file("../program", program(LOAD)).build("--hooks-binary ../program");
    assert_eq!(built["jobs"][0]["packages"], serde_json::json!(["demo-hooks"]));
    for (name, entry) in project.packed(&built, "demo-hooks") {
        project.file(&format!("../compile/{name}"), entry.content);
    }
    let mut packaging = project.command("bash");
    packaging.arg("packaging").current_dir(project.path("../compile")).env("BOSH_INSTALL_TARGET", "../installed");
    Run::of(&mut packaging).succeeds();
    assert_eq!(std::fs::read(project.path("../installed/bin/boshpack-hooks")).unwrap(), program(LOAD));
    assert_eq!(project.mode("../installed/bin/boshpack-hooks"), 0o755);

    for other in [patched(127, 1), patched(18, 183)] {
        let other = project.file("../program", other).build("--hooks-binary ../program");
        assert_ne!(field(&other, "demo-hooks", "fingerprint"), field(&built, "demo-hooks", "fingerprint"));
    }
    project
        .package("demo-hooks", "")
        .run("release build --hooks-binary ../program")
        .fails_with(&["rename this package"]);
}

#[test]
fn a_binary_that_a_stemcell_could_not_run_is_refused() {
    let project = with_hooks();
    let (for_freebsd, object_file, library) = (patched(7, 9), patched(16, 1), patched(24, 0));
    for (bytes, phrase) in [
        (b"#!/bin/sh\n".to_vec(), "not a Linux program"),
        (b"\x7fELF and no more".to_vec(), "not a Linux program"),
        (Vec::new(), "not a Linux program"),
        (for_freebsd, "not a Linux program"),
        (object_file, "not a Linux program"),
        (library, "not a Linux program"),
        (program(LOAD)[..125].to_vec(), "is cut short"),
        (program(INTERPRETER), "is not static"),
    ] {
        project
            .file("../program", bytes)
            .run("release build --hooks-binary ../program")
            .fails_with(&[phrase, "../program"]);
    }
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        project.run("release build --hooks-binary /bin/sh").fails_with(&["is not static"]);
    }
}

/// A change here restarts the VMs of every job with hooks. It should come only from raising `HOOKS_VERSION`.
#[test]
fn the_fingerprint_of_our_own_binary_is_its_version_and_processor() {
    let project = with_hooks();
    let listed = project.run("release build --list").succeeds();
    listed.prints(&["package demo-hooks 6feb1902136c66f781f6ef2d6f14a5cbbdfca4647435d95cd8e55b847b095ebe"]);
}
