//! Arguments and output: the only code that prints.

mod advice;
mod blob;
mod deployment;
mod job;
mod lint;
mod local;
mod output;
mod package;
mod release;
mod sarif;
mod variables;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::fault::{Fault, Result};
use advice::Adviser;
use output::Output;

/// The exit code of a failure when 1 means "there is a difference", as diff(1) has it.
const FAILED_TO_COMPARE: u8 = 2;

/// Builds BOSH releases, and renders and checks their jobs and deployments with no director.
#[derive(Parser)]
#[command(name = "boshpack", version, after_help = "Example:\n  boshpack release build")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: GlobalOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
struct GlobalOptions {
    /// Print the result, or the faults, as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Print only results, warnings and errors
    #[arg(long, short, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Say more about each step
    #[arg(long, global = true)]
    verbose: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    parallel: Option<NonZeroUsize>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// The same as --color never
    #[arg(long, global = true)]
    no_color: bool,
    /// Accepted for scripts written for bosh: no command ever prompts
    #[arg(long, short = 'n', global = true)]
    non_interactive: bool,
}

#[derive(Subcommand)]
// Describing the arguments of every command would take a tenth of a local render.
#[command(defer = true)]
enum Command {
    /// Start, build, check, finalize and compare releases
    Release(Group<ReleaseCommand>),
    /// Render, test, run, bundle and document jobs
    Job(Group<job::Command>),
    /// Start and vendor packages
    Package(Group<package::Command>),
    /// Keep large files in a blobstore
    Blob(Group<blob::Command>),
    /// Interpolate, render, check and compare deployments
    Deployment(Group<deployment::Command>),
    /// Run a deployment in containers on this machine, for development and CI
    Local(local::Arguments),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  boshpack completion bash")]
    Completion {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
}

// clap defers arguments but not subcommands, so these are wrapped. A doc comment here would replace each group's own.
#[derive(Args)]
struct Group<C: Subcommand> {
    #[command(subcommand)]
    command: C,
}

impl Command {
    /// Whether `--exit-code` was given.
    fn exits_with_difference(&self) -> bool {
        match self {
            Self::Deployment(group) => group.command.exits_with_difference(),
            Self::Release(Group { command: ReleaseCommand::Authoring(release::Command::Diff { exit_code, .. }) }) => {
                *exit_code
            }
            _ => false,
        }
    }
}

#[derive(Subcommand)]
enum ReleaseCommand {
    #[command(flatten)]
    Authoring(release::Command),
    Lint(lint::Arguments),
    Compile(local::compile::Arguments),
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Success,
    /// It has already reported findings, such as failed tests or differences, and the exit code is 1.
    Findings,
}

pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let Cli { command, options } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let output = Output::new(&options, Adviser::new(&matches, Cli::command));
    let failure_code = if command.exits_with_difference() { FAILED_TO_COMPARE } else { 1 };
    match run(command, &options, &output) {
        Ok(Outcome::Success) => ExitCode::SUCCESS,
        Ok(Outcome::Findings) => ExitCode::FAILURE,
        Err(faults) => {
            output.failure(&faults);
            ExitCode::from(failure_code)
        }
    }
}

fn run(command: Command, options: &GlobalOptions, output: &Output) -> Result<Outcome> {
    if let Some(threads) = options.parallel {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global();
        pool.map_err(|error| Fault::new(format!("cannot start {threads} threads: {error}")))?;
    }
    match command {
        Command::Release(group) => match group.command {
            ReleaseCommand::Authoring(command) => release::run(command, output),
            ReleaseCommand::Lint(arguments) => lint::run(arguments, output),
            ReleaseCommand::Compile(arguments) => local::compile::run(&arguments, output),
        },
        Command::Local(arguments) => local::run(arguments, output),
        Command::Job(group) => job::run(group.command, output),
        Command::Package(group) => package::run(group.command, output),
        Command::Blob(group) => blob::run(group.command, output),
        Command::Deployment(group) => deployment::run(group.command, output),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "boshpack", &mut script);
            let script = String::from_utf8_lossy(&script);
            output.result(|| serde_json::json!({ "script": script }), || script.to_string())?;
            Ok(Outcome::Success)
        }
    }
}
