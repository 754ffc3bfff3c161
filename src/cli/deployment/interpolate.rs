//! `deployment interpolate`.

use std::path::PathBuf;

use super::inputs::read_document;
use crate::cli::output::counted;
use crate::cli::variables::VariableArgs;
use crate::cli::{Outcome, Output};
use crate::fault::{Faults, Result};
use crate::interpolate::{Declared, Operations, emit};
use crate::yaml::Pointer;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// Any YAML file, or - for standard input
    manifest: PathBuf,
    /// Apply the operations in a YAML file; repeats, in order
    #[arg(long, short = 'o', value_name = "PATH")]
    ops_file: Vec<PathBuf>,
    /// Print only the value at this path, such as /instance_groups/name=web/instances
    #[arg(long, value_name = "OP-PATH")]
    path: Option<String>,
    /// Fail if a variable has no value
    #[arg(long)]
    var_errs: bool,
    /// Fail if a variable has a value and is not used
    #[arg(long)]
    var_errs_unused: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    variables: VariableArgs,
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<Outcome> {
    let (mut faults, mut ops_faults) = (Faults::new(), Faults::new());
    let (document, operations) = rayon::join(
        || read_document(&arguments.manifest, &mut faults),
        || Operations::read(&arguments.ops_file, &mut ops_faults),
    );
    faults.extend(ops_faults);
    let mut variables = arguments.variables.load(&mut faults);
    let path = arguments.path.as_deref().and_then(|path| faults.keep(Pointer::parse(path)));
    if faults.has_errors() {
        return Err(faults);
    }
    let mut document = operations.apply(document.unwrap_or_default(), &mut faults);
    if arguments.strict {
        faults = faults.strict();
    }
    // Secrets made for a document that is not the one meant would stay in the store.
    if faults.has_errors() {
        return Err(faults);
    }
    let substitution = variables.substitute(&mut document, Declared::Generate, &mut faults);
    report_generated(substitution.generated, output);
    if arguments.var_errs {
        faults.extend(substitution.missing(&variables));
    }
    if arguments.var_errs_unused {
        faults.extend(substitution.unused(&variables));
    }
    let faults = faults.distinct();
    if faults.has_errors() {
        return Err(faults);
    }
    output.faults(&faults);
    if let Some(path) = &path {
        document = path.find(&document)?;
    }
    let raw = document.as_str().filter(|_| path.is_some());
    output
        .result(|| emit::json(&document), || raw.map_or_else(|| emit::yaml(&document), |text| format!("{text}\n")))?;
    Ok(Outcome::Success)
}

pub(super) fn report_generated(count: usize, output: &Output) {
    if count > 0 {
        output.status(format!("Generated {}", counted(count, "variable")));
    }
}
