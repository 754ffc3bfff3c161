//! Packages with symbolic links to folders. Each fingerprint here is the one that `bosh create-release` gives.

use crate::fixture::{Release, field, names, release};
use crate::support::{Project, Run, bosh_cli};

const ALL: &str = "files: ['app/**/*']";

/// The name and the target of each.
type Links = &'static [(&'static str, &'static str)];

/// A spec, links to add beside `app/lib/libx.so -> libx.so.1`, and the start of the fingerprint.
const TREES: &[(&str, Links, &str)] = &[
    (ALL, &[("lib64", "lib")], "e2320b7de44f"),
    (ALL, &[("loop", ".")], "0bb94e1fd15a"),
    (ALL, &[("lib/up", "..")], "4854b39ee0e3"),
    (ALL, &[("lib64", "lib"), ("lib32", "lib64")], "11a7e99f5f81"),
    (ALL, &[("lib64", "lib"), ("lib/d", "no")], "211cac51872b"),
    ("files: ['app/**']", &[("lib64", "lib"), ("lib/d", "no")], "e2320b7de44f"),
    ("files: [app/lib/*, app/lib64, app/lib64/*]", &[("lib64", "lib")], "e2320b7de44f"),
    ("files: ['app/**/*']\nexcluded_files: [app/lib64/*]", &[("lib64", "lib")], "87c73cb10a1c"),
    ("files: ['app/**/*']\nexcluded_files: [app/lib64]", &[("lib64", "lib")], "363d1713bea8"),
];

fn with_links(spec: &str, links: Links) -> Project {
    let project = release();
    project.remove("src/app").package("app", spec).file("src/app/lib/libx.so.1", "x");
    for (name, target) in [("lib/libx.so", "libx.so.1")].iter().chain(links) {
        project.symlink(&format!("src/app/{name}"), target);
    }
    project
}

#[test]
fn links_behind_a_linked_folder_count_as_they_do_for_bosh() {
    for (spec, links, fingerprint) in TREES {
        assert_eq!(
            field(&with_links(spec, links).build(""), "app", "fingerprint")[..12],
            **fingerprint,
            "{spec} {links:?}"
        );
    }
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_gives_those_fingerprints() {
    for (spec, links, fingerprint) in TREES {
        let project = with_links(spec, links);
        // bosh copies the files in a random order, and fails for some orders.
        let mut runs = (0..20).map(|_| Run::of(project.command(bosh_cli()).arg("create-release")));
        runs.find(|run| run.code == Some(0)).expect(spec).prints(&[&format!("app/{fingerprint}")]);
    }
}

#[test]
fn nothing_is_packed_or_compared_beneath_a_packed_link() {
    let project = with_links(ALL, &[("lib64", "lib")]);
    let built = project.file("packages/app/pre_packaging", "").build("");
    assert_eq!(
        names(&project.packed(&built, "app")),
        ["app/lib/libx.so", "app/lib/libx.so.1", "app/lib64", "packaging"]
    );
    project.remove("packages/app/pre_packaging").build("--tarball ../old.tgz");
    let run = project.file("src/app/new", "").run("release diff ../old.tgz .").succeeds();
    assert_eq!(run.stdout, "package app: changed\n  file app/new: added\n");
}

#[test]
fn loops_that_bosh_would_follow_for_ever_are_packed() {
    let project = with_links(ALL, &[("one", "."), ("two", ".")]);
    assert_eq!(project.packed(&project.build(""), "app").len(), 5);
}
