//! `deployment interpolate`.

use std::path::PathBuf;

use crate::cli::output::counted;
use crate::cli::variables::VariableArgs;
use crate::cli::{Outcome, Output};
use crate::deployment::interpolate::{Declared, OpsFile, Pointer, emit};
use crate::fault::{Faults, Result};
use crate::yaml;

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
    #[command(flatten)]
    variables: VariableArgs,
}

pub(super) fn run(arguments: &Arguments, output: &Output) -> Result<Outcome> {
    let mut faults = Faults::new();
    let (document, ops_files) = rayon::join(
        || yaml::read(&arguments.manifest),
        || Faults::gather(arguments.ops_file.iter().map(|path| OpsFile::read(path))),
    );
    let (document, ops_files) = (faults.keep(document), faults.keep(ops_files));
    let variables = faults.keep(arguments.variables.load());
    let path = faults.keep(arguments.path.as_deref().map(Pointer::parse).transpose());
    let (Some(mut document), Some(ops_files), Some(mut variables), Some(path)) = (document, ops_files, variables, path)
    else {
        return Err(faults);
    };
    ops_files.iter().for_each(|ops_file| ops_file.apply(&mut document, &mut faults));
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
    faults.distinct().or(())?;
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
