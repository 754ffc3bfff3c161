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

/// As a director exports it: no licence, no package that no job needs, and no list of a job's packages.
fn export(members: &Entries, stemcell: &str) -> Vec<u8> {
    let mut members = members.clone();
    let mut manifest: serde_json::Value = serde_yaml::from_slice(&members["release.MF"].content).unwrap();
    let fields = manifest.as_object_mut().unwrap();
    let mut packages = fields.remove("packages").unwrap();
    packages.as_array_mut().unwrap().retain(|package| package["name"] != "unused");
    members.retain(|name, _| name.starts_with("jobs/"));
    for package in packages.as_array_mut().unwrap() {
        let compiled = tar_of([(&"bin".to_owned(), &plain(stemcell))]);
        package["sha1"] = format!("sha256:{}", sha256(&compiled)).into();
        package["stemcell"] = stemcell.into();
        members.insert(format!("compiled_packages/{}.tgz", package["name"].as_str().unwrap()), plain(compiled));
    }
    fields.insert("compiled_packages".into(), packages);
    fields.remove("license");
    fields["jobs"][0].as_object_mut().unwrap().remove("packages");
    members.insert("release.MF".into(), plain(manifest.to_string()));
    tar_of(&members)
}

#[test]
fn a_release_does_not_differ_from_its_export_and_diff_says_what_it_could_not_compare() {
    let project = release();
    project.package("lib", "").package("unused", "").package("app", "files: ['app/*']\ndependencies: [lib]");
    let members = entries(&project.bytes(&project.build("--tarball ../source.tgz")));
    project.file("../noble.tgz", export(&members, "noble/1")).file("../jammy.tgz", export(&members, "jammy/1"));
    for pair in ["../source.tgz ../noble.tgz", "../noble.tgz ../source.tgz", ". ../noble.tgz"] {
        let run = project.run(&format!("release diff {pair} --exit-code")).succeeds().never_shows("hold the same");
        assert_eq!(run.says(&["package app, package lib", "package unused, license"]).stdout, "");
    }
    let result = project.run("release diff . ../noble.tgz --json").json();
    assert_eq!(result["not_compared"].as_array().unwrap().len(), 4);
    project.run("release diff ../noble.tgz ../noble.tgz --exit-code").succeeds().says(&["hold the same"]);
    project
        .run("release diff ../jammy.tgz ../noble.tgz --exit-code")
        .exits(1)
        .prints(&["stemcell: jammy/1 -> noble/1"]);

    project.file("jobs/web/spec", project.read("jobs/web/spec").replace("[app]", "[app, unused]"));
    let run = project.run("release diff ../noble.tgz .").succeeds();
    assert_eq!(
        run.stdout,
        "job web: changed\n  package unused: added\n  file job.MF: changed\npackage unused: added\n"
    );
}

#[test]
fn diff_sees_other_script_output_under_one_fingerprint() {
    let project = release();
    project.file("packages/app/pre_packaging", "cp \"$RELEASE_DIR/outside\" .\n");
    project.file("outside", "one").build("--tarball ../one.tgz");
    project.file("outside", "two").build("--tarball ../two.tgz --rebuild");
    let run = project.run("release diff ../one.tgz ../two.tgz --exit-code").exits(1);
    run.prints(&["its fingerprint is the same", "file outside: changed"]);
    project.run("release diff ../one.tgz .").succeeds().says(&["output of pre_packaging"]).never_shows("hold the same");
}
