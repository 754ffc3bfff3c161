//! Owns both streams: results go to stdout, and status, warnings and errors to stderr.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use base64::Engine;
use serde_json::{Value as Json, json};

use super::GlobalOptions;
use super::advice::Adviser;
use crate::fault::{Fault, Result, Rule};

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const GUTTER: Style = AnsiColor::Blue.on_default().bold();
const BOLD: Style = Style::new().bold();

/// How many characters of a long line are quoted on each side of a fault.
const EXCERPT_REACH: usize = 100;

pub(super) struct Output {
    pub json: bool,
    quiet: bool,
    verbose: bool,
    adviser: Adviser,
}

impl Output {
    pub fn new(options: &GlobalOptions, adviser: Adviser) -> Self {
        match options.color {
            _ if options.no_color => anstream::ColorChoice::Never,
            clap::ColorChoice::Never => anstream::ColorChoice::Never,
            clap::ColorChoice::Always => anstream::ColorChoice::Always,
            clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        }
        .write_global();
        Self { json: options.json, quiet: options.quiet, verbose: options.verbose, adviser }
    }

    /// Prints a command's result in the form that the user chose.
    pub fn result(&self, as_json: impl FnOnce() -> Json, as_text: impl FnOnce() -> String) -> Result<()> {
        self.bytes(if self.json { format!("{:#}\n", as_json()) } else { as_text() }.as_bytes())
    }

    /// Writes to stdout unchanged. A reader that has gone away is no failure.
    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Fault::new(format!("cannot write to standard output: {error}")).into())
            }
            _ => Ok(()),
        }
    }

    /// Says what the command is doing, unless `--quiet`.
    pub fn status(&self, line: impl AsRef<str>) {
        if !self.quiet {
            to_stderr(&format!("{}\n", line.as_ref()));
        }
    }

    /// Says more, under `--verbose`.
    pub fn detail(&self, line: impl AsRef<str>) {
        if self.verbose {
            self.status(line);
        }
    }

    pub fn shows_progress(&self) -> bool {
        !self.quiet && io::stderr().is_terminal()
    }

    /// Prints warnings and errors to stderr.
    pub fn faults(&self, faults: &[Fault]) {
        to_stderr(&faults.iter().map(|fault| describe(fault, self.adviser.help(fault))).collect::<String>());
    }

    /// What to do about a fault, in terms of this command's flags.
    pub fn help(&self, fault: &Fault) -> Option<String> {
        self.adviser.help(fault)
    }

    pub fn faults_json(&self, faults: &[Fault]) -> Json {
        let known = |number: u32| (number > 0).then_some(number);
        let each = faults.iter().map(|fault| {
            json!({
                "severity": if fault.is_error() { "error" } else { "warning" },
                "rule": fault.rule.map(Rule::name),
                "message": fault.message,
                "file": fault.position.as_ref().map(|at| &at.file),
                "line": fault.position.as_ref().and_then(|at| known(at.line)),
                "column": fault.position.as_ref().and_then(|at| known(at.column)),
                "end_column": fault.position.as_ref().and_then(|at| Some(at.column + known(at.width)?)),
                "notes": fault.notes,
                "help": self.adviser.help(fault),
            })
        });
        each.collect()
    }

    /// Reports why a command failed.
    pub fn failure(&self, faults: &[Fault]) {
        self.faults(faults);
        // The faults are on stderr by now, so a failure here loses nothing.
        let _ = self.result(|| json!({ "faults": self.faults_json(faults) }), String::new);
    }
}

/// If stderr is closed there is nowhere left to complain.
fn to_stderr(text: &str) {
    if !text.is_empty() {
        let _ = anstream::stderr().write_all(text.as_bytes());
    }
}

fn describe(fault: &Fault, help: Option<String>) -> String {
    let (style, label) = if fault.is_error() { (ERROR, "error") } else { (WARNING, "warning") };
    let rule = fault.rule.map(|rule| format!("[{}]", rule.name())).unwrap_or_default();
    let mut text = format!("{style}{label}{rule}{style:#}{BOLD}: {}{BOLD:#}\n", fault.message);
    if let Some(at) = &fault.position {
        text += &format!("  {GUTTER}-->{GUTTER:#} {at}\n");
        if let Some(line) = &fault.excerpt {
            let column = (at.column as usize).saturating_sub(1);
            let skipped = column.saturating_sub(EXCERPT_REACH);
            let shown = line.chars().skip(skipped).take(2 * EXCERPT_REACH);
            let shown: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
            text += &format!("{GUTTER}{:>5} |{GUTTER:#} {shown}\n", at.line);
            if at.column > 0 {
                let (margin, marks) =
                    (" ".repeat(column - skipped), "^".repeat((at.width as usize).clamp(1, EXCERPT_REACH)));
                text += &format!("{GUTTER}      |{GUTTER:#} {margin}{style}{marks}{style:#}\n");
            }
        }
    }
    let notes = fault.notes.iter().map(|note| ("note", note));
    for (label, line) in notes.chain(help.iter().map(|help| ("help", help))) {
        text += &format!("  {BOLD}{label}{BOLD:#}: {}\n", line.trim_end().replace('\n', "\n        "));
    }
    text + "\n"
}

/// Lays rows out in columns under their headings.
pub(super) fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(headings.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|i| rows.iter().map(|row| row[i].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

/// "1 job", "2 jobs".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A file as it is printed among others: under its path, and ending its last line.
pub(super) fn with_heading(path: &str, content: &[u8]) -> Vec<u8> {
    let ending: &[u8] = if content.is_empty() || content.ends_with(b"\n") { b"" } else { b"\n" };
    [format!("==> {path} <==\n").as_bytes(), content, ending].concat()
}

/// Adds a file's bytes to its JSON entry. A JSON string holds only UTF-8, so anything else is encoded.
pub(super) fn add_content(entry: &mut Json, content: &[u8]) {
    match str::from_utf8(content) {
        Ok(text) => entry["content"] = text.into(),
        Err(_) => entry["content_base64"] = base64::engine::general_purpose::STANDARD.encode(content).into(),
    }
}
