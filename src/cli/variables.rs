//! The flags that give `((variables))` their values, as bosh has them.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;

use crate::fault::{Fault, Faults, Position, Result};
use crate::interpolate::{Declared, Variables};
use crate::yaml::Node;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Variables")]
pub(super) struct VariableArgs {
    /// Set a variable; the value is read as YAML
    #[arg(long, short = 'v', value_name = "NAME=VALUE")]
    pub var: Vec<String>,
    /// Set a variable to the text of a file
    #[arg(long, value_name = "NAME=PATH")]
    pub var_file: Vec<String>,
    /// Load variables from a YAML file, or from the output of `credhub export`
    #[arg(long, short = 'l', value_name = "PATH")]
    pub vars_file: Vec<PathBuf>,
    /// Load variables from the environment: with MY, MY_port=80 sets port
    #[arg(long, value_name = "PREFIX", value_parser = NonEmptyStringValueParser::new())]
    pub vars_env: Vec<String>,
    /// Load variables from this YAML file, and keep generated ones in it
    #[arg(long, value_name = "PATH")]
    pub vars_store: Option<PathBuf>,
    /// Of a `credhub export` that covers several directors, take this one's credentials
    #[arg(long, value_name = "NAME")]
    pub director_name: Option<String>,
}

impl VariableArgs {
    /// The files that values come from.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let texts = self.var_file.iter().filter_map(|pair| Some(pair.split_once('=')?.1.into()));
        self.vars_file.iter().chain(&self.vars_store).cloned().chain(texts)
    }

    /// Reads every source, the weakest first. `faults` gets their errors and warnings.
    pub fn load(&self, faults: &mut Faults) -> Variables {
        let (mut variables, mut steps) = (Variables::default(), Vec::new());
        variables.director = self.director_name.as_ref().map(|name| name.trim_matches('/').to_owned());
        steps.extend(self.vars_store.iter().map(|path| variables.use_store(path, faults)));
        steps.extend(self.vars_env.iter().map(|prefix| variables.set_from_environment(prefix, faults)));
        steps.extend(self.vars_file.iter().map(|path| variables.set_from_file(path, faults)));
        steps.extend(self.var_file.iter().map(|assignment| {
            let (name, path) = split(assignment, "--var-file takes NAME=PATH")?;
            variables.set_to_file_content(name, path)
        }));
        steps.extend(self.var.iter().map(|assignment| {
            let (name, text) = split(assignment, "--var takes NAME=VALUE")?;
            variables.set_from_argument(name, text, Position::file(format!("--var {name}")), faults)
        }));
        faults.keep(Faults::gather(steps));
        variables
    }

    /// Fills in every placeholder of `documents`. One with no value is an error, as it is to a director.
    pub fn substitute<'a>(
        &self,
        documents: impl IntoIterator<Item = &'a mut Node>,
        warnings: &mut Faults,
    ) -> Result<()> {
        let mut faults = Faults::new();
        let mut variables = self.load(&mut faults);
        if faults.has_errors() {
            return Err(faults);
        }
        warnings.extend(std::mem::take(&mut faults));
        for document in documents {
            let substitution = variables.substitute(document, Declared::Generate, &mut faults);
            faults.extend(substitution.unresolved(&variables));
        }
        faults.or(())
    }
}

/// The argument may be all secret, so the fault does not quote it.
fn split<'a>(assignment: &'a str, usage: &str) -> Result<(&'a str, &'a str)> {
    let parts = assignment.split_once('=').filter(|(name, value)| !name.is_empty() && !value.is_empty());
    parts.ok_or_else(|| Fault::new(format!("{usage}, with neither part empty")).into())
}
