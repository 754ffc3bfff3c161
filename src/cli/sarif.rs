//! Findings as a SARIF 2.1.0 log, with the properties that GitHub's code scanning requires.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value as Json, json};

use super::Output;
use crate::fault::{Fault, Position, Rule};
use crate::files;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `release` is the folder that was checked.
pub(super) fn log(faults: &[Fault], release: &Path, output: &Output) -> String {
    let release = resolved(release);
    let root = release.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&release);
    // GitHub refuses a result with no location.
    let whole_release = Position::file(release.join("config/final.yml"));
    let result = |fault: &Fault| {
        json!({
            "ruleId": fault.rule.unwrap_or(Rule::Invalid).name(),
            "level": if fault.is_error() { "error" } else { "warning" },
            "message": { "text": message(fault, output.help(fault)) },
            "locations": [location(fault.position.as_ref().unwrap_or(&whole_release), root)],
        })
    };
    let driver = json!({
        "name": "boshpack",
        "semanticVersion": env!("CARGO_PKG_VERSION"),
        "rules": Json::from_iter(Rule::ALL.iter().copied().map(descriptor)),
    });
    let run = json!({
        "tool": { "driver": driver },
        "columnKind": "unicodeCodePoints",
        "results": Json::from_iter(faults.iter().map(result)),
    });
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

fn descriptor(rule: Rule) -> Json {
    let (name, finds) = (rule.name(), rule.finds());
    let help =
        format!("To allow it, add '{name}' under 'allow' in config/lint.yml, or comment 'boshpack:allow {name}'.");
    json!({
        "id": name,
        "shortDescription": { "text": finds },
        "fullDescription": { "text": format!("Finds {finds}.") },
        "help": { "text": help },
    })
}

/// A single brace would open or close a placeholder.
fn message(fault: &Fault, help: Option<String>) -> String {
    let notes = fault.notes.iter().map(|note| format!("\nnote: {note}"));
    let advice: String = notes.chain(help.map(|help| format!("\nhelp: {help}"))).collect();
    format!("{}{advice}", fault.message).replace('{', "{{").replace('}', "}}")
}

fn location(at: &Position, root: &Path) -> Json {
    let mut region = json!({ "startLine": at.line.max(1) });
    if at.line > 0 && at.column > 0 {
        region["startColumn"] = at.column.into();
        if at.width > 0 {
            region["endColumn"] = (at.column + at.width).into();
        }
    }
    let file = resolved(Path::new(&*at.file));
    let encoded = |path: &Path| percent_encode(path.as_os_str().as_bytes(), ESCAPED_IN_PATH).to_string();
    let artifact = match file.strip_prefix(root) {
        Ok(inside) => json!({ "uri": encoded(inside), "uriBaseId": "%SRCROOT%" }),
        Err(_) => json!({ "uri": format!("file://{}", encoded(&file)) }),
    };
    json!({ "physicalLocation": { "artifactLocation": artifact, "region": region } })
}

/// GitHub shows nothing on a link.
fn resolved(path: &Path) -> PathBuf {
    files::resolved(path).unwrap_or_else(|_| path.to_owned())
}
