//! The real bosh CLI builds what `release eject` writes.

use crate::eject::{eject, guarded_release};
use crate::fixture::{Release, release};
use crate::support::{Project, REPOSITORY, Run};
use crate::with_bosh::{bosh, essence};

/// Builds a clone of the ejected folder with both tools, and leaves bosh's tarball in `../theirs.tgz`.
fn both_build_the_same(project: &Project) {
    for line in
        ["-C ../plain init -q", "-C ../plain add -A", "-C ../plain commit -qm eject", "clone -q ../plain ../clone"]
    {
        project.git(line);
    }
    project.run("release eject --out ../clone --check").succeeds();
    project.build("--dir ../clone --version 7 --tarball ../ours.tgz");
    bosh(project, "create-release --dir ../clone --version 7 --tarball ../theirs.tgz").succeeds();
    let (ours, theirs) = (essence(project, "../ours.tgz"), essence(project, "../theirs.tgz"));
    assert_eq!(ours.0, theirs.0);
    assert!(ours.1 == theirs.1, "the files of a job or package differ");
    project.run("release verify ../theirs.tgz").succeeds().never_shows("warning");
}

#[test]
#[ignore = "needs the bosh CLI, git and Ruby"]
fn bosh_cli_builds_an_ejected_release_that_renders_the_same_and_keeps_its_schema() {
    let (project, vendored) = (guarded_release(), release());
    vendored.package("go", "files: [app/main.c]").build("--final");
    project.run(&format!("package vendor go {}", vendored.root().display())).succeeds();
    project.symlink("src/app/link", "main.c").blob("app/big", "big").run("blob upload").succeeds();
    project.build("--final");
    bosh(&project, "create-release").fails_with(&["boshpack"]);
    eject(&project, "").succeeds().never_shows("warning");
    both_build_the_same(&project);

    project.file("../props.yml", "port: 80").file("../instance.yml", "release: {name: demo}");
    let render = "job render typed --props ../props.yml --instance ../instance.yml --json";
    let expected = project.run(render).succeeds().prints(&[":80 [\\\"no\\\",8,"]).stdout;
    for from in ["--from ../theirs.tgz", "--dir ../plain"] {
        assert_eq!(project.run(&format!("{render} {from}")).succeeds().stdout, expected);
        project.run(&format!("job render typed {from}")).fails_with(&["'port' is required"]);
    }
    // The final version 1 came with the folder.
    bosh(&project, "create-release --dir ../clone --final").succeeds();
    assert!(project.path("../clone/releases/demo/demo-2.yml").exists());
}

#[test]
#[ignore = "needs the bosh CLI and git"]
fn bosh_cli_builds_a_release_with_no_sources_once_it_is_ejected() {
    let project = release();
    project.package("app", "files: ['*']").remove("src").remove("config/blobs.yml");
    project.blob("big", "big").run("blob upload").succeeds();
    eject(&project, "").succeeds();
    both_build_the_same(&project);
    project.run("release diff . ../theirs.tgz --exit-code").succeeds();
}

#[test]
#[ignore = "needs the bosh CLI, git and Ruby"]
fn bosh_cli_builds_our_own_release_once_it_is_ejected() {
    let project = Project::new();
    let parts = ["jobs", "packages", "config", "examples"].map(|part| format!("{REPOSITORY}/{part}"));
    Run::of(project.command("cp").arg("-R").args(parts).arg(".")).succeeds();
    eject(&project, "").succeeds().never_shows("warning");
    both_build_the_same(&project);

    project.build("--version 7 --tarball ../guarded.tgz");
    let packages = |tarball| essence(&project, tarball).1.split_off("packages/");
    assert!(packages("../guarded.tgz") == packages("../theirs.tgz"), "the files of a package differ");
    for name in ["guarded", "theirs"] {
        let inputs = "examples/kubernetes.yml --cloud-config examples/cloud-config.yml --vars-store ../creds.yml";
        project
            .run(&format!("deployment render {inputs} --skip-missing-releases --release ../{name}.tgz --out ../{name}"))
            .succeeds();
    }
    assert!(crate::fixture::files_in(&project.path("../theirs")).len() > 100);
    Run::of(project.command("diff").args(["-r", "../guarded", "../theirs"])).succeeds();
}
