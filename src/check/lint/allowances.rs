//! The three ways to allow a finding of lint: on the command line, in `config/lint.yml`, and in a comment beside it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::check::allowance::Allowance;
use crate::fault::{Fault, Faults, Result, Rule};
use crate::files;
use crate::yaml::{self, Node};

const SETTINGS: &str = "config/lint.yml";
const COMMENT: &str = "boshpack:allow";

pub struct Allowances(Vec<Allowance>);

impl Allowances {
    /// Those of the release in `dir`, and the caller's `own`.
    pub fn read(dir: &Path, own: &[String]) -> Result<Self> {
        let (path, mut dropped) = (dir.join(SETTINGS), Faults::new());
        let settings = if path.exists() { yaml::read_authored(&path, &mut dropped)? } else { Node::default() };
        if !settings.is_null() {
            settings.want_map("the lint settings")?;
        }
        dropped.extend(settings.unknown_keys("the lint settings", &["allow"]));
        dropped.strict().or(())?;
        let placed = |entry: &Node| allowance(entry, dir).map_err(|faults| faults.map(|fault| fault.or_at(&entry.at)));
        let listed = settings.list_at("allow")?.iter().map(placed);
        Faults::gather(listed.chain(own.iter().map(|text| Allowance::parse(text)))).map(Self)
    }

    pub(super) fn remaining(&self, faults: Faults) -> Vec<Fault> {
        let mut comments = HashMap::new();
        let mut is_allowed = |fault: &Fault| {
            if self.0.iter().any(|allowance| allowance.covers(fault)) {
                return true;
            }
            let (Some(rule), Some(at)) = (fault.rule, &fault.position) else { return false };
            let allowed = comments.entry(at.file.clone()).or_insert_with(|| allowed_by_comments(Path::new(&*at.file)));
            allowed.contains(&(rule, at.line))
        };
        faults.into_iter().filter(|fault| !is_allowed(fault)).collect()
    }
}

fn allowance(entry: &Node, dir: &Path) -> Result<Allowance> {
    if let Some(text) = entry.text() {
        return Allowance::parse(text);
    }
    entry.unknown_keys("an allowance", &["rule", "in"]).strict().or(())?;
    Allowance::within(entry.text_at("rule", "an allowance")?, dir.join(entry.text_at("in", "an allowance")?))
}

/// Each rule that a comment names, with the lines that it covers: its own, the next, and 0 for the file as a whole.
fn allowed_by_comments(file: &Path) -> HashSet<(Rule, u32)> {
    let content = files::read(file).unwrap_or_default();
    let mut allowed = HashSet::new();
    for (line, text) in (1..).zip(String::from_utf8_lossy(&content).lines()) {
        let Some((_, names)) = text.split_once(COMMENT) else { continue };
        for rule in names.split(|c: char| !c.is_ascii_lowercase() && c != '-').filter_map(Rule::named) {
            allowed.extend([(rule, 0), (rule, line), (rule, line + 1)]);
        }
    }
    allowed
}
