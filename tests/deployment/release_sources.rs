//! Releases that are given as a folder of them, as a git revision, or as a recorded version.

use std::fs;

use crate::shop::{self, MANIFEST, shop, verdicts};
use crate::support::{Project, Run};

fn git(project: &Project, dir: &str, line: &str) -> Run {
    let settings = ["user.name=Tester", "user.email=tester@example.com", "protocol.file.allow=always"];
    let mut git = project.command("git");
    git.args(["-C", dir]).args(settings.iter().flat_map(|setting| ["-c", setting]));
    Run::of(git.args(line.split_whitespace())).succeeds()
}

/// Commits all of `dir`, which becomes a repository if it is none yet.
fn commit(project: &Project, dir: &str, tag: &str) {
    for line in ["init", "add .", "commit -m Change", &format!("tag {tag}")] {
        git(project, dir, line);
    }
}

fn set_db_template(project: &Project, text: &str) {
    project.file("demo/jobs/db/templates/conf.hbs", text);
}

fn render(project: &Project, flags: &str) -> Run {
    project.run(&format!("deployment render shop.yml --instance db/0 {flags}"))
}

/// Final versions 1 and 2, whose `db` writes "one" and "two". The folder's writes "three", and the cache is empty.
fn with_final_versions() -> Project {
    let project = shop();
    let settings = "name: demo\nblobstore: {provider: local, options: {blobstore_path: ../store}}\n";
    project.file("demo/config/final.yml", settings);
    for text in ["one", "two"] {
        set_db_template(&project, text);
        shop::package(&project, "demo", "library", "[]", text);
        commit(&project, "demo", text);
        project.run("release build --dir demo --final").succeeds();
    }
    set_db_template(&project, "three");
    fs::remove_dir_all(project.home().join(".cache")).unwrap();
    project
}

#[test]
fn a_folder_of_releases_gives_each_manifest_its_version() {
    let project = shop();
    for version in ["9.1", "10", "9.0"] {
        set_db_template(&project, &format!("is {version}"));
        project.run(&format!("release build --dir demo --version {version} --tarball all/{version}.tgz")).succeeds();
    }
    project.file("all/notes.txt", "").file("all/other/file", "").file("stemcell.MF", "");
    Run::of(project.command("tar").args(["czf", "all/stemcell.tgz", "stemcell.MF"])).succeeds();
    project.run("job bundle db --dir demo --out all/db.tgz").succeeds();
    for (wanted, given) in [("latest", "is 10"), ("'9.0'", "is 9.0"), ("9.latest", "is 9.1")] {
        project.file("shop.yml", MANIFEST.replace("latest", wanted));
        render(&project, "--releases all --strict").succeeds().prints(&[given]);
    }
    shop::release(&project, "mine");
    project.file("shop.yml", MANIFEST.replace("latest", "'10'"));
    render(&project, "--releases all --release mine").succeeds().prints(&["port=5432"]);
    render(&project, "--releases .").succeeds().prints(&["is 9.0"]);
    shop::release(&project, "all/checkout");
    render(&project, "--releases all").succeeds().prints(&["is 10"]);

    render(&project, "--releases demo").fails_with(&["demo is one release"]);
    project.file("all/cut.tgz", &fs::read(project.path("all/10.tgz")).unwrap()[..40]);
    render(&project, "--releases all --releases gone").fails_with(&["all/cut.tgz is not a sound", "cannot list gone"]);
}

#[test]
#[ignore = "needs git"]
fn a_revision_is_the_folder_as_it_was_checked_out() {
    let project = shop();
    project.file(".gitattributes", "*.c export-ignore\n").file("shared/conf", "first");
    fs::remove_file(project.path("demo/jobs/db/templates/conf.hbs")).unwrap();
    project.symlink("demo/jobs/db/templates/conf.hbs", "../../../../shared/conf");
    commit(&project, ".", "v@1");
    let diff = |old: &str| project.run(&format!("deployment diff shop.yml --release demo --old-release {old}"));
    assert_eq!(diff("demo@HEAD").succeeds().stdout, "5 instances unchanged\n");
    project.file("shared/conf", "{{fail \"second\"}}");
    commit(&project, ".", "v2");
    project.file("shared/conf", "third").file("demo/src/library.c", "2");
    let status = git(&project, ".", "status --porcelain").stdout;

    let run = diff("demo=demo@v@1").succeeds().prints(&["-first", "+third", "because library changes"]);
    assert_eq!(verdicts(&run), ["db/0-1: restart"]);
    diff("demo@HEAD@{0}").fails_with(&["--> demo@HEAD@{0}/jobs/db/templates/conf.hbs:1"]);
    diff("demo@v3").fails_with(&["cannot read demo@v3: git has no commit 'v3'"]);
    diff("demo@--all").fails_with(&["git has no commit '--all'"]);
    diff("shared@v2").fails_with(&["shared was not a release folder then"]);
    assert_eq!(git(&project, ".", "status --porcelain").stdout, status);
}

#[test]
#[ignore = "needs git"]
fn a_revision_has_its_submodules_and_leaves_nothing_behind() {
    let project = shop();
    render(&project, "--release demo@HEAD").fails_with(&["demo is not in git"]);
    project.file("library/code.c", "1").file("demo/packages/library/spec", "name: library\nfiles: ['library/*.c']");
    commit(&project, "library", "v1");
    git(&project, "demo", "init");
    git(&project, "demo", &format!("submodule add {} src/library", project.path("library").display()));
    commit(&project, "demo", "v1");
    project.file("demo/src/library/code.c", "2").file("temporary/.keep", "");
    commit(&project, "demo/src/library", "v2");
    commit(&project, "demo", "v2");

    let mut boshpack = project.command(crate::support::BOSHPACK);
    boshpack.args("deployment diff shop.yml --old-release demo@v1 --new-release demo@v2".split(' '));
    Run::of(boshpack.env("TMPDIR", project.path("temporary"))).succeeds().prints(&["because library changes"]);
    assert_eq!(fs::read_dir(project.path("temporary")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs git"]
fn a_partial_clone_downloads_nothing_and_its_absent_sources_are_not_taken_for_unchanged() {
    let project = shop();
    project
        .file("demo/src/extra.c", "only in the first")
        .file("demo/packages/library/spec", "name: library\nfiles: ['*.c']");
    commit(&project, "demo", "v1");
    project.file("demo/src/extra.c", "2");
    commit(&project, "demo", "v2");
    git(&project, "demo", "config uploadpack.allowFilter true");
    git(&project, ".", &format!("clone --filter=blob:none file://{} partial", project.path("demo").display()));
    let run = project.run("deployment diff shop.yml --old-release partial@v1 --new-release partial").succeeds();
    assert_eq!(verdicts(&run.prints(&["cannot be compared: partial@v1/packages/"])), ["db/0-1: may change"]);
}

#[test]
#[ignore = "needs git"]
fn a_revision_has_the_blobs_of_the_work_tree() {
    let project = shop();
    let digest = hex::encode(<sha1::Sha1 as sha1::Digest>::digest("big"));
    project.file("demo/config/blobs.yml", format!("big.tgz: {{size: 3, sha: {digest}}}"));
    project.file("demo/blobs/big.tgz", "big").file("demo/.gitignore", "blobs");
    project.file("demo/packages/library/spec", "name: library\nfiles: [big.tgz]");
    commit(&project, "demo", "v1");
    project.run("deployment diff shop.yml --old-release demo@v1 --new-release demo --exit-code").succeeds();
}

#[test]
#[ignore = "needs git"]
fn a_recorded_version_comes_from_the_blobstore_or_from_its_commit() {
    let project = with_final_versions();
    let versions = "--old-release demo/releases/demo/demo-1.yml --new-release demo/releases/demo/demo-2.yml";
    let diff = || project.run(&format!("deployment diff shop.yml {versions}"));
    diff().succeeds().prints(&["-one", "+two", "because library changes"]);

    fs::remove_dir_all(project.home().join(".cache")).unwrap();
    project.file("demo/config/final.yml", "name: demo\nblobstore: {provider: s3, options: {host: 127.0.0.1}}");
    diff().succeeds().prints(&["-one", "+two"]);
    fs::remove_dir_all(project.path("demo/.git")).unwrap();
    diff().fails_with(&["job 'db' is missing", "demo-2.yml", "pass --fetch"]).never_shows("'app' is missing");

    project.file("copy.yml", project.read("demo/releases/demo/demo-1.yml"));
    render(&project, "--release copy.yml").fails_with(&["copy.yml is in no release folder"]);
}

#[test]
fn a_job_that_was_recorded_with_sha1_is_found_in_the_folder() {
    let project = shop();
    project.file("demo/jobs/db/spec", "name: db\ntemplates: {a: a}\n").file("demo/jobs/db/templates/a", "plain");
    let sha1 = |text: &str| hex::encode(<sha1::Sha1 as sha1::Digest>::digest(text));
    let files = [("job.MF", &*project.read("demo/jobs/db/spec")), ("monit", ""), ("templates/a", "plain")]
        .map(|(path, content)| format!("{path}{}100644", sha1(content)));
    let job = format!("{{name: db, version: {}, sha1: {}}}", sha1(&format!("v2{}", files.concat())), sha1(""));
    project.file("demo/releases/demo-1.yml", format!("name: demo\nversion: '1'\njobs: [{job}]"));
    render(&project, "--release demo/releases/demo-1.yml").succeeds().prints(&["plain"]);
    project.file("demo/jobs/db/templates/a", "edited");
    render(&project, "--release demo/releases/demo-1.yml").fails_with(&["job 'db'", "in no final index"]);
}
