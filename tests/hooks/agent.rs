//! A job's folder under a private BOSH root, and the agent's way of calling its hooks.

use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::servers::{eventually, on_path};
use crate::support::{Project, Run};

/// An executable copy of the binary that the tool embeds.
pub static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"));
    let (draft, path) = (folder.join(format!("hooks.{}", std::process::id())), folder.join("boshpack-hooks"));
    // A file that this process had open for writing could still be open in a child when it is run.
    Run::of(Command::new("install").arg(concat!(env!("OUT_DIR"), "/boshpack-hooks")).arg(&draft)).succeeds();
    std::fs::rename(draft, &path).unwrap();
    path
});

pub struct Job {
    pub root: Project,
}

impl Job {
    /// `$ROOT` in `plan` stands for the BOSH root.
    pub fn with_plan(plan: &str) -> Job {
        let job = Job { root: Project::new() };
        job.root.symlink("jobs/web", "../data/jobs/web/1");
        job.set_plan(plan);
        job
    }

    pub fn set_plan(&self, plan: &str) {
        self.root.file("data/jobs/web/1/config/hooks.yml", plan.replace("$ROOT", self.root.root().to_str().unwrap()));
    }

    pub fn command(&self, hook: &str) -> Command {
        let mut command = self.root.command(&*BINARY);
        command.arg(hook).arg(self.root.path("jobs/web"));
        if hook == "drain" {
            command.args(["job_changed", "hash_changed", "kubernetes"]);
        }
        command
    }

    pub fn run(&self, hook: &str) -> Run {
        self.start(hook).finish()
    }

    pub fn start(&self, hook: &str) -> Running {
        let log = tempfile::NamedTempFile::new().unwrap();
        let child = self.command(hook).stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        Running { child, log }
    }

    /// Runs pre-stop with each of `deleted` (VM, INSTANCE, DEPLOYMENT) going, and the rest kept.
    pub fn pre_stop(&self, deleted: &[&str]) {
        let states = ["VM", "INSTANCE", "DEPLOYMENT"]
            .map(|what| (format!("BOSH_{what}_NEXT_STATE"), if deleted.contains(&what) { "delete" } else { "keep" }));
        Run::of(self.command("pre-stop").envs(states)).succeeds();
    }

    /// Starts a process of that name, and writes its pid to `$ROOT/pid`.
    pub fn daemon(&self, name: &str, script: &str) -> Running {
        let program = format!("bin/{name}");
        self.root.symlink(&program, on_path("bash").to_str().unwrap());
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = self.root.command(self.root.path(program));
        command
            .args(["-c", &format!("{script}\necho started >&2; while :; do read -r || [ $? -gt 128 ] || exit; done")]);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        self.root.file("pid", format!("{}\n", child.id()));
        let running = Running { child, log };
        running.await_log("started");
        running
    }
}

/// A process that is killed if its test ends first.
pub struct Running {
    pub child: Child,
    log: tempfile::NamedTempFile,
}

impl Running {
    fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    #[track_caller]
    pub fn await_log(&self, phrase: &str) {
        eventually(
            || if self.log().contains(phrase) { Ok(()) } else { Err(format!("no {phrase:?} in {}", self.log())) },
        );
    }

    /// Gives the process a moment in which to end wrongly.
    #[track_caller]
    pub fn keeps_waiting(&mut self) {
        let until = Instant::now() + Duration::from_millis(700);
        while Instant::now() < until {
            assert!(self.child.try_wait().unwrap().is_none(), "ended early:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn finish(mut self) -> Run {
        let status = eventually(|| {
            let status = self.child.try_wait().unwrap();
            status.ok_or_else(|| format!("still running:\n{}", self.log()))
        });
        let mut stdout = String::new();
        self.child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        Run { code: status.code(), stdout, stderr: self.log() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The agent reads only drain's stdout.
pub trait DrainAnswer {
    fn drained(self) -> Run;
    fn refused(self, phrases: &[&str]) -> Run;
}

impl DrainAnswer for Run {
    #[track_caller]
    fn drained(self) -> Run {
        assert_eq!(self.stdout, "0\n", "{}", self.stderr);
        self.succeeds()
    }

    /// Fails, with each of `phrases` in its last line.
    #[track_caller]
    fn refused(self, phrases: &[&str]) -> Run {
        assert_eq!(self.stdout, "", "{}", self.stderr);
        let verdict = self.stderr.lines().last().unwrap_or_default();
        assert!(phrases.iter().all(|phrase| verdict.contains(phrase)), "wanted {phrases:?}:\n{}", self.stderr);
        self.exits(1)
    }
}
