//! A job whose fingerprint moves restarts every instance that runs it, so what the compiler writes is pinned here.
//!
//! When a move is meant, run these tests with `UPDATE_GOLDEN=1`, and say in CHANGELOG.md which jobs restart.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::support::{Project, REPOSITORY, Run};

const ADVICE: &str = "this restarts users' instances: if that is meant, set UPDATE_GOLDEN=1 and say so in CHANGELOG.md";

fn golden(name: &str) -> PathBuf {
    Path::new(REPOSITORY).join("tests/golden").join(name)
}

fn is_updating() -> bool {
    std::env::var_os("UPDATE_GOLDEN").is_some()
}

fn files_in(folder: &Path) -> BTreeMap<PathBuf, String> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    entries
        .map(|entry| (entry.path().strip_prefix(folder).unwrap().into(), fs::read_to_string(entry.path()).unwrap()))
        .collect()
}

#[test]
fn compiled_bundles_keep_their_bytes() {
    let project = Project::new();
    for job in ["handlebars", "helpers", "typed"] {
        project.run_args(&["job", "bundle", job, "--dir", golden("release").to_str().unwrap()]).succeeds();
        let (unpacked, kept) = (project.path(job), golden("bundles").join(job));
        fs::create_dir(&unpacked).unwrap();
        // The sources are copies, and the fingerprints cover them.
        Run::of(project.command("tar").args(["-xf", &format!("{job}.tgz"), "-C", job, "--exclude=source"])).succeeds();
        if is_updating() {
            let _ = fs::remove_dir_all(&kept);
            fs::create_dir_all(golden("bundles")).unwrap();
            Run::of(project.command("cp").arg("-R").args([&unpacked, &kept])).succeeds();
        }
        let (compiled, kept) = (files_in(&unpacked), files_in(&kept));
        assert!(compiled.keys().eq(kept.keys()), "the files of '{job}' differ, and {ADVICE}");
        for (path, content) in compiled {
            assert_eq!(content, kept[&path], "{} of '{job}' differs, and {ADVICE}", path.display());
        }
    }
}

#[test]
fn jobs_keep_their_fingerprints() {
    let mut listed = String::new();
    for (release, folder) in [("golden", golden("release")), ("kubernetes", REPOSITORY.into())] {
        let jobs = Project::new().run_args(&["job", "list", "--json", "--dir", folder.to_str().unwrap()]).succeeds();
        for job in jobs.json().as_array().unwrap() {
            listed +=
                &format!("{} {release}/{}\n", job["fingerprint"].as_str().unwrap(), job["name"].as_str().unwrap());
        }
    }
    if is_updating() {
        fs::write(golden("fingerprints"), &listed).unwrap();
    }
    assert_eq!(listed, fs::read_to_string(golden("fingerprints")).unwrap(), "{ADVICE}");
}

#[test]
fn the_golden_jobs_call_every_helper() {
    let templates: String = files_in(&golden("release/jobs")).into_values().collect();
    let is_called = |name: &str| ["(", "{{", "{{#"].iter().any(|start| templates.contains(&format!("{start}{name} ")));
    let missed: Vec<_> = boshpack::internals::helper_names().filter(|name| !is_called(name)).collect();
    assert_eq!(missed, [""; 0]);
}

#[test]
#[ignore = "needs git"]
fn a_checkout_that_asks_for_crlf_gets_the_same_sources() {
    let project = Project::new();
    let copy = format!("--prefix={}/", project.root().display());
    let arguments = ["-c", "safe.directory=*", "-c", "core.autocrlf=true", "-C", REPOSITORY, "checkout-index", "--all"];
    Run::of(project.command("git").args(arguments).arg(copy)).succeeds();
    for folder in ["src", "jobs", "packages"] {
        let files = files_in(&project.path(folder));
        assert!(!files.is_empty() && files.values().all(|content| !content.contains("\r\n")), "CRLF in {folder}");
    }
}
