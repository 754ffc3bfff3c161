//! `inspect`, `verify` and `diff`, on sound tarballs and on hostile ones.

use std::io::Write;

use serde_json::json;
use sha1::{Digest, Sha1};

use crate::fixture::{Entries, Entry, Release, entries, noise, plain, release, sha256, tar_of};
use crate::support::{BOSHPACK, Project, Run};

/// A built release, as `bad.tgz`, after `change` has had its members.
fn altered(change: impl FnOnce(&mut Entries)) -> Project {
    let project = release();
    let mut members = entries(&project.bytes(&project.build("")));
    change(&mut members);
    project.file("bad.tgz", tar_of(&members));
    project
}

fn in_manifest(members: &mut Entries, old: &str, new: &str) {
    let text = String::from_utf8(members["release.MF"].content.clone()).unwrap();
    assert!(text.contains(old), "no {old} in {text}");
    members.insert("release.MF".into(), plain(text.replace(old, new)));
}

/// Changes the files within a member, and gives the manifest its new digest.
fn repack(members: &mut Entries, member: &str, change: impl FnOnce(&mut Entries)) {
    let (old, mut files) = (sha256(&members[member].content), entries(&members[member].content));
    change(&mut files);
    in_manifest(members, &old, &sha256(tar_of(&files)));
    members.insert(member.into(), plain(tar_of(&files)));
}

#[test]
fn a_compiled_release_with_sha1_digests_is_read() {
    let project = altered(|members| {
        let package = members.remove("packages/app.tgz").unwrap();
        let old = format!("{}\n  stemcell: ubuntu-noble/1.5", hex::encode(Sha1::digest(&package.content)));
        in_manifest(members, &format!("sha256:{}", sha256(&package.content)), &old);
        in_manifest(members, "\npackages:", "\ncompiled_packages:");
        members.insert("./compiled_packages/app.tgz".into(), package);
    });
    project.run("release inspect bad.tgz").succeeds().prints(&[
        "0+dev.1",
        "web",
        "COMPILED PACKAGE",
        "ubuntu-noble/1.5",
    ]);
    assert_eq!(
        project.run("release inspect bad.tgz --json").json()["compiled_packages"][0]["stemcell"],
        "ubuntu-noble/1.5"
    );
    project.run("release verify bad.tgz").succeeds().prints(&["is sound: 1 job and 1 package"]);
    assert_eq!(project.run("release diff bad.tgz . --exit-code").succeeds().stdout, "");
    project.run("release finalize bad.tgz").fails_with(&["compiled release"]);
}

#[test]
fn an_absent_package_fails_even_inspect() {
    let project = altered(|members| drop(members.remove("packages/app.tgz")));
    for command in ["inspect", "verify", "finalize"] {
        project
            .run(&format!("release {command} bad.tgz"))
            .fails_with(&["lists package 'app', but holds no packages/app.tgz"]);
    }
}

#[test]
fn verify_reports_every_broken_digest_and_reference() {
    let project = altered(|members| {
        members.get_mut("license.tgz").unwrap().content.push(0);
        in_manifest(members, "dependencies: []", "dependencies: [app, ghost]");
        repack(members, "jobs/web.tgz", |files| {
            files.retain(|name, _| name == "job.MF");
            files.insert("job.MF".into(), plain("name: other\ntemplates: {run.erb: bin/run}\npackages: [gone]\n"));
        });
    });
    project.run("release verify bad.tgz").fails_with(&[
        "the license does not have the digest",
        "package 'app' needs package 'ghost'",
        "cycle: app -> app",
        "job 'web' does not have the fingerprint",
        "calls itself 'other'",
        "job 'web' needs package 'gone'",
        "run.erb",
        "no monit",
        "files of package 'app' do not give its fingerprint",
    ]);
}

#[test]
fn entries_that_would_leave_the_folder_are_refused() {
    let link = Entry { link: Some("/tmp".into()), ..plain("") };
    let attacks = [vec![("../x", plain(""))], vec![("/x", plain(""))], vec![("a", link), ("a/x", plain(""))]];
    for attack in attacks {
        let add =
            |files: &mut Entries| files.extend(attack.iter().map(|(name, entry)| (name.to_string(), entry.clone())));
        let project = altered(add);
        for command in ["inspect bad.tgz", "verify bad.tgz", "finalize bad.tgz", "diff bad.tgz ."] {
            project.run(&format!("release {command}")).fails_with(&["would leave the folder"]);
        }
        let project = altered(|members| repack(members, "packages/app.tgz", add));
        project.run("release verify bad.tgz").fails_with(&["packages/app.tgz is refused"]);
        let project = altered(|members| repack(members, "jobs/web.tgz", add));
        project.run("release finalize bad.tgz").fails_with(&["jobs/web.tgz is refused"]);
    }
    let project = altered(|members| in_manifest(members, "- name: app", "- name: ../../app"));
    project.run("release finalize bad.tgz").fails_with(&["cannot be the name of a package"]);
}

#[test]
fn a_tarball_that_expands_too_far_is_refused_from_its_header() {
    let project = Project::new();
    let bomb = |kind: tar::EntryType, size: u64| {
        let mut header = tar::Header::new_gnu();
        header.set_path("big").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&[header.as_bytes(), &vec![b'a'; 3 << 20][..]].concat()).unwrap();
        project.file("bomb.tgz", gzip.finish().unwrap()).run("release inspect bomb.tgz")
    };
    bomb(tar::EntryType::Regular, 1 << 40).fails_with(&["expands past the limit", "BOSHPACK_EXPANSION_LIMIT_MIB"]);
    bomb(tar::EntryType::GNULongName, 1 << 40).fails_with(&["over the limit of 1 MiB"]);
    bomb(tar::EntryType::Fifo, 0).fails_with(&["not a file, a folder or a link"]);

    let project = release();
    project.file("src/app/zeros", vec![0; 3 << 20]).build("--tarball out.tgz");
    let mut verify = project.command(BOSHPACK);
    Run::of(verify.args(["release", "verify", "out.tgz"]).env("BOSHPACK_EXPANSION_LIMIT_MIB", "2"))
        .fails_with(&["limit of 2 MiB"]);
}

#[test]
fn a_file_that_is_cut_short_or_no_tarball_is_named_as_such() {
    let project = release();
    let whole = project.bytes(&project.file("src/app/big", noise(1, 100_000)).build(""));
    let plain = crate::fixture::gunzip(&whole);
    let secret = "password: hunter2\n".repeat(100);
    for bytes in
        [&whole[..whole.len() / 2], &whole[..whole.len() - 3], &plain[..plain.len() / 2], &[], secret.as_bytes()]
    {
        for command in ["inspect", "verify"] {
            let run = project.file("bad.tgz", bytes).run(&format!("release {command} bad.tgz"));
            run.fails_with(&["bad.tgz is not a sound tarball"]).never_shows("hunter2");
        }
    }
    project.file("padded.tgz", [whole, vec![0; 5000]].concat()).run("release verify padded.tgz").succeeds();
    project.run("release inspect src").fails_with(&["not a tarball"]);
}

#[test]
fn diff_names_files_dependencies_and_properties() {
    let project = release();
    let spec =
        |properties| format!("name: web\ntemplates: {{run.erb: bin/run}}\npackages: [app]\nproperties:\n{properties}");
    project.file("jobs/web/spec", spec("  port: {default: 80}\n  old: {}\n  key: {secret: true, default: hunter1}\n"));
    project.file("src/app/gone.c", "").package("dropped", "").build("--tarball ../old.tgz");
    project.file(
        "jobs/web/spec",
        spec("  port: {default: [81]}\n  new: {default: x}\n  key: {secret: true, default: hunter2}\n"),
    );
    project.remove("src/app/gone.c").remove("packages/dropped").file("src/app/main.c", "").file("src/app/new.c", "");
    project.package("lib", "").package("app", "files: ['app/*']\ndependencies: [lib]").build("--tarball ../new.tgz");

    let expected = "\
job web: changed
  file job.MF: changed
  property key: default \"(secret)\" -> \"(secret)\"
  property new: added, with default \"x\"
  property old: removed
  property port: default 80 -> [81]
package app: changed
  dependency lib: added
  file app/gone.c: removed
  file app/main.c: changed
  file app/new.c: added
package dropped: removed
package lib: added
";
    assert_eq!(project.run("release diff ../old.tgz ../new.tgz").succeeds().stdout, expected);
    assert_eq!(project.run("release diff ../old.tgz . --exit-code").exits(1).stdout, expected);
    let differences = project.run("release diff ../old.tgz . --json").succeeds().never_shows("hunter").json();
    assert_eq!(
        differences["jobs"][0]["properties"][3],
        json!({"name": "port", "change": "changed", "old_default": 80, "new_default": [81]})
    );
    assert_eq!(project.run("release diff ../new.tgz . --exit-code").succeeds().stdout, "");
}
