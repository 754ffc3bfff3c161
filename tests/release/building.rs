//! Dev builds: what goes in, what is refused, and how versions count.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::fixture::{Release, entries, field, files_in, gunzip, names, noise, release, sha256};
use crate::support::{BOSHPACK, Project, REPOSITORY, Run};

#[test]
fn a_build_prints_only_the_path_and_leaves_git_clean() {
    let project = release();
    let run = project.commit().run("release build").succeeds().says(&["demo 0+dev.1"]);
    assert_eq!(run.stdout, "./.boshpack/demo-0+dev.1.tgz\n");
    assert_eq!(project.git("status --porcelain"), "");
    assert!(!project.path(".dev_builds").exists() && !project.path("dev_releases").exists());

    let plain = gunzip(&fs::read(project.path(run.stdout.trim())).unwrap());
    let order: Vec<_> =
        tar::Archive::new(&plain[..]).entries().unwrap().map(|e| e.unwrap().path_bytes().to_vec()).collect();
    let expected = ["release.MF", "jobs/", "jobs/web.tgz", "packages/", "packages/app.tgz", "license.tgz", "LICENSE"];
    assert_eq!(order, expected.map(str::as_bytes));
}

#[test]
fn two_clones_with_other_times_umasks_and_threads_give_one_tarball() {
    let digests = [("022", 1, 0), ("077", 7, 86_400)].map(|(umask, threads, age)| {
        let project = release();
        let text: String = (0..200_000u64).map(|line| format!("line {}\n", line * line % 9973)).collect();
        project.file("src/app/text", text).file("src/app/noise", noise(1, 1_500_000));
        project.file_with_mode("src/app/run", "#!/bin/sh\n", if age == 0 { 0o755 } else { 0o700 });
        project.package("made", "files: [app/run]").file("packages/made/pre_packaging", "mkdir d; echo x > d/made\n");
        for file in files_in(&project.root()) {
            File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        let line = format!("umask {umask}; exec \"$0\" release build --parallel {threads} --tarball ../out.tgz");
        Run::of(project.commit().command("sh").args(["-c", &line, BOSHPACK])).succeeds();
        sha256(fs::read(project.path("../out.tgz")).unwrap())
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn a_build_needs_no_program_on_the_path() {
    let project = release();
    Run::of(project.command(BOSHPACK).env("PATH", "").args(["release", "build"])).succeeds();
    project.commit().file("src/app/more.c", "");
    let run = Run::of(project.command(BOSHPACK).env("PATH", "").args(["release", "build", "--json"]));
    let built = run.succeeds().says(&["will not record its commit"]).json();
    assert_eq!(names(&project.packed(&built, "app")), ["app/main.c", "app/more.c", "packaging"]);
}

#[test]
fn only_the_execute_bit_of_a_mode_counts_and_diff_names_it() {
    let project = release();
    let first = project.build("--tarball ../first.tgz");
    let with_mode = |mode| project.file_with_mode("src/app/main.c", "int main;\n", mode).build("");
    assert_eq!(field(&with_mode(0o664), "app", "fingerprint"), field(&first, "app", "fingerprint"));
    let executable = with_mode(0o755);
    assert_ne!(field(&executable, "app", "fingerprint"), field(&first, "app", "fingerprint"));
    let run = project.run("release diff ../first.tgz .").succeeds();
    assert_eq!(run.stdout, "package app: changed\n  file app/main.c: mode 0644 -> 0755\n");
    // bosh stops on a mode such as this, naming no file.
    assert_eq!(field(&with_mode(0o654), "app", "digest"), field(&executable, "app", "digest"));
}

#[test]
fn links_are_packed_as_links_and_a_linked_folder_is_explained() {
    let project = release();
    let long = format!("./{}//x", "far/".repeat(40));
    project.symlink("src/app/dangling", "nowhere").symlink("src/app/long", &long).symlink("src/app/loop", ".");
    project.symlink("src/app/other", "../other").symlink("src/other/inner", "file").file("src/other/file", "");
    let packed = project.packed(&project.build(""), "app");
    assert_eq!(names(&packed), ["app/dangling", "app/long", "app/loop", "app/main.c", "app/other", "packaging"]);
    assert_eq!(packed["app/dangling"].link.as_deref(), Some("nowhere"));
    assert_eq!(packed["app/long"].link, Some(long));

    project.file("src/real/file", "").symlink("src/b", "real").package("b", "files: ['b/**/*']");
    project.run("release build").fails_with(&["'b/**/*'", "src/b is a symbolic link"]);
}

#[test]
fn a_linked_license_or_script_ships_its_content_with_a_warning() {
    let project = release();
    project.remove("LICENSE").file("docs/terms", "terms\n").symlink("LICENSE", "docs/terms").file("LICENSES/MIT", "");
    project.remove("packages/app/packaging").file("common", "make\n").symlink("packages/app/packaging", "../../common");
    let built = project.run("release build --json").succeeds().says(&["LICENSE", "packaging", "symbolic link"]).json();
    assert_eq!(entries(&project.bytes(&built))["LICENSE"].content, b"terms\n");
    assert_eq!(built["license"]["fingerprint"], sha256(format!("v2LICENSEsha256:{}", sha256("docs/terms"))));
    let rebuilt = project.file("common", "make all\n").build("");
    assert_eq!(project.packed(&rebuilt, "app")["packaging"].content, b"make all\n");
}

#[test]
fn long_and_unusual_names_arrive_whole() {
    let project = release();
    let deep = format!("app/{}/файл с пробелом.txt", ["a-long-folder-name"; 12].join("/"));
    let built = project.file(&format!("src/{deep}"), "deep").file("src/app/new\nline", "").build("");
    assert_eq!(names(&project.packed(&built, "app")), [&deep, "app/main.c", "app/new\nline", "packaging"]);
}

#[test]
fn one_run_reports_all_that_bosh_would_let_through() {
    let project = release();
    project.package("a", "dependencies: [b]").package("b", "dependencies: [a]");
    project.package("twin", "").file("packages/twin/spec", "name: app\n");
    project.package("c", "files: [app/*.h, app, module/**/*]\ndependencies: [appp]");
    fs::create_dir(project.path("src/module")).unwrap();
    project.file("jobs/db/spec", "name: db\npackages: [gone]\n").file("jobs/db/monit", "");
    project.run("release build").fails_with(&[
        "cycle: a -> b -> a",
        "two packages are named 'app'",
        "'app/*.h' of package 'c' matches no file",
        "write 'app/**/*'",
        "git submodule update",
        "did you mean 'app'?",
        "job 'db' needs package 'gone'",
    ]);
}

#[test]
fn bad_patterns_are_quoted_with_their_place() {
    let project = release();
    let endless = "{a,b}".repeat(11);
    project.package("app", &format!("files:\n- ../LICENSE\n- 'app/[a'\n- 'app/{{a'\n- '{endless}'"));
    project.run("release build").fails_with(&[
        "'../LICENSE' leaves src/",
        "packages/app/spec:3:3",
        "'app/[a' has a '[' with no ']'",
        "'app/{a' has a '{' with no '}'",
        "over 1024 alternatives",
    ]);
    project.package("app", "files: ['{..,x}/LICENSE']").run("release build").fails_with(&["matches no file"]);
}

#[test]
fn a_pipe_among_the_sources_is_refused_instead_of_waited_for() {
    let project = release();
    Run::of(project.command("mkfifo").arg("src/app/pipe")).succeeds();
    project.run("release build").fails_with(&["src/app/pipe", "not a regular file"]);
}

#[test]
fn specs_saved_with_crlf_and_a_bom_give_the_same_package() {
    let project = release();
    let clean = project.build("");
    for file in ["packages/app/spec", "config/final.yml", "config/blobs.yml"] {
        project.file(file, format!("\u{feff}{}", project.read(file).replace('\n', "\r\n\r\n")));
    }
    assert_eq!(project.build(""), clean);
}

#[test]
fn scripts_with_crlf_are_diagnosed_and_never_rewritten() {
    let project = release();
    project.file("packages/app/packaging", "set -e\r\nmake\r\n");
    let built = project.run("release build --json").succeeds().says(&["CRLF", "packages/app/packaging:1"]).json();
    assert_eq!(project.packed(&built, "app")["packaging"].content, b"set -e\r\nmake\r\n");

    project.file("packages/app/packaging", "$ErrorActionPreference = 'Stop'\r\nSet-Location src\r\n");
    project.run("release build").succeeds().never_shows("CRLF");

    project.file("packages/app/pre_packaging", "set -e\r\ntouch \"$RELEASE_DIR/ran\" #\r\n");
    project.run("release build").fails_with(&["CRLF", "pre_packaging:1"]);
    assert!(!project.path("ran").exists());
}

#[test]
fn dev_versions_change_only_with_the_content() {
    let project = release();
    let version = |arguments| project.build(arguments)["version"].as_str().unwrap().to_owned();
    assert_eq!([version(""), version("")], ["0+dev.1", "0+dev.1"]);
    project.file("src/app/main.c", "int other;\n");
    assert_eq!(version(""), "0+dev.2");

    project.file("dev_releases/demo/index.yml", "builds:\n  a: {version: 3+dev.7}\nformat-version: '2'\n");
    assert_eq!(version(""), "0+dev.2");
    project.file("src/app/main.c", "int third;\n");
    assert_eq!(version(""), "3+dev.8");
    assert!(version("--timestamp-version").strip_prefix("3+dev.").unwrap().parse::<u64>().unwrap() > 1_700_000_000);
    assert_eq!(
        files_in(&project.path(".boshpack")).iter().filter(|file| file.extension().is_some_and(|e| e == "tgz")).count(),
        3
    );

    project.build("--name other --version 1.10 --tarball out/((name))-((version)).tgz");
    let manifest = &entries(&fs::read(project.path("out/other-1.10.tgz")).unwrap())["release.MF"].content;
    assert!(manifest.starts_with(b"name: other\nversion: \"1.10\"\n"));
    project.run("release build --version 1..2").exits(2).says(&["not a version"]);
    project.run("release build --name ../x").fails_with(&["cannot be the name of a release"]);
}

#[test]
fn a_dirty_tree_builds_and_says_so_but_the_tarball_itself_is_no_change() {
    let project = release();
    let clean = project.commit().build("--tarball out.tgz");
    assert_eq!(clean["commit_hash"], project.git("rev-parse --short HEAD").trim());
    assert_eq!(project.build("--tarball out.tgz"), clean);
    assert_eq!(project.file("notes", "").build("--tarball out.tgz")["uncommitted_changes"], true);
}

#[test]
fn names_that_yaml_would_retype_are_quoted() {
    let project = release();
    project.package("on", "").package("1e3", "dependencies: ['on']").package("2024-01-02", "");
    let manifest = entries(&project.bytes(&project.build("--version 1_000"))).remove("release.MF").unwrap().content;
    let manifest = String::from_utf8(manifest).unwrap();
    for text in ["version: \"1_000\"", "name: \"on\"", "name: \"1e3\"", "name: \"2024-01-02\"", "- \"on\""] {
        assert!(manifest.contains(text), "no {text} in {manifest}");
    }
}

#[test]
fn list_shows_the_files_and_builds_nothing() {
    let project = release();
    let line = format!("  0644 {} app/main.c\n", &sha256("int main;\n")[..12]);
    project.run("release build --list").succeeds().prints(&["job web ", "package app ", &line]);
    assert!(!project.path(".boshpack").exists());
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn this_repository_builds_into_a_sound_release() {
    let project = Project::new();
    // Links keep the build's own folder out of the checkout.
    for name in ["jobs", "packages", "config", "src"] {
        project.symlink(name, &format!("{REPOSITORY}/{name}"));
    }
    let built = project.build("--offline --tarball out.tgz");
    assert_eq!(project.packed(&built, "kubernetes-hooks")["boshpack-hooks"].content, boshpack::internals::HOOKS_BINARY);
    project.run("release verify out.tgz").succeeds().never_shows("warning");
}

#[test]
fn init_and_new_start_a_release_that_builds_and_replace_nothing() {
    let project = Project::new();
    project.run("release init --dir redis-release --git").succeeds().prints(&["config/final.yml"]);
    project.run("package new redis --dir redis-release").succeeds();
    let built = project.build("--dir redis-release");
    assert_eq!([&built["name"], &built["commit_hash"], &built["packages"][0]["name"]], ["redis", "empty", "redis"]);

    project
        .file("redis-release/config/final.yml", "# ours\nname: kept\n")
        .file("redis-release/config/blobs.yml", "# ours\n");
    assert_eq!(
        project.run("release init --dir redis-release --json").succeeds().json()["created"],
        serde_json::json!([])
    );
    assert_eq!(project.read("redis-release/config/final.yml"), "# ours\nname: kept\n");
    assert_eq!(project.read("redis-release/config/blobs.yml"), "# ours\n");
    project.run("package new redis --dir redis-release").fails_with(&["already exists"]);
    project.run("package new ../x --dir redis-release").fails_with(&["cannot be the name"]);
    project.run("release build").fails_with(&["not a release folder"]);

    project.file("old/.gitignore", "target\n").run("release init --dir old --git").succeeds();
    project.file("old/config/private.yml", "").git("-C old check-ignore config/private.yml");
    assert_eq!(project.read("old/.gitignore"), "target\n");
}

#[test]
#[ignore = "needs tar and gzip"]
fn tar_unpacks_a_package_of_many_blocks() {
    let project = release();
    let mixed = [noise(1, 2_500_000), vec![b'a'; 2_500_000], noise(2, 2_500_000)].concat();
    project.file("src/app/mixed", &mixed).build("--tarball ../out.tgz");
    let script =
        "tar -xzf out.tgz packages/app.tgz && gzip -t packages/app.tgz && tar -xzf packages/app.tgz ./app/mixed";
    assert_eq!(
        Run::of(project.command("sh").args(["-c", script]).current_dir(project.path(".."))).succeeds().stderr,
        ""
    );
    assert!(fs::read(project.path("../app/mixed")).unwrap() == mixed);
}
