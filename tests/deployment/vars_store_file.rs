//! A vars store as a file: wherever it is and however it was saved, adding to it loses nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::{BOSHPACK, Project, REPOSITORY, Run, bosh_cli};

const LINE: &str = "deployment int m.yml --path /pw --vars-store";

fn project() -> Project {
    let project = Project::new();
    project.file("m.yml", "pw: ((pw))\nvariables: [{name: pw, type: password}]");
    project
}

/// Generates a password into `store`, and gives the line that should now be there.
fn add_to(project: &Project, store: &str) -> String {
    format!("pw: {}", project.run(&format!("{LINE} {store}")).succeeds().stdout)
}

/// Runs `script` in namespaces of its own, where it can mount. `$0` is boshpack.
fn in_namespaces(project: &Project, script: &str) -> Run {
    Run::of(project.command("unshare").args(["--map-root-user", "--mount", "sh", "-ec", script, BOSHPACK]))
}

#[test]
fn a_store_made_by_the_first_release_opens_and_takes_more() {
    let project = Project::new();
    let fixture = |name| fs::read_to_string(format!("{REPOSITORY}/tests/deployment/stored/{name}")).unwrap();
    project.file("m.yml", fixture("manifest.yml")).file("creds.yml", fixture("creds.yml"));
    let line = "deployment int m.yml --vars-store creds.yml --strict";
    assert_eq!(project.run(line).succeeds().stdout, fixture("interpolated.yml"));
    assert_eq!(project.read("creds.yml"), fixture("creds.yml"));

    let client = "- {name: client, type: certificate, options: {ca: authority, key_length: 2048}}\n";
    project.file("m.yml", fixture("manifest.yml") + client);
    assert_eq!(project.run(line).succeeds().says(&["Generated 1 variable"]).stdout, fixture("interpolated.yml"));
    assert!(project.read("creds.yml").starts_with(&fixture("creds.yml")));
    let store = project.run("deployment int creds.yml --json").succeeds().json();
    assert_eq!(store["client"]["ca"], store["authority"]["certificate"]);
}

#[test]
fn links_lead_to_the_store_whether_or_not_it_exists() {
    let project = project();
    project.file("vault/other", "").symlink("creds.yml", "links/next").symlink("links/next", "../vault/creds.yml");
    let added = add_to(&project, "creds.yml");
    assert_eq!((project.read("vault/creds.yml"), project.mode("vault/creds.yml")), (added, 0o600));
    project.file("vault/creds.yml", "old: 1\n");
    let added = add_to(&project, "creds.yml");
    assert_eq!(project.read("vault/creds.yml"), format!("old: 1\n{added}"));
    assert!(project.path("creds.yml").is_symlink() && project.path("links/next").is_symlink());

    project.symlink("unmounted.yml", "absent/creds.yml").symlink("loop.yml", "loop.yml");
    project.run(&format!("{LINE} unmounted.yml")).fails_with(&["link into", "no such folder"]);
    project.run(&format!("{LINE} loop.yml")).fails_with(&["loop.yml"]);
    assert!(!project.path("absent").exists());
}

#[test]
fn a_store_with_two_names_changes_under_both() {
    let project = project();
    project.file_with_mode("creds.yml", "{old: 1,      other: 2}", 0o640);
    fs::hard_link(project.path("creds.yml"), project.path("same.yml")).unwrap();
    let added = add_to(&project, "creds.yml");
    assert_eq!((project.read("same.yml"), project.mode("same.yml")), (format!("old: 1\nother: 2\n{added}"), 0o640));
}

#[test]
fn a_store_keeps_its_mode_unless_everyone_can_read_it() {
    for (before, after) in [(0o600, 0o600), (0o660, 0o660), (0o644, 0o600)] {
        let project = project();
        add_to(project.file_with_mode("creds.yml", "", before), "creds.yml");
        assert_eq!(project.mode("creds.yml"), after);
    }
}

#[test]
fn a_tilde_that_the_shell_left_is_the_home_folder() {
    let project = project();
    assert_eq!(add_to(&project, "~/creds.yml"), fs::read_to_string(project.home().join("creds.yml")).unwrap());
}

#[test]
fn text_that_is_there_stays_as_it_was_written() {
    for text in ["# Ask first.\nold: 1.10\n", "\u{feff}---\r\nold: 1\r\n", "old: 1", "old: 1\nold: 2\n", "# Empty.\n"] {
        let project = project();
        let added = add_to(project.file("creds.yml", text), "creds.yml");
        assert!(project.read("creds.yml").starts_with(text), "{text:?}");
        assert_eq!(add_to(&project, "creds.yml"), added);
    }
}

#[test]
fn a_store_that_cannot_be_appended_to_keeps_its_values() {
    let utf_16 = |to_bytes: fn(u16) -> [u8; 2]| "\u{feff}old: é\r\n".encode_utf16().flat_map(to_bytes).collect();
    let texts = ["{old: é}", "  old: é\n", "old: é\n...\n", "old: |\n  é"].map(|text| text.as_bytes().to_vec());
    for source in texts.into_iter().chain([utf_16(u16::to_le_bytes), utf_16(u16::to_be_bytes)]) {
        let project = project();
        let added = add_to(project.file("creds.yml", &source), "creds.yml");
        assert_eq!(project.read("creds.yml"), format!("old: é\n{added}"));
    }
    let project = project();
    project.file("creds.yml", "old: 1\n---\nlater: 2\n");
    project.run(&format!("{LINE} creds.yml")).fails_with(&["ignored-document", "nothing was saved"]);
    assert_eq!(project.read("creds.yml"), "old: 1\n---\nlater: 2\n");
}

#[test]
fn a_pipe_gives_values_and_takes_none() {
    let project = project();
    let run = |text| Run::of(project.command("bash").args(["-c", &format!("$0 {LINE} <(echo {text})"), BOSHPACK]));
    assert_eq!(run("pw: given").succeeds().stdout, "given\n");
    run("old: 1").fails_with(&["it is a pipe"]);
}

#[test]
#[ignore = "needs unshare"]
fn a_store_that_is_mounted_as_one_file_is_written_in_place() {
    for remount in ["", "mount --rbind box box; mount -o remount,bind,ro box;"] {
        let project = project();
        project.file_with_mode("host.yml", "old: 1\n", 0o640).file("box/creds.yml", "");
        let script = format!("{remount} mount --bind host.yml box/creds.yml; $0 {LINE} box/creds.yml");
        let password = in_namespaces(&project, &script).succeeds().stdout;
        assert_eq!((project.read("host.yml"), project.mode("host.yml")), (format!("old: 1\npw: {password}"), 0o640));
        assert_eq!(fs::read_dir(project.path("box")).unwrap().count(), 1);
    }
}

#[test]
#[ignore = "needs unshare"]
fn a_full_disk_leaves_the_store_as_it_was() {
    for second_name in ["", "ln disk/creds.yml disk/same.yml;"] {
        let project = project();
        let old = format!("old: {}\n", "x".repeat(4080));
        project.file("old.yml", &old).file("disk/.keep", "");
        let prepare = format!("mount -t tmpfs -o size=4k none disk; cp old.yml disk/creds.yml; {second_name}");
        let script = format!("{prepare} $0 {LINE} disk/creds.yml || cat disk/creds.yml");
        assert_eq!(in_namespaces(&project, &script).says(&["No space left"]).stdout, old);
    }
}

#[test]
#[ignore = "needs root"]
fn a_store_keeps_its_owner_and_needs_only_its_own_permission() {
    const NOBODY: u32 = 65_534;
    let project = project();
    project.file_with_mode("creds.yml", "old: 1\n", 0o600);
    std::os::unix::fs::chown(project.path("creds.yml"), Some(NOBODY), Some(NOBODY)).unwrap();
    add_to(&project, "creds.yml");
    assert_eq!(fs::metadata(project.path("creds.yml")).unwrap().uid(), NOBODY);

    // Without this capability root obeys modes.
    let powerless = format!("--bounding-set -dac_override {BOSHPACK} {LINE} locked/creds.yml");
    let run = || Run::of(project.command("setpriv").args(powerless.split(' ')));
    project.file_with_mode("locked/creds.yml", "old: 1\n", 0o400);
    run().fails_with(&["Permission denied"]);
    project.file_with_mode("locked/creds.yml", "old: 1\n", 0o600);
    Run::of(project.command("chmod").args(["555", "locked"])).succeeds();
    let password = run().succeeds().stdout;
    assert_eq!(project.read("locked/creds.yml"), format!("old: 1\npw: {password}"));
}

#[test]
#[ignore = "needs the bosh CLI"]
fn bosh_cli_reads_what_was_added_and_writes_the_same_files() {
    let arrange = || {
        let project = project();
        project.file("vault/first.yml", "# A comment.\r\nold: 1\r\n").symlink("dangling.yml", "vault/new.yml");
        fs::hard_link(project.path("vault/first.yml"), project.path("second.yml")).unwrap();
        project
    };
    let bosh = |project: &Project, store: &str| {
        let arguments = LINE.split(' ').skip(1).chain([store]);
        format!("pw: {}", Run::of(project.command(bosh_cli()).args(arguments)).succeeds().stdout)
    };
    for (given, real) in [("dangling.yml", "vault/new.yml"), ("second.yml", "vault/first.yml")] {
        let (ours, theirs) = (arrange(), arrange());
        assert_eq!(add_to(&ours, given), bosh(&ours, real));
        assert_eq!(bosh(&theirs, given), add_to(&theirs, real));
    }
}
