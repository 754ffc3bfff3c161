//! `deployment check`.

use std::path::PathBuf;

use serde_json::json;

use super::inputs::{ScopeArgs, StateArgs};
use crate::check::Allowance;
use crate::cli::output::counted;
use crate::cli::{Outcome, Output};
use crate::deployment::{Deployment, DeploymentState, as_check_counts};
use crate::fault::{Fault, Faults, Result};
use crate::interpolate::Declared;
use crate::job::Renderer;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The deployment's manifest, or - for standard input
    manifest: PathBuf,
    /// Run Handlebars templates as a director does: compiled to ERB, on Ruby
    #[arg(long)]
    as_director: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Report nothing under this rule, or nothing in files whose paths end in FILE; repeats
    #[arg(long, value_name = "RULE[:FILE]")]
    allow: Vec<String>,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    scope: ScopeArgs,
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<Outcome> {
    let (mut faults, scope) = (Faults::new(), arguments.scope.scope());
    let DeploymentState { documents, releases } = arguments.state.load(&arguments.manifest, output, &mut faults);
    let allowances = faults.keep(Allowance::parse_all(&arguments.allow)).unwrap_or_default();
    if faults.has_errors() {
        return Err(faults);
    }
    let renderer = Renderer::new(arguments.as_director);
    documents.warm_up(&scope, &renderer);
    let Some(configuration) = documents.configure(Declared::StandIn, &mut faults) else { return Err(faults) };
    let deployment = Deployment::new(&configuration, &releases, &scope, None, &mut faults);
    faults.extend(deployment.unmatched_filters(None));
    faults.extend(deployment.check(&configuration, &renderer));
    let is_allowed = |fault: &Fault| allowances.iter().any(|allowance| allowance.covers(fault));
    let faults: Faults = faults.into_iter().filter(|fault| !is_allowed(fault)).collect();
    let faults = if arguments.strict { faults.strict() } else { faults.map(as_check_counts) }.distinct();
    output.faults(&faults);
    let (instances, errors) = (deployment.instance_count(), faults.iter().filter(|fault| fault.is_error()).count());
    let found = [counted(errors, "error"), counted(faults.len() - errors, "warning")].join(", ");
    output.result(
        || json!({ "instances": instances, "faults": output.faults_json(&faults) }),
        || format!("Checked {}: {found}\n", counted(instances, "instance")),
    )?;
    Ok(if errors == 0 { Outcome::Success } else { Outcome::Findings })
}
