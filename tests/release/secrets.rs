//! Credentials reach no message, and no file that a command writes.

use std::fs;
use std::io::Read;

use flate2::read::MultiGzDecoder;

use crate::bucket::{Answer, Bucket, KEYS};
use crate::fixture::{Release, entries, files_in, release};
use crate::support::{BOSHPACK, Project, Run};

/// The password in `KEYS`.
const MARKER: &str = "hunter2";

fn holds_marker(bytes: &[u8]) -> bool {
    // The cache's own footer follows its gzip data, and is an error here.
    let mut plain = Vec::new();
    let _ = MultiGzDecoder::new(bytes).read_to_end(&mut plain);
    let plain = if plain.is_empty() { bytes } else { &plain };
    let is_tar = plain.get(257..262) == Some(b"ustar");
    plain.windows(MARKER.len()).any(|window| window == MARKER.as_bytes())
        || (is_tar && entries(plain).values().any(|entry| holds_marker(&entry.content)))
}

/// Searches the release folder, the cache and the temporary folder, and the tarballs within tarballs.
#[track_caller]
pub fn assert_marker_is_only_in(project: &Project, expected: &[&str]) {
    assert!(!files_in(&project.cache()).is_empty());
    let mut found = [project.root(), project.home()].map(|folder| files_in(&folder)).concat();
    found.retain(|path| holds_marker(&fs::read(path).unwrap()));
    assert_eq!(found, Vec::from_iter(expected.iter().map(|name| project.path(name))));
}

fn run(project: &Project, line: &str, token: &str) -> Run {
    let mut command = project.command(BOSHPACK);
    command.args(line.split(' ')).arg("--verbose").env("TMPDIR", project.home()).env("API_TOKEN", token);
    Run::of(&mut command).never_shows(MARKER)
}

#[test]
#[ignore = "needs rclone"]
fn a_blobstores_keys_stay_in_the_private_file() {
    let (bucket, project) = (Bucket::start(true), release());
    bucket.serve(&project, KEYS);
    project.blob("app/a", "blob");
    for line in ["blob upload", "release build --final", "release build"] {
        run(&project, line, "").succeeds();
    }
    project.remove("blobs").remove(project.cache());
    run(&project, "release build releases/demo/demo-1.yml", "").succeeds();
    bucket.answer(|_| Answer::Forbidden);
    run(&project, "blob sync", "").fails_with(&["403"]);
    assert_marker_is_only_in(&project, &["config/private.yml"]);
}

#[test]
fn a_scripts_output_names_the_variables_that_it_prints() {
    let (project, token) = (release(), format!("it's-{MARKER}"));
    let script = "echo --header \"Authorization: $API_TOKEN\" \"$HOME\"\n";
    project.file("packages/app/pre_packaging", script);
    run(&project, "release build", &token).succeeds().says(&["$API_TOKEN", project.home().to_str().unwrap()]);
    // Wherever the shown end of the output starts, it is not within a secret.
    for padding in 4025..4055 {
        let script = format!(
            "set +x\necho \"$API_TOKEN\"\nprintf %{padding}s.............................................\nfalse\n"
        );
        project.file("packages/app/pre_packaging", script);
        run(&project, "release build", &token).fails_with(&["pre_packaging of package 'app' failed"]).never_shows("r2");
    }
    assert_marker_is_only_in(&project, &[]);
}
