//! The steps that any job can use.

use std::path::PathBuf;

use serde::Deserialize;

use super::timeout::Timeout;
use super::values::{Address, CommandLine, Tls, Url};

/// Waits for a GET to succeed.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Http {
    pub url: Url,
    /// Without one, any 2xx.
    pub status: Option<u16>,
    /// Text that the body must hold.
    pub contains: Option<String>,
    #[serde(default)]
    pub tls: Tls,
    /// Holds a bearer token.
    pub token_file: Option<PathBuf>,
    #[serde(default)]
    pub timeout: Timeout,
}

/// Waits for a port to accept a connection.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Tcp {
    pub address: Address,
    #[serde(default)]
    pub timeout: Timeout,
}

/// Waits for a path to exist.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct File {
    pub path: PathBuf,
    /// Waits for it to go instead.
    #[serde(default)]
    pub absent: bool,
    #[serde(default)]
    pub timeout: Timeout,
}

/// Repeats a command until it exits with 0.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Command {
    pub run: CommandLine,
    /// Fails at the first failure.
    #[serde(default)]
    pub once: bool,
    #[serde(default)]
    pub timeout: Timeout,
}

/// Signals a process, and waits for it to exit.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Signal {
    pub pidfile: PathBuf,
    /// The program's name. Another that has been given the same pid is left alone.
    pub process: Option<String>,
    #[serde(default)]
    pub signal: SignalName,
    /// Sends KILL at the timeout, instead of failing.
    #[serde(default)]
    pub then_kill: bool,
    #[serde(default)]
    pub timeout: Timeout,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "UPPERCASE")]
pub enum SignalName {
    #[default]
    Term,
    Int,
    Quit,
    Hup,
    Usr1,
    Usr2,
    Kill,
}

/// Imports image archives into containerd.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ImportImages {
    /// Archives, and folders of them.
    pub paths: Vec<PathBuf>,
    /// The path of ctr.
    pub ctr: PathBuf,
    /// containerd's socket.
    pub address: PathBuf,
    #[serde(default)]
    pub timeout: Timeout,
}
