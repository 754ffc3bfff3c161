//! `deployment diff`.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::json;

use super::inputs::{ScopeArgs, StateArgs};
use crate::cli::output::counted;
use crate::cli::variables::VariableArgs;
use crate::cli::{Outcome, Output};
use crate::deployment::Deployment;
use crate::deployment::diff::{self, Action, Change, Difference, Kind, Reason};
use crate::deployment::interpolate::Declared;
use crate::fault::{Faults, Result};
use crate::job::Renderer;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The manifest that is deployed
    old_manifest: PathBuf,
    /// The manifest to deploy [default: the same one]
    new_manifest: Option<PathBuf>,
    /// Show supplied values in changed lines
    #[arg(long)]
    no_redact: bool,
    /// Exit with 1 if a deploy would touch any instance
    #[arg(long)]
    exit_code: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Run Handlebars templates as the ERB that they compile to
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
            fn state(self) -> StateArgs {
                let Self { release, ops_file, cloud_config, runtime_config, linked, var, vars_file } = self;
                let variables = VariableArgs { var, vars_file, ..VariableArgs::default() };
                StateArgs { release, ops_file, cloud_config, runtime_config, linked, variables, team: Vec::new() }
            }
        }
    };
}

state_args!(OldArgs, "old", "Inputs of the old state only");
state_args!(NewArgs, "new", "Inputs of the new state only");

pub(super) fn run(arguments: Arguments, output: &Output) -> Result<Outcome> {
    let Arguments { old_manifest, new_manifest, both, old, new, .. } = arguments;
    // Each file is read once, since it may be a pipe.
    let mut faults = Faults::new();
    let both = both.read(Some(&old_manifest), &mut faults);
    let old = both.clone().overlaid(old.state().read(None, &mut faults));
    let new = both.overlaid(new.state().read(new_manifest.as_deref(), &mut faults));
    if faults.has_errors() {
        return Err(faults);
    }

    let (scope, mut old_faults) = (arguments.scope.scope(), Faults::new());
    let before = old.documents.configure(Declared::StandIn, &mut old_faults);
    let after = new.documents.configure(Declared::StandIn, &mut faults);
    let (Some(before), Some(after)) = (before, after) else { return Err(with_errors_of(faults, old_faults)) };
    let before = Deployment::new(&before, &old.releases, &scope, None, &mut old_faults);
    let after = Deployment::new(&after, &new.releases, &scope, Some(&before), &mut faults);
    faults.extend(after.unmatched_filters(Some(&before)));
    let renderer = Renderer::new(arguments.as_director);
    let difference = diff::compare(&before, &after, &renderer, !arguments.no_redact, &mut faults);
    faults.extend(renderer.ruby.notices());
    let mut faults = with_errors_of(faults, old_faults);
    if arguments.strict {
        faults = faults.strict();
    }
    if faults.has_errors() {
        return Err(faults);
    }
    output.faults(&faults);
    output.result(|| json!(difference), || describe(&difference))?;
    let touches_any = difference.changes.iter().any(|change| !change.errand);
    Ok(if arguments.exit_code && touches_any { Outcome::Findings } else { Outcome::Success })
}

/// Warnings about a state that is on its way out help nobody.
fn with_errors_of(new: Faults, old: Faults) -> Faults {
    let shared: HashSet<_> = new.iter().collect();
    let only_old = old.iter().filter(|fault| fault.is_error() && !shared.contains(fault));
    let only_old: Vec<_> = only_old.map(|fault| fault.clone().note("in the old state")).collect();
    only_old.into_iter().chain(new).collect::<Faults>().distinct()
}

fn describe(Difference { changes, unchanged }: &Difference) -> String {
    let mut text = String::new();
    for change @ Change { group, indexes, reasons, .. } in changes {
        let outcome = if change.errand { "changes when the errand next runs" } else { verb(change.action) };
        text += &format!("{group}/{}: {outcome}\n", ranges(indexes));
        for reason in reasons {
            let sample =
                (indexes.len() > 1 && !reason.lines.is_empty()).then(|| format!(" (as on {group}/{})", indexes[0]));
            text += &format!("  {}{}\n", sentence(reason), sample.unwrap_or_default());
            text.extend(reason.lines.iter().map(|line| format!("    {line}\n")));
        }
        text.push('\n');
    }
    let count = |action| -> usize {
        changes
            .iter()
            .filter(|change| change.action == action && !change.errand)
            .map(|change| change.indexes.len())
            .sum()
    };
    let actions = [Action::Create, Action::Recreate, Action::Restart, Action::Delete].into_iter();
    let totals = actions.filter(|action| count(*action) > 0);
    let totals = totals.map(|action| format!("{} to {}, ", counted(count(action), "instance"), verb(action)));
    text + &totals.collect::<String>() + &format!("{} unchanged\n", counted(*unchanged, "instance"))
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Restart => "restart",
        Action::Recreate => "recreate",
        Action::Create => "create",
        Action::Delete => "delete",
    }
}

fn sentence(Reason { kind, job, name, change, .. }: &Reason) -> String {
    let noun = match kind {
        Kind::Stemcell => "stemcell",
        Kind::Vm => "VM",
        Kind::Env => "env",
        Kind::Network => "network",
        Kind::Disk => "persistent disk",
        Kind::Group => "instance group",
        Kind::Job => "job",
        Kind::Package => "package",
        Kind::Property => "property",
        Kind::Link => "link",
        Kind::Instance => "spec",
        Kind::File => "file",
    };
    let job = job.as_ref().map(|job| format!("{job}:")).unwrap_or_default();
    [&job, noun, name, change].into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// "0-2,5".
fn ranges(indexes: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    indexes.chunk_by(|a, b| a + 1 == *b).map(range).collect::<Vec<_>>().join(",")
}
