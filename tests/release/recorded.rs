//! The cases recorded from `bosh create-release`.

use serde_json::{Value as Json, json};

use crate::fixture::{Release, entries, names};
use crate::support::{Project, recorded_cases};

fn lay_out(case: &Json) -> Project {
    let project = Project::new();
    for (name, text) in case["files"].as_object().unwrap() {
        let executable = case["executable"].as_array().is_some_and(|names| names.contains(&json!(name)));
        project.file_with_mode(name, text.as_str().unwrap(), if executable { 0o755 } else { 0o644 });
    }
    for (name, target) in case["symlinks"].as_object().into_iter().flatten() {
        project.symlink(name, target.as_str().unwrap());
    }
    project
}

#[test]
fn builds_give_the_recorded_fingerprints_files_and_errors() {
    let cases = recorded_cases("build");
    assert!(!cases.is_empty());
    for case in &cases {
        let (project, name) = (lay_out(case), &case["name"]);
        if let Some(words) = case["error"].as_array() {
            let words: Vec<_> = words.iter().map(|word| word.as_str().unwrap()).collect();
            project.run("release build").fails_with(&words);
            continue;
        }
        // The first build packs as it hashes. The second hashes first, and finds the cache.
        for built in [project.build(""), project.build("")] {
            let manifest = &entries(&project.bytes(&built))["release.MF"].content;
            let manifest: Json = serde_yaml::from_slice(manifest).unwrap();
            for kind in ["jobs", "packages"] {
                let items = manifest[kind].as_array().into_iter().flatten();
                let found: Json =
                    items.map(|item| (item["name"].as_str().unwrap(), item["fingerprint"].clone())).collect();
                assert_eq!(found, case["expect"][kind], "{name}");
            }
            assert_eq!(manifest["license"]["fingerprint"], case["expect"]["license"], "{name}");
            for (package, files) in case["expect"]["package_files"].as_object().unwrap() {
                let mut files: Vec<_> = files.as_array().unwrap().iter().map(|file| file.as_str().unwrap()).collect();
                files.sort_unstable();
                assert_eq!(names(&project.packed(&built, package)), files, "{name}");
            }
        }
    }
}
