//! `release lint`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{counted, table};
use super::{Outcome, Output, sarif};
use crate::check::lint::{Allowances, Findings, lint};
use crate::fault::{Result, Rule};
use crate::files;

/// Find mistakes in specs, templates, packages and rendered output
#[derive(clap::Args)]
#[command(after_help = "Example:\n  boshpack release lint --strict --allow unused-property --sarif lint.sarif")]
pub(super) struct Arguments {
    /// The release's folder
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Report nothing under this rule, or nothing in files whose paths end in FILE; repeat it, or use commas
    #[arg(long, value_name = "RULE[:FILE]", value_delimiter = ',')]
    allow: Vec<String>,
    /// Also report templates that cannot work under `bosh create-env`
    #[arg(long)]
    create_env: bool,
    /// Also write the findings to this file, as SARIF for code scanning
    #[arg(long, value_name = "PATH")]
    sarif: Option<PathBuf>,
    /// List the rules instead, with those of the deployment commands
    #[arg(long, conflicts_with = "sarif")]
    rules: bool,
}

pub(super) fn run(arguments: Arguments, output: &Output) -> Result<Outcome> {
    if arguments.rules {
        output.result(
            || Rule::ALL.iter().map(|rule| json!({ "name": rule.name(), "finds": rule.finds() })).collect(),
            || table(["Rule", "Finds"], Rule::ALL.iter().map(|rule| [rule.name().to_owned(), rule.finds().to_owned()])),
        )?;
        return Ok(Outcome::Success);
    }
    let allowances = Allowances::read(&arguments.dir, &arguments.allow)?;
    let Findings { faults, jobs, packages, templates, unrendered, unchecked_packages } =
        lint(&arguments.dir, &allowances, arguments.create_env)?;
    let faults = if arguments.strict { faults.strict() } else { faults };
    let errors = faults.iter().filter(|fault| fault.is_error()).count();
    if !output.json {
        output.faults(&faults);
    }
    if let Some(path) = &arguments.sarif {
        files::write_chosen(path, sarif::log(&faults, &arguments.dir, output).as_bytes(), 0o644)?;
    }
    if unchecked_packages > 0 {
        let count = counted(unchecked_packages, "package");
        output.status(format!("The files of {count} are unchecked, since a submodule is not checked out."));
    }
    unrendered.iter().for_each(|template| output.detail(format!("Not rendered: {template}")));
    if !unrendered.is_empty() {
        let count = counted(unrendered.len(), "template");
        output.status(format!("The output of {count} is unchecked for want of values; a job test would supply them."));
    }
    output.result(
        || {
            let unrendered: Vec<_> = unrendered.iter().map(|template| &template.file).collect();
            json!({ "errors": errors, "warnings": faults.len() - errors, "faults": output.faults_json(&faults), "unrendered": unrendered, "unchecked_packages": unchecked_packages })
        },
        || {
            let [jobs, templates, packages] = [counted(jobs, "job"), counted(templates, "template"), counted(packages, "package")];
            format!("{jobs}, {templates}, {packages}: {}, {}\n", counted(errors, "error"), counted(faults.len() - errors, "warning"))
        },
    )?;
    Ok(if errors == 0 { Outcome::Success } else { Outcome::Findings })
}
