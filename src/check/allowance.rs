//! A rule whose findings the user has chosen not to hear of, everywhere or in some files.

use std::path::{Path, PathBuf};

use crate::fault::{Fault, Faults, Position, Result, Rule};
use crate::paths;

pub struct Allowance {
    rule: Rule,
    files: AllowedFiles,
}

enum AllowedFiles {
    /// Every path ends in the empty one.
    EndingIn(PathBuf),
    Within(PathBuf),
}

fn rule_named(name: &str) -> Result<Rule> {
    Rule::named(name).ok_or_else(|| {
        let fault = Fault::new(format!("unknown rule '{name}'")).help("`boshpack release lint --rules` lists them");
        fault.suggesting(name, Rule::ALL.iter().map(|rule| rule.name())).into()
    })
}

impl Allowance {
    /// Reads `RULE`, or `RULE:FILE` for the files whose paths end in `FILE`.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, ending) = text.split_once(':').unwrap_or((text, ""));
        Ok(Self { rule: rule_named(name)?, files: AllowedFiles::EndingIn(ending.into()) })
    }

    pub fn parse_all(texts: &[String]) -> Result<Vec<Self>> {
        Faults::gather(texts.iter().map(|text| Self::parse(text)))
    }

    /// For one file, or for all below one folder.
    pub(super) fn within(name: &str, path: PathBuf) -> Result<Self> {
        Ok(Self { rule: rule_named(name)?, files: AllowedFiles::Within(path) })
    }

    pub fn covers(&self, fault: &Fault) -> bool {
        let file = Path::new(fault.position.as_ref().map_or("", |Position { file, .. }| file));
        let is_in_files = match &self.files {
            AllowedFiles::EndingIn(ending) => file.ends_with(ending),
            AllowedFiles::Within(path) => paths::shown(file).starts_with(paths::shown(path)),
        };
        fault.rule == Some(self.rule) && is_in_files
    }
}
