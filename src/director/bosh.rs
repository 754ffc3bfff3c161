//! Runs the user's own bosh CLI, so that its logins and jump boxes apply, and reads the tables that it prints.

use std::collections::HashMap;
use std::env;
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::fault::{Fault, Faults, Result};

/// Names the bosh CLI, if it is not `bosh` on `PATH`.
const PROGRAM_VARIABLE: &str = "BOSH_CLI";

/// What `bosh --json` prints.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Reply {
    tables: Option<Vec<Table>>,
    blocks: Option<Vec<String>>,
    lines: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Table {
    rows: Option<Vec<Row>>,
}

#[derive(Default, Deserialize)]
pub(super) struct Row(HashMap<String, String>);

/// Asks several things at once, since each is mostly a wait.
pub(super) fn together<const N: usize>(questions: [&(dyn Fn() -> Result<Reply> + Sync); N]) -> Result<[Reply; N]> {
    let replies =
        std::thread::scope(|scope| questions.map(|question| scope.spawn(question)).map(|asking| asking.join()));
    let lost = || Faults::from(Fault::new("cannot wait for bosh"));
    let replies =
        Faults::gather(replies.map(|reply| reply.unwrap_or_else(|_| Err(lost())))).map_err(Faults::distinct)?;
    replies.try_into().map_err(|_| lost())
}

pub(super) fn ask(arguments: &[&str]) -> Result<Reply> {
    let program = env::var_os(PROGRAM_VARIABLE).unwrap_or_else(|| "bosh".into());
    let mut command = Command::new(&program);
    command.args(["--json", "--non-interactive"]).args(arguments).env_remove("BOSH_DEPLOYMENT").stdin(Stdio::null());
    let output = command.output().map_err(|error| {
        let fault = Fault::new(format!("cannot run {}: {error}", program.display()));
        fault.help(format!("install the bosh CLI, or set {PROGRAM_VARIABLE} to its path"))
    })?;
    let asked = format!("`bosh {}`", arguments.join(" "));
    // What is not JSON may be part of a manifest, and is not shown.
    let reply: Reply =
        serde_json::from_slice(&output.stdout).map_err(|_| Fault::new(format!("{asked} printed no JSON")))?;
    if output.status.success() {
        return Ok(reply);
    }
    let mut fault =
        Fault::new(format!("{asked} failed")).help("choose a director with BOSH_ENVIRONMENT, and log in to it");
    fault.notes = reply.lines.unwrap_or_default();
    Err(fault.into())
}

pub(super) fn rows(arguments: &[&str]) -> Result<Vec<Row>> {
    ask(arguments).map(Reply::into_rows)
}

impl Reply {
    pub(super) fn into_text(self) -> String {
        self.blocks.unwrap_or_default().concat()
    }

    pub(super) fn into_rows(self) -> Vec<Row> {
        self.tables.into_iter().flatten().flat_map(|table| table.rows).flatten().collect()
    }
}

impl Row {
    pub(super) fn cell(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    /// A cell without the star that marks what is in use.
    pub(super) fn unstarred(&self, column: &str) -> String {
        self.cell(column).trim_end_matches('*').to_owned()
    }
}
