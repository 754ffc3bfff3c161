//! The `deployment` commands.

mod check;
mod diff;
mod difference;
pub(super) mod inputs;
mod interpolate;
mod render;
mod review;

use crate::cli::{Outcome, Output};
use crate::fault::Result;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Apply ops files and variables to a manifest, as `bosh interpolate` does
    #[command(visible_alias = "int")]
    #[command(after_help = "Example:\n  boshpack deployment interpolate shop.yml -o scale.yml --vars-store creds.yml")]
    Interpolate(Box<interpolate::Arguments>),
    /// Render every job of every instance, as a director would
    #[command(after_help = "Example:\n  boshpack deployment render shop.yml --release . -l creds.yml --out rendered")]
    Render(Box<render::Arguments>),
    /// Report every fault that would fail a deploy, writing nothing
    #[command(after_help = "Example:\n  boshpack deployment check shop.yml --release . --cloud-config cloud.yml")]
    Check(Box<check::Arguments>),
    /// Show which instances a change restarts or recreates, and why
    #[command(after_help = "Example:\n  boshpack deployment diff shop.yml --release . --new-ops-file scale.yml")]
    Diff(Box<diff::Arguments>),
}

impl Command {
    /// Whether the exit code 1 means that two states differ.
    pub(super) fn exits_with_difference(&self) -> bool {
        matches!(self, Self::Diff(arguments) if arguments.exit_code)
    }
}

pub(super) fn run(command: Command, output: &Output) -> Result<Outcome> {
    match command {
        Command::Interpolate(arguments) => interpolate::run(&arguments, output),
        Command::Render(arguments) => render::run(&arguments, output),
        Command::Check(arguments) => check::run(&arguments, output),
        Command::Diff(arguments) => diff::run(*arguments, output),
    }
}
