//! Checks that rendered files are well formed. They may hold secrets, so faults give a line's number and never its text.

mod bpm;
mod dialect;
mod monit;
mod origin;

pub(super) use bpm::{BPM_FILE, is_on};
pub use monit::Services;
pub(super) use monit::{Program, Supervised, supervised};
pub(super) use origin::Origin;

use std::io::Write;
use std::process::{Command, Stdio};

use crate::fault::{Fault, Faults, Position, Rule};
use crate::job::{Job, RenderedFile, STEPS_FILE};
use crate::yaml;

/// A file's language, as far as its name and first line tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Yaml,
    Json,
    Monit,
    Shell,
    Other,
}

impl Language {
    pub fn of(destination: &str, content: &[u8]) -> Self {
        let first_line = content.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let first_line = String::from_utf8_lossy(first_line);
        let interpreter = first_line.trim_start_matches('\u{feff}').strip_prefix("#!");
        let is_shell = |line: &str| line.split(['/', ' ', '\t', '\r']).any(|word| matches!(word, "sh" | "bash"));
        match destination.rsplit_once('.').map(|(_, extension)| extension) {
            _ if destination == "monit" => Self::Monit,
            Some("monit") if !destination.contains('/') => Self::Monit,
            Some("yml" | "yaml") => Self::Yaml,
            Some("json") => Self::Json,
            Some("sh" | "bash") if interpreter.is_none() => Self::Shell,
            _ if interpreter.is_some_and(is_shell) => Self::Shell,
            _ => Self::Other,
        }
    }
}

/// Checks YAML, JSON, `bpm.yml`, `hooks.yml` and monit files. Each fault is placed in the template that wrote the file.
pub fn check(job: &Job, files: &[RenderedFile]) -> Faults {
    let of_file = |file| {
        let origin = Origin::of(job, file);
        check_data(job, file).map(|fault| origin.place(fault))
    };
    files.iter().flat_map(of_file).collect()
}

/// The monit services of a job, each placed in the template that wrote it. [`check`] reports what is wrong with them
/// alone, and [`Services::check_together`] what is wrong with those of a whole instance.
pub fn services(job: &Job, files: &[RenderedFile]) -> Services {
    let mut services = Services::default();
    for file in files.iter().filter(|file| Language::of(&file.destination, b"") == Language::Monit) {
        let text = String::from_utf8_lossy(&file.content);
        let found = monit::read(&text, &Position::file(&file.destination), &mut Faults::new());
        let origin = Origin::of(job, file);
        services.add(found.moved(|at| origin.position(at.line)));
    }
    services
}

/// The faults of one file, placed at its own lines.
pub(super) fn check_data(job: &Job, file: &RenderedFile) -> Faults {
    let at = Position::file(&file.destination);
    match Language::of(&file.destination, &file.content) {
        // A template that is switched off writes nothing, and its reader is told not to look.
        _ if file.content.trim_ascii().is_empty() => Faults::new(),
        Language::Yaml => {
            let faults = check_yaml(job, file, &at);
            if faults.is_empty() && file.destination == STEPS_FILE {
                job.check_rendered_steps(&file.content)
            } else {
                faults
            }
        }
        Language::Json => dialect::graded(job, file, check_json(&file.content, &at)),
        // On Windows the agent reads JSON from this file.
        Language::Monit if file.content.trim_ascii_start().starts_with(b"{") => check_json(&file.content, &at),
        Language::Monit => {
            let mut faults = Faults::new();
            let services = monit::read(&String::from_utf8_lossy(&file.content), &at, &mut faults);
            faults.extend(services.check_alone());
            faults.map(|fault| fault.rule(Rule::Monit))
        }
        Language::Shell | Language::Other => Faults::new(),
    }
}

fn check_yaml(job: &Job, file: &RenderedFile, at: &Position) -> Faults {
    if let Some(line) = text_after_end_marker(&String::from_utf8_lossy(&file.content)) {
        return Fault::new("text follows the YAML end marker '...', and most readers will drop or refuse it")
            .at(&at.moved(line, 0))
            .rule(Rule::DocumentEnd)
            .help("to_yaml writes that marker after a string that ends in blank lines: use to_json for the value")
            .into();
    }
    match yaml::parse_all(&file.content, at) {
        Ok(_) if file.destination == BPM_FILE => {
            bpm::check(&job.spec.name, &file.content, at).map(|fault| fault.rule(Rule::Bpm))
        }
        Ok(_) => Faults::new(),
        Err(faults) => dialect::graded(job, file, faults.map(|fault| fault.rule(Rule::InvalidYaml))),
    }
}

fn text_after_end_marker(text: &str) -> Option<usize> {
    let is_content = |(_, line): &(usize, &str)| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let lines: Vec<_> = text.lines().enumerate().filter(is_content).collect();
    let follows_marker = |pair: &&[(usize, &str)]| pair[0].1.trim_end() == "..." && !pair[1].1.starts_with("---");
    lines.windows(2).find(follows_marker).map(|pair| pair[1].0 + 1)
}

fn check_json(content: &[u8], at: &Position) -> Faults {
    let error = serde_json::from_slice::<serde::de::IgnoredAny>(content).err();
    let fault = |error: serde_json::Error| {
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        Fault::new(format!("invalid JSON: {cause}")).at(&at.moved(error.line(), 0)).rule(Rule::InvalidJson)
    };
    error.map(fault).into_iter().collect()
}

/// Has `bash -n` parse a script, which runs none of it.
pub(super) fn check_script(file: &RenderedFile) -> Option<Fault> {
    let at = Position::file(&file.destination);
    let run = || {
        // Scripts that use extended patterns switch them on as they run, which `-n` does not do.
        let mut bash = Command::new("bash");
        let extended = String::from_utf8_lossy(&file.content).contains("extglob");
        bash.args(["-n", if extended { "-O" } else { "+O" }, "extglob"]).env_remove("BASH_ENV").env("LC_ALL", "C");
        let mut bash = bash.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        // Bash stops reading at the first error, so a failed write says nothing.
        let _ = bash.stdin.take().map(|mut stdin| stdin.write_all(&file.content));
        bash.wait_with_output()
    };
    let output = match run() {
        Ok(output) => output,
        Err(error) => {
            return Some(
                Fault::warning(format!("not checked, since bash cannot be run: {error}")).rule(Rule::ScriptSyntax),
            );
        }
    };
    let complaint = String::from_utf8_lossy(&output.stderr);
    // After a mistake within `[[ ]]`, bash complains and stops reading, yet exits with 0.
    let first = complaint.lines().find(|line| !line.contains("warning:"));
    if first.is_none() && output.status.success() {
        return None;
    }
    let (line, cause) = first
        .and_then(|first| first.split_once(": line ")?.1.split_once(": "))
        .unwrap_or(("0", first.unwrap_or_default()));
    let cause = cause.trim_start_matches("bash: ");
    // Bash quotes the script from the first backtick on.
    let cause = cause.split('`').next().map(str::trim).filter(|cause| !cause.is_empty()).unwrap_or("syntax error");
    Some(
        Fault::new(format!("bash cannot parse it: {cause}"))
            .at(&at.moved(line.parse().unwrap_or(0), 0))
            .rule(Rule::ScriptSyntax),
    )
}
