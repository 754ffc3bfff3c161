//! The `release` commands.

use crate::cli::{Outcome, Output};
use crate::fault::Result;

#[derive(clap::Subcommand)]
pub(super) enum Command {}

pub(super) fn run(command: Command, _output: &Output) -> Result<Outcome> {
    match command {}
}
