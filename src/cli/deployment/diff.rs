//! `deployment diff`.

use std::path::PathBuf;

use super::inputs::{ScopeArgs, StateArgs};
use super::review::ReviewArgs;
use crate::cli::variables::VariableArgs;
use crate::cli::{Outcome, Output};
use crate::deployment::diff::{self, DiffOptions, Timing};
use crate::fault::{Faults, Result};
use crate::job::Renderer;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("deployed-cloud").args(["director", "old-cloud-config"])))]
#[command(group(clap::ArgGroup::new("deployed-runtime").args(["director", "old-runtime-config"])))]
pub(in crate::cli) struct Arguments {
    /// The manifest that is deployed; with --director, the one to deploy
    old_manifest: PathBuf,
    /// The manifest to deploy [default: the same one]
    #[arg(conflicts_with = "director")]
    new_manifest: Option<PathBuf>,
    #[command(flatten)]
    review: ReviewArgs,
    /// Exit with 1 if a deploy would or may touch any instance, and with 2 on a failure
    #[arg(long)]
    pub(super) exit_code: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Run Handlebars templates as a director does: compiled to ERB, on Ruby
    #[arg(long)]
    as_director: bool,
    #[command(flatten)]
    both: StateArgs,
    #[command(flatten)]
    old: OldArgs,
    #[command(flatten)]
    new: NewArgs,
    #[command(flatten)]
    scope: ScopeArgs,
}

/// Defines the flags that add to one state only, each named by that state's prefix and a flag of both.
macro_rules! state_args {
    ($name:ident, $prefix:literal, $heading:literal) => {
        #[derive(clap::Args)]
        #[command(next_help_heading = $heading)]
        struct $name {
            /// As --release, in place of any with its name
            #[arg(id = concat!($prefix, "-release"), long, value_name = "PATH")]
            release: Vec<PathBuf>,
            /// As --releases, in place of any with their names
            #[arg(id = concat!($prefix, "-releases"), long, value_name = "DIR")]
            releases: Vec<PathBuf>,
            /// As --ops-file, after those of both states
            #[arg(id = concat!($prefix, "-ops-file"), long, value_name = "PATH")]
            ops_file: Vec<PathBuf>,
            /// As --cloud-config
            #[arg(id = concat!($prefix, "-cloud-config"), long, value_name = "PATH")]
            cloud_config: Vec<PathBuf>,
            /// As --runtime-config
            #[arg(id = concat!($prefix, "-runtime-config"), long, value_name = "PATH")]
            runtime_config: Vec<PathBuf>,
            /// As --linked
            #[arg(id = concat!($prefix, "-linked"), long, value_name = "PATH")]
            linked: Vec<PathBuf>,
            /// As --var, over the variables of both states
            #[arg(id = concat!($prefix, "-var"), long, value_name = "NAME=VALUE")]
            var: Vec<String>,
            /// As --vars-file, over the variables of both states
            #[arg(id = concat!($prefix, "-vars-file"), long, value_name = "PATH")]
            vars_file: Vec<PathBuf>,
        }

        impl $name {
            fn state(self, fetch: bool) -> StateArgs {
                let Self { release, releases, ops_file, cloud_config, runtime_config, linked, var, vars_file } = self;
                StateArgs {
                    release,
                    releases,
                    fetch,
                    ops_file,
                    cloud_config,
                    runtime_config,
                    linked,
                    variables: VariableArgs { var, vars_file, ..VariableArgs::default() },
                    ..StateArgs::default()
                }
            }
        }
    };
}

state_args!(OldArgs, "old", "Inputs of the old state only");
state_args!(NewArgs, "new", "Inputs of the new state only");

pub(super) fn run(arguments: Arguments, output: &Output) -> Result<Outcome> {
    // Each file is read once, since it may be a pipe.
    let mut faults = Faults::new();
    let (old, new) = (arguments.old.state(arguments.both.fetch), arguments.new.state(arguments.both.fetch));
    let both = arguments.both.read(Some(&arguments.old_manifest), output, &mut faults);
    let of_old = old.read(None, output, &mut faults);
    let mut new = both.clone().overlaid(new.read(arguments.new_manifest.as_deref(), output, &mut faults));
    arguments.both.ask_director(&mut new, output, &mut faults);
    let mut old = match new.documents.deployed.take() {
        Some(deployed) => both.with_deployed(*deployed).overlaid(of_old),
        None => both.overlaid(of_old),
    };
    arguments.both.fetch_for(&mut [&mut old, &mut new], output, &mut faults);
    if faults.has_errors() {
        return Err(faults);
    }

    let renderer = Renderer::new(arguments.as_director);
    let options =
        DiffOptions { scope: arguments.scope.scope(), renderer: &renderer, redaction: arguments.review.redaction() };
    let difference = diff::compare(old, new, &options, &mut faults);
    if arguments.strict {
        faults = faults.strict();
    }
    let (Some(difference), false) = (difference, faults.has_errors()) else { return Err(faults) };
    output.faults(&faults);
    arguments.review.print(&difference, output)?;

    let touches_an_instance = difference.changes.iter().any(|change| change.timing == Timing::Deploy);
    Ok(if arguments.exit_code && touches_an_instance { Outcome::Findings } else { Outcome::Success })
}
