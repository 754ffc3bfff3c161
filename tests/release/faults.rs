//! Kills, full disks, rival builds and edits in mid-build. The result is right or the error is clear.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::{Release, field, files_in, noise, release};
use crate::support::{BOSHPACK, Project, Run};

fn start(project: &Project, line: &str) -> Child {
    project.command(BOSHPACK).args(line.split(' ')).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
fn assert_no_temporary_files(project: &Project) {
    let mut files = files_in(project.root().parent().unwrap());
    files.retain(|file| file.to_string_lossy().contains(".boshpack-tmp-"));
    assert!(files.is_empty(), "{files:?}");
}

fn with_blobs() -> Project {
    let project = release();
    project.blob("app/a", noise(1, 2_000_000)).blob("app/b", noise(2, 2_000_000));
    project
}

/// Kills `line` at points spread over its run, each time in a new project, and has `check` look at what is left.
fn kill_throughout(prepare: impl Fn() -> Project, line: &str, check: impl Fn(&Project)) {
    const POINTS: u32 = 10;
    let (project, begun) = (prepare(), Instant::now());
    project.run(line).succeeds();
    let whole = begun.elapsed();
    for point in 0..POINTS {
        let project = prepare();
        let mut child = start(&project, line);
        thread::sleep(whole * point / POINTS);
        child.kill().and_then(|()| child.wait()).unwrap();
        check(&project);
        if cfg!(target_os = "linux") {
            // Only Linux has files without names.
            assert_no_temporary_files(&project);
        }
    }
}

#[test]
fn a_killed_build_leaves_no_half_tarball_and_the_next_is_right() {
    let reference = with_blobs();
    let good = reference.bytes(&reference.build(""));
    kill_throughout(with_blobs, "release build --tarball out.tgz", |project| {
        assert!(fs::read(project.path("out.tgz")).ok().is_none_or(|bytes| bytes == good));
        assert!(project.bytes(&project.build("--tarball out.tgz")) == good);
    });
}

#[test]
fn a_killed_upload_sync_or_add_is_completed_by_the_next() {
    let is_whole = |project: &Project| {
        project.run("blob upload").succeeds();
        project.remove("blobs").run("blob sync").succeeds();
        assert!(fs::read(project.path("blobs/app/b")).unwrap() == noise(2, 2_000_000));
    };
    kill_throughout(with_blobs, "blob upload", is_whole);
    kill_throughout(with_blobs, "blob add blobs/app/a app/c", |project| {
        project.run("blob add blobs/app/a app/c").succeeds();
        is_whole(project);
    });
    let uploaded = || {
        let project = with_blobs();
        project.run("blob upload").succeeds();
        project.remove("blobs");
        project
    };
    kill_throughout(uploaded, "blob sync", |project| drop(project.run("blob sync").succeeds().never_shows("warning")));
}

#[test]
fn a_killed_final_release_is_completed_by_the_next() {
    let ready = || {
        let project = with_blobs();
        project.run("blob upload").succeeds();
        project.commit().build("--tarball ../dev.tgz");
        project
    };
    for line in ["release build --final", "release finalize ../dev.tgz"] {
        kill_throughout(ready, line, |project| {
            if !project.path("releases/demo/index.yml").exists() {
                project.run(line).succeeds();
            }
            project.remove(project.cache()).build("releases/demo/demo-1.yml --tarball ../final.tgz");
            project.run("release verify ../final.tgz").succeeds();
        });
    }
}

#[test]
fn a_killed_vendoring_is_completed_by_the_next() {
    let source = with_blobs();
    source.package("top", "dependencies: [app]").run("blob upload").succeeds();
    let original = source.build("--final");
    let line = format!("package vendor top {} --prefix far", source.root().display());
    kill_throughout(release, &line, |project| {
        project.run(&line).succeeds();
        let built = project.remove(project.cache()).build("");
        assert_eq!(field(&built, "far-app", "digest"), field(&original, "app", "digest"));
    });
}

#[test]
fn a_new_job_or_package_that_was_cut_short_is_completed_by_the_next() {
    for (line, spec) in [("job new fresh", "jobs/fresh/spec"), ("package new fresh", "packages/fresh/spec")] {
        let project = release();
        project.run(line).succeeds();
        project.run(line).fails_with(&["already exists"]);
        project.remove(spec).run(line).succeeds();
        project.build("");
        kill_throughout(release, line, |project| {
            if !project.path(spec).exists() {
                project.run(line).succeeds();
            }
            project.build("");
        });
    }
}

#[test]
fn other_killed_writers_leave_whole_files_and_the_next_run_succeeds() {
    let prepare = || {
        let project = release();
        project.run("job new fresh").succeeds();
        project.file("spec/fresh_test.yml", "{job: fresh, tests: [{it: is kept, expect: [snapshot: true]}]}");
        project
            .file("m.yml", "{a: ((new)), variables: [{name: new, type: password}]}")
            .file("creds.yml", "old: kept\n");
        project
    };
    for line in [
        "release init --dir other",
        "job render fresh --out out",
        "job bundle fresh",
        "job docs --out out",
        "job test --update --junit junit.xml",
        "deployment interpolate m.yml --vars-store creds.yml",
    ] {
        let reference = prepare();
        reference.run(line).succeeds();
        let sizes = |project: &Project| {
            let size =
                |file: PathBuf| (file.strip_prefix(project.root()).unwrap().to_owned(), file.metadata().unwrap().len());
            Vec::from_iter(files_in(&project.root()).into_iter().map(size))
        };
        kill_throughout(prepare, line, |project| {
            project.run(line).succeeds();
            assert_eq!(sizes(project), sizes(&reference), "{line}");
            assert!(project.read("creds.yml").contains("old: kept"));
        });
    }
}

#[test]
fn a_pipe_or_a_link_that_is_named_as_output_is_written_to_and_kept() {
    let project = release();
    project.run("job new fresh").succeeds();
    Run::of(project.command("mkfifo").arg("pipe")).succeeds();
    project.file("real", "").symlink("link", "real");
    for (line, start) in [("job test --junit", &b"<?xml"[..]), ("job bundle fresh --out", &[0x1f, 0x8b])] {
        let pipe = project.path("pipe");
        let reader = thread::spawn(move || fs::read(pipe).unwrap());
        project.run(&format!("{line} pipe")).succeeds();
        assert!(project.path("pipe").metadata().unwrap().file_type().is_fifo());
        assert!(reader.join().unwrap().starts_with(start));
        project.run(&format!("{line} link")).succeeds();
        assert!(fs::read(project.path("real")).unwrap().starts_with(start));
    }
}

#[test]
#[ignore = "needs unshare and user namespaces"]
fn a_vars_store_of_dev_null_keeps_nothing() {
    let project = Project::new();
    project.file("m.yml", "{a: ((new)), variables: [{name: new, type: password}]}").file("null", "");
    // A mount point cannot be replaced, so a mistake here fails the test and harms no device.
    let script = "mount --bind /dev/null null && \"$0\" deployment interpolate m.yml --vars-store null --var-errs";
    Run::of(project.command("unshare").args(["--map-root-user", "--mount", "sh", "-c", script, BOSHPACK])).succeeds();
}

#[test]
fn a_script_and_its_folder_do_not_outlive_a_killed_build() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = release();
        // The pipe's reader sees its end only once the script and its child have both gone.
        Run::of(project.command("mkfifo").arg("alive")).succeeds();
        project.file(
            "packages/app/pre_packaging",
            "exec > \"$RELEASE_DIR/alive\"\nsleep 600 &\ntouch \"$RELEASE_DIR/began\"\nwait\n",
        );
        let pipe = project.path("alive");
        let reader = thread::spawn(move || fs::read(pipe));
        let mut build = start(&project, "release build");
        wait_until("the script begins", || project.path("began").exists());
        kill_process(Pid::from_child(&build), signal).unwrap();
        assert!(!build.wait().unwrap().success());
        wait_until("the script ends", || reader.is_finished());

        let staged = || fs::read_dir(project.cache().join("staging")).unwrap().count();
        assert_eq!(staged(), usize::from(signal == Signal::KILL));
        project.file("packages/app/pre_packaging", "").build("");
        assert_eq!(staged(), 0);
    }
}

#[test]
fn a_write_that_fails_is_a_clear_error_and_loses_nothing() {
    let project = with_blobs();
    let limited = |line: &str| {
        let script = format!("trap '' XFSZ; ulimit -f 1000; exec \"$0\" {line}");
        Run::of(project.command("sh").args(["-c", &script, BOSHPACK])).fails_with(&["File too large"])
    };
    limited("release build").says(&["cannot write to the cache"]);
    let good = project.bytes(&project.build("--tarball out.tgz"));
    project.file("jobs/web/monit", "# edited\n");
    limited("release build --tarball out.tgz").says(&["cannot write out.tgz"]);
    assert!(fs::read(project.path("out.tgz")).unwrap() == good);

    let records = project.read("config/blobs.yml");
    limited("blob add blobs/app/a app/b");
    limited("blob upload");
    assert_eq!(project.read("config/blobs.yml"), records);
    assert_no_temporary_files(&project);
    project.build("");
}

#[test]
#[ignore = "needs unshare and user namespaces"]
fn a_full_disk_is_a_clear_error_and_the_next_build_succeeds() {
    let project = with_blobs();
    // Given only a folder, mount would repeat the option uid=, which an ordinary user's namespace refuses.
    let script = "mount -t tmpfs -o size=1m tmpfs \"$HOME\" && ! \"$0\" release build && \
                  mount -o remount,size=6m tmpfs \"$HOME\" && ! \"$0\" release build --tarball ~/out.tgz && test ! -e ~/out.tgz && \
                  mount -o remount,size=20m tmpfs \"$HOME\" && \"$0\" release build --tarball ~/out.tgz && \"$0\" release verify ~/out.tgz";
    let run = Run::of(project.command("unshare").args(["--map-root-user", "--mount", "sh", "-c", script, BOSHPACK]));
    run.succeeds().says(&["cannot write to the cache", "out.tgz: No space left on device"]).prints(&["is sound"]);
}

#[test]
fn builds_at_once_in_one_folder_and_on_one_cache_agree() {
    let (project, other) = (with_blobs(), with_blobs());
    let folders = [project.root(), project.root(), project.root(), other.root()];
    let build =
        |folder: &std::path::Path| project.run_args(&["release", "build", "--json", "--dir", folder.to_str().unwrap()]);
    let results = thread::scope(|scope| {
        folders.each_ref().map(|folder| scope.spawn(|| build(folder))).map(|run| run.join().unwrap())
    });
    let tarballs = results.map(|run| project.bytes(&run.succeeds().json()));
    assert!(tarballs.iter().all(|tarball| *tarball == tarballs[0]));
}

#[test]
fn commands_at_once_lose_no_record() {
    let project = release();
    let all = |lines: Vec<String>| {
        let children: Vec<_> = lines.iter().map(|line| start(&project, line)).collect();
        assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    };
    all((0..6).map(|index| format!("blob add LICENSE copy-{index}")).collect());
    assert_eq!(project.run("blob list --json").json().as_array().unwrap().len(), 6);
    all(vec!["release build --final".to_owned(); 3]);
    assert!(
        (1..=3).all(|version| project.read("releases/demo/index.yml").contains(&format!("version: \"{version}\"")))
    );
}

#[test]
fn an_edit_during_a_build_never_parts_a_fingerprint_from_its_bytes() {
    let project = release();
    project.file("src/app/big", noise(1, 8_000_000));
    let file = OpenOptions::new().write(true).open(project.path("src/app/big")).unwrap();
    let stop = AtomicBool::new(false);
    let runs = thread::scope(|scope| {
        scope.spawn(|| {
            for count in (0u64..).take_while(|_| !stop.load(Ordering::Relaxed)) {
                file.write_all_at(&count.to_le_bytes(), count % 2 * 7_000_000).unwrap();
                thread::sleep(Duration::from_millis(count % 40));
            }
        });
        let runs: Vec<_> =
            (0..8).map(|index| project.run(&format!("release build --tarball ../{index}.tgz"))).collect();
        stop.store(true, Ordering::Relaxed);
        runs
    });
    for (index, run) in runs.into_iter().enumerate() {
        match run.code {
            Some(0) => project.run(&format!("release verify ../{index}.tgz")).succeeds().never_shows("warning"),
            _ => run.fails_with(&["app/big", "changed while it was being read"]),
        };
    }
    let built = project.build("");
    assert!(project.packed(&built, "app")["app/big"].content == fs::read(project.path("src/app/big")).unwrap());
    assert_eq!(field(&project.build("--rebuild"), "app", "digest"), field(&built, "app", "digest"));
}

#[test]
fn a_closed_stdout_does_not_spoil_a_build() {
    let project = release();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Run::of(project.command(BOSHPACK).args(["release", "build", "--tarball", "out.tgz"]).stdout(writer)).succeeds();
    project.run("release verify out.tgz").succeeds();
}

#[test]
fn every_command_works_on_more_packages_than_it_may_have_open_files() {
    const PACKAGES: usize = 150;
    let project = release();
    let names: Vec<String> = (0..PACKAGES).map(|number| format!("p{number}")).collect();
    let mut records = String::new();
    for name in &names {
        project.package(name, &format!("files: [{name}]")).file(&format!("blobs/{name}"), name);
        project.file(&format!("jobs/{name}/spec"), format!("name: {name}")).file(&format!("jobs/{name}/monit"), "");
        records += &format!("{name}: {{sha: 'sha256:{}'}}\n", crate::fixture::sha256(name));
    }
    project.file("config/blobs.yml", records).package("top", &format!("dependencies: [{}]", names.join(", ")));
    project.file("../other/config/final.yml", project.read("config/final.yml"));
    let limited = |line: &str| {
        let script = format!("ulimit -n 64; exec \"$0\" --parallel 4 {line}");
        Run::of(project.command("sh").args(["-c", &script, BOSHPACK])).succeeds();
    };
    for line in [
        "blob upload",
        "release build",
        "release build --tarball ../dev.tgz",
        "release finalize ../dev.tgz",
        "release build --final",
        "release verify ../dev.tgz",
        "release diff ../dev.tgz .",
        "package vendor top . --dir ../other",
        "release build --dir ../other",
    ] {
        limited(line);
    }
    project.remove(project.cache()).remove("blobs");
    limited("release build releases/demo/demo-1.yml");
    limited("blob sync");
}

#[test]
fn a_build_survives_losing_its_archives_to_another_command_or_to_the_user() {
    // One thread packs the job and `app` before it runs this script.
    let rival = format!("BOSHPACK_CACHE_LIMIT_MIB=0 '{BOSHPACK}' release build --dir \"$RELEASE_DIR/../other\"");
    for (script, is_redone) in [(&*rival, false), ("rm \"$HOME\"/.cache/boshpack/archives/*", true)] {
        let project = release();
        project.file("../other/config/final.yml", "name: other").file("../other/LICENSE", "other");
        let once = format!("set -e\n[ -e \"$HOME/ran\" ] || {script}\ntouch \"$HOME/ran\"\n");
        project.package("last", "").file("packages/last/pre_packaging", once);
        let run = project.run("release build --parallel 1 --tarball out.tgz").succeeds();
        assert_eq!(run.stderr.contains("making its files again"), is_redone, "{}", run.stderr);
        project.run("release verify out.tgz").succeeds();
    }
}
