//! podman or docker, through their commands.

pub mod network;
pub mod stemcell;

use std::env;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::fault::{Fault, Result};

const VARIABLE: &str = "BOSHPACK_ENGINE";

pub struct Engine {
    program: PathBuf,
    pub is_podman: bool,
}

/// A program on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| path.metadata().is_ok_and(|found| found.permissions().mode() & 0o111 != 0);
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file() && is_program(path))
}

impl Engine {
    pub fn find() -> Result<Self> {
        let chosen = env::var(VARIABLE).ok().filter(|name| !name.is_empty());
        let program = match &chosen {
            Some(name) => {
                find_program(name).ok_or_else(|| Fault::new(format!("cannot find '{name}', which {VARIABLE} names")))
            }
            None => find_program("podman").or_else(|| find_program("docker")).ok_or_else(|| {
                Fault::new("this command runs containers, and neither podman nor docker is on PATH")
                    .help("install podman, as with `apt install podman` or `brew install podman`")
            }),
        }?;
        let is_podman = program.file_name().is_some_and(|name| name.to_string_lossy().contains("podman"));
        Ok(Self { program, is_podman })
    }

    pub fn command<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments);
        command
    }

    /// Gives its stdout. A Ctrl-C does not reach it, so that the engine is never left half way.
    pub fn run<S: AsRef<OsStr>>(&self, purpose: &str, arguments: impl IntoIterator<Item = S>) -> Result<String> {
        self.finish(purpose, self.command(arguments).process_group(0).stdin(Stdio::null()))
    }

    fn finish(&self, purpose: &str, command: &mut Command) -> Result<String> {
        let output = command.output().map_err(|error| Fault::io("run", &self.program, error))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        }
        let name = Path::new(self.program.file_name().unwrap_or_default()).display();
        let fault = Fault::new(format!("{name} cannot {purpose}")).note(String::from_utf8_lossy(&output.stderr).trim());
        Err(if self.is_podman { fault } else { fault.help("if no docker daemon runs here, install podman") }.into())
    }

    /// The names of the containers that run, or with `--all` that exist.
    pub fn containers(&self, options: &[&str]) -> Result<Vec<String>> {
        let names = self.run("list containers", [&["ps", "--format", "{{.Names}}"], options].concat())?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    /// Removes a container with its ephemeral disk, if it exists.
    pub fn remove(&self, container: &str) -> Result<()> {
        let at_once: &[&str] = if self.is_podman { &["--time", "0"] } else { &[] };
        let remove =
            || self.run("remove a container", [&["rm", "--force", "--volumes"], at_once, &[container]].concat());
        // It fails when the engine is still tidying up after a command that was killed.
        match remove() {
            Err(_) if self.containers(&["--all"])?.iter().any(|name| name == container) => remove().map(drop),
            _ => Ok(()),
        }
    }
}
