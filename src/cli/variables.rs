//! The flags that give `((variables))` their values, as bosh has them.

use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;

use crate::deployment::interpolate::{Declared, Variables};
use crate::fault::{Faults, Result};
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
    /// Load variables from a YAML file
    #[arg(long, short = 'l', value_name = "PATH")]
    pub vars_file: Vec<PathBuf>,
    /// Load variables from the environment: with MY, MY_port=80 sets port
    #[arg(long, value_name = "PREFIX", value_parser = NonEmptyStringValueParser::new())]
    pub vars_env: Vec<String>,
    /// Load variables from this YAML file, and keep generated ones in it
    #[arg(long, value_name = "PATH")]
    pub vars_store: Option<PathBuf>,
}

impl VariableArgs {
    /// Reads every source, the weakest first.
    pub fn load(&self) -> Result<Variables> {
        let (mut variables, mut steps) = (Variables::default(), Vec::new());
        steps.extend(self.vars_store.as_deref().map(|path: &Path| variables.use_store(path)));
        steps.extend(self.vars_env.iter().map(|prefix| variables.set_from_environment(prefix)));
        steps.extend(self.vars_file.iter().map(|path| variables.set_from_file(path)));
        steps.extend(self.var_file.iter().map(|assignment| variables.set_to_file_content(assignment)));
        steps.extend(self.var.iter().map(|assignment| variables.set_from_argument(assignment)));
        Faults::gather(steps).map(|_| variables)
    }

    /// Fills in every placeholder of `documents`. One with no value is an error, as it is to a director.
    pub fn substitute<'a>(&self, documents: impl IntoIterator<Item = &'a mut Node>) -> Result<()> {
        let (mut variables, mut faults) = (self.load()?, Faults::new());
        for document in documents {
            let substitution = variables.substitute(document, Declared::Generate, &mut faults);
            faults.extend(substitution.unresolved(&variables));
        }
        faults.or(())
    }
}
