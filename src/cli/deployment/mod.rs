//! The `deployment` commands.

mod interpolate;

use crate::cli::{Outcome, Output};
use crate::fault::Result;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Apply ops files and variables to a manifest, as `bosh interpolate` does
    #[command(visible_alias = "int")]
    #[command(after_help = "Example:\n  boshpack deployment interpolate shop.yml -o scale.yml --vars-store creds.yml")]
    Interpolate(interpolate::Arguments),
}

pub(super) fn run(command: Command, output: &Output) -> Result<Outcome> {
    match command {
        Command::Interpolate(arguments) => interpolate::run(&arguments, output),
    }
}
