//! A project whose commands reach a podman of their own.
#![allow(dead_code, reason = "each test binary uses only a part of this")]

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{BOSHPACK, Project, REPOSITORY, Run};

pub struct Sandbox {
    project: Project,
    holder: Child,
    pid: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let project = Project::new();
        let mut command = project.command("bash");
        command.arg(format!("{REPOSITORY}/tests/local/sandbox.sh")).arg(project.home().join("engine"));
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut pid = String::new();
        BufReader::new(holder.stdout.take().unwrap()).read_line(&mut pid).unwrap();
        assert!(!pid.is_empty(), "cannot make namespaces, which takes root");
        Self { project, holder, pid: pid.trim().to_owned() }
    }

    /// Adds lines to a table of podman's `containers.conf`.
    pub fn configure(&self, table: &str, lines: &str) {
        let path = self.home().join("engine/containers.conf");
        self.edit(path.to_str().unwrap(), &format!("[{table}]"), &format!("[{table}]\n{lines}"));
    }

    /// A program in the namespaces, with the words of `line` as its arguments.
    pub fn inside(&self, program: &str, line: &str) -> Command {
        let (mut command, engine) = (self.project.command("nsenter"), self.home().join("engine"));
        command.args(["--target", &self.pid, "--net", "--mount", "env", "--chdir"]).arg(self.root());
        command.env("CONTAINERS_CONF", engine.join("containers.conf"));
        command.env("CONTAINERS_STORAGE_CONF", engine.join("storage.conf"));
        command.arg(program).args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.inside(BOSHPACK, line))
    }

    pub fn podman(&self, line: &str) -> String {
        Run::of(&mut self.inside("podman", line)).succeeds().stdout
    }

    /// Runs a script in an instance.
    pub fn shell(&self, instance: &str, script: &str) -> Run {
        Run::of(self.inside(BOSHPACK, &format!("local exec {instance} -- bash -c")).arg(script))
    }

    /// Starts boshpack with both its streams going to the file `log`.
    pub fn spawn(&self, line: &str, log: &str) -> Background {
        let file = std::fs::File::create(self.path(log)).unwrap();
        Background(self.inside(BOSHPACK, line).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap())
    }

    /// Waits until `log` has `phrase` that many times.
    #[track_caller]
    pub fn await_log(&self, log: &str, phrase: &str, times: usize) {
        let start = Instant::now();
        while self.read(log).matches(phrase).count() < times {
            assert!(start.elapsed() < Duration::from_secs(180), "no {phrase:?} in:\n{}", self.read(log));
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "no {old:?} in {name}");
        self.file(name, text.replace(old, new));
    }

    /// Deploys `manifest.yml`, and gives what was done, as "ACTION GROUP/INDEX".
    #[track_caller]
    pub fn up(&self, flags: &str) -> Vec<String> {
        let result = self.run(&format!("local up manifest.yml --release . --json {flags}")).succeeds().json();
        let changes = result["changes"].as_array().unwrap().iter();
        changes.map(|one| format!("{} {}/{}", one["action"], one["group"], one["index"]).replace('"', "")).collect()
    }

    #[track_caller]
    pub fn assert_is_empty(&self) {
        assert_eq!(self.podman("ps --all --quiet") + &self.podman("volume ls --quiet"), "");
        assert_eq!(self.podman("network ls --quiet"), "podman\n");
    }
}

impl Deref for Sandbox {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        self.holder.wait().unwrap();
    }
}

/// Dropping it kills the command.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
