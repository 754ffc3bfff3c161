//! The three ways to allow a finding: on the command line, in `config/lint.yml`, and in a comment beside it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::RULES;
use crate::fault::{Fault, Faults, Position, Result};
use crate::files;
use crate::paths;
use crate::yaml::{self, Node};

const SETTINGS: &str = "config/lint.yml";
const COMMENT: &str = "boshpack:allow";

/// Each rule that is allowed, with the file or folder of the release that it is allowed in.
pub struct Allowances(Vec<(String, PathBuf)>);

fn known(rule: &str, at: &Position) -> Result<String> {
    if RULES.iter().any(|(name, _)| *name == rule) {
        return Ok(rule.to_owned());
    }
    let fault = Fault::new(format!("unknown rule '{rule}'")).at(at).help("`boshpack release lint --rules` lists them");
    Err(fault.suggesting(rule, RULES.map(|(name, _)| name)).into())
}

fn allowance(entry: &Node) -> Result<(String, PathBuf)> {
    if let Some(rule) = entry.text() {
        return Ok((known(rule, &entry.at)?, PathBuf::new()));
    }
    entry.unknown_keys("an allowance", &["rule", "in"]).strict().or(())?;
    Ok((known(entry.text_at("rule", "an allowance")?, &entry.at)?, entry.text_at("in", "an allowance")?.into()))
}

impl Allowances {
    pub fn read(dir: &Path, everywhere: &[String]) -> Result<Self> {
        let path = dir.join(SETTINGS);
        let mut dropped = Faults::new();
        let settings = if path.exists() { yaml::read_authored(&path, &mut dropped)? } else { Node::default() };
        dropped.strict().or(())?;
        if !settings.is_null() {
            settings.want_map("the lint settings")?;
        }
        settings.unknown_keys("the lint settings", &["allow"]).strict().or(())?;
        let from_arguments = everywhere.iter().map(|rule| Ok((known(rule, &Position::default())?, PathBuf::new())));
        Faults::gather(settings.list_at("allow")?.iter().map(allowance).chain(from_arguments)).map(Self)
    }

    pub(super) fn remaining(&self, faults: Faults, dir: &Path) -> Vec<Fault> {
        let mut comments = HashMap::new();
        let mut is_allowed = |fault: &Fault| {
            let (rule, at) = (fault.rule.unwrap_or_default(), fault.position.clone().unwrap_or_default());
            let file = Path::new(&*at.file);
            let within = file.strip_prefix(dir).or(file.strip_prefix(paths::shown(dir))).unwrap_or(file);
            let beside = |(line, allowed): &(u32, String)| {
                allowed == rule && (at.line == 0 || at.line == *line || at.line == line + 1)
            };
            self.0.iter().any(|(allowed, place)| allowed == rule && within.starts_with(place))
                || comments.entry(at.file.clone()).or_insert_with(|| allowing_comments(file)).iter().any(beside)
        };
        faults.into_iter().filter(|fault| !is_allowed(fault)).collect()
    }
}

/// Each rule that a comment in the file names, with the comment's line.
fn allowing_comments(file: &Path) -> Vec<(u32, String)> {
    let content = files::read(file).unwrap_or_default();
    let lines = String::from_utf8_lossy(&content);
    let comments = (1..).zip(lines.lines()).filter_map(|(line, text)| Some((line, text.split_once(COMMENT)?.1)));
    let rules = comments.flat_map(|(line, rest)| {
        rest.split(|c: char| !c.is_ascii_lowercase() && c != '-').map(move |rule| (line, rule))
    });
    rules.map(|(line, rule)| (line, rule.to_owned())).collect()
}
