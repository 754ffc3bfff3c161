//! Runs the real binary in a private folder, with a home and a cache of its own.
#![allow(dead_code, reason = "each test binary uses only a part of this")]

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub const BOSHPACK: &str = env!("CARGO_BIN_EXE_boshpack");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// The settings for a property test that tries the same `cases` inputs on every run. With
/// `BOSHPACK_TEST_EXPLORE=N` it tries N times as many, and new ones.
pub fn seeded(cases: u32) -> Config {
    let (cases, rng_seed) = match std::env::var("BOSHPACK_TEST_EXPLORE") {
        Ok(times) => (cases * times.parse::<u32>().unwrap(), RngSeed::Random),
        Err(_) => (cases, RngSeed::Fixed(0xB05C)),
    };
    Config { cases, rng_seed, failure_persistence: None, ..Config::default() }
}

/// The cases recorded from the real bosh CLI and director, in `tests/cases/KIND.json`.
pub fn recorded_cases(kind: &str) -> Vec<serde_json::Value> {
    serde_json::from_slice(&fs::read(format!("{REPOSITORY}/tests/cases/{kind}.json")).unwrap()).unwrap()
}

/// The real bosh CLI, for a test that is ignored without it.
pub fn bosh_cli() -> PathBuf {
    std::env::var_os("BOSH_CLI").expect("set BOSH_CLI to the path of the bosh CLI").into()
}

pub struct Project {
    folder: TempDir,
}

impl Project {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("work")).unwrap();
        fs::create_dir(folder.path().join("home")).unwrap();
        Self { folder }
    }

    /// The folder that commands run in.
    pub fn root(&self) -> PathBuf {
        self.folder.path().join("work")
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.file_with_mode(name, content, 0o644)
    }

    pub fn file_with_mode(&self, name: &str, content: impl AsRef<[u8]>, mode: u32) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    pub fn symlink(&self, name: &str, target: &str) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.path(name)).unwrap().permissions().mode() & 0o7777
    }

    /// Any program, set to run here with none of the caller's settings or credentials.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root()).env_clear().env("HOME", self.home()).env("NO_COLOR", "1");
        command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "BOSHPACK_RUBY"));
        command
    }

    /// Runs boshpack with the words of `line` as its arguments.
    pub fn run(&self, line: &str) -> Run {
        self.run_args(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run_args(&self, arguments: &[&str]) -> Run {
        Run::of(self.command(BOSHPACK).args(arguments))
    }

    /// As [`Self::run`], with 1 GiB of address space and 2 s of processor time. An unoptimised build gets more time.
    pub fn run_capped(&self, line: &str) -> Run {
        let seconds = if cfg!(debug_assertions) { 60 } else { 2 };
        let script = format!("ulimit -c 0 -v 1048576 -t {seconds} && exec \"$0\" \"$@\"");
        // Each thread reserves address space, so their number must not depend on the machine.
        let arguments = ["-c", &script, BOSHPACK, "--parallel", "2"].into_iter().chain(line.split_whitespace());
        Run::of(self.command("bash").args(arguments))
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Exits with 1, and says each of `phrases` on stderr.
    #[track_caller]
    pub fn fails_with(self, phrases: &[&str]) -> Self {
        self.exits(1).says(phrases)
    }

    /// Says each of `phrases` on stderr.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in stderr:\n{}", self.stderr);
        }
        self
    }

    /// Prints each of `phrases` on stdout.
    #[track_caller]
    pub fn prints(self, phrases: &[&str]) -> Self {
        for phrase in phrases {
            assert!(self.stdout.contains(phrase), "no {phrase:?} in stdout:\n{}", self.stdout);
        }
        self
    }

    /// Has `phrase` on neither stream.
    #[track_caller]
    pub fn never_shows(self, phrase: &str) -> Self {
        assert!(!self.stdout.contains(phrase) && !self.stderr.contains(phrase), "{phrase:?} shows in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}
