//! The hooks package's fingerprint is a version that a person moves. This test sees that they are asked.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::{REPOSITORY, Run};

const ADVICE: &str = "the hooks' sources or locked libraries have changed. If VMs need the new program, raise \
                      HOOKS_VERSION, which restarts every instance with hooks, and say so in CHANGELOG.md. Either way, \
                      record the decision by running this test with UPDATE_GOLDEN=1";

fn digest_of_sources() -> String {
    let mut digest = Sha256::new();
    for folder in ["hooks", "steps"] {
        let entries = WalkDir::new(format!("{REPOSITORY}/src/{folder}")).sort_by_file_name().into_iter();
        for path in entries.map(|entry| entry.unwrap().into_path()) {
            if path.extension().is_some_and(|extension| extension == "rs") {
                digest.update(fs::read(path).unwrap());
            }
        }
    }
    hex::encode(digest.finalize())
}

/// `NAME vVERSION` for each library in the program.
fn locked_libraries() -> BTreeSet<String> {
    let arguments = "tree --locked --offline --no-default-features --features hooks --target x86_64-unknown-linux-gnu \
                     --edges normal --prefix none --color never";
    let tree =
        Run::of(Command::new(env!("CARGO")).current_dir(REPOSITORY).args(arguments.split_whitespace())).succeeds();
    // The first line is this crate, with the tool's version.
    tree.stdout.lines().skip(1).map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn someone_has_decided_whether_this_change_moves_the_version() {
    let libraries = Vec::from_iter(locked_libraries()).join("\n");
    let (state, path) =
        (format!("sources {}\n{libraries}\n", digest_of_sources()), format!("{REPOSITORY}/tests/golden/hooks"));
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::write(&path, &state).unwrap();
    }
    assert_eq!(state, fs::read_to_string(path).unwrap(), "{ADVICE}");
}
