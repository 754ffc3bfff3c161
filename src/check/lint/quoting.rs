//! Finds values that can break the script, YAML or JSON that a template prints them into.

use super::mentions::JobMentions;
use crate::check::output::Language;
use crate::fault::{Fault, Faults, Rule};
use crate::job::{Body, Job, JobTemplate, Property};
use crate::template::erb::{Mention, MentionKind};
use crate::yaml::Value;

/// The last words of names whose values people make up, and so may hold any character. Names, hosts, URLs, numbers and
/// generated tokens seldom hold one that matters.
const SECRET_WORDS: [&str; 7] = ["password", "passwd", "pass", "pwd", "pw", "passphrase", "secret"];
const PROSE_WORDS: [&str; 4] = ["description", "message", "banner", "motd"];

/// The short types whose values cannot hold a quote, a dollar sign or a line break.
const TAME_TYPES: [&str; 9] =
    ["boolean", "integer", "number", "port", "duration", "quantity", "ip", "cidr", "hostname"];

pub(super) fn check(job: &Job, mentions: &JobMentions) -> Faults {
    let mut faults = Faults::new();
    for (template, found) in job.templates.iter().zip(mentions) {
        let found = found.as_deref().unwrap_or_default();
        faults.extend(check_template(job, template, found));
        faults.extend(text_after_dump(template, found));
    }
    faults
}

/// Whether a dumped document ends in the marker `...` depends on the values in it, so defaults may never show the fault.
fn text_after_dump(template: &JobTemplate, mentions: &[Mention]) -> Option<Fault> {
    if Language::of(&template.destination, b"") != Language::Yaml {
        return None;
    }
    let goes_on = |dump: &&Mention| {
        let next_line = dump.name.lines().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
        next_line.is_some_and(|line| !line.starts_with("---"))
    };
    let dump = mentions.iter().filter(|mention| mention.kind == MentionKind::DumpsYaml).find(goes_on)?;
    let fault = Fault::warning("text follows to_yaml, which ends the document if its last string ends in a blank line");
    Some(
        template
            .source
            .locate_at_line(fault.rule(Rule::DocumentEnd).help("build one hash, and dump it last"), dump.line),
    )
}

fn check_template(job: &Job, template: &JobTemplate, mentions: &[Mention]) -> Option<Fault> {
    let language = Language::of(&template.destination, &template.source.content);
    let (rule, target, helpers) = match language {
        Language::Shell => {
            (Rule::UnquotedShell, "a script without shell quoting", ["{{sh …}}", "Shellwords.escape(…)"])
        }
        Language::Yaml => (Rule::UnquotedYaml, "YAML without escaping", ["{{json …}}", ".to_json"]),
        Language::Json => (Rule::UnquotedYaml, "JSON without escaping", ["{{json …}}", ".to_json"]),
        Language::Monit | Language::Other => return None,
    };
    let text = String::from_utf8_lossy(&template.source.content);
    let (prints, helper): (Vec<_>, _) = match &template.body {
        Body::Erb(_) => {
            let printed = mentions.iter().filter(|mention| mention.kind == MentionKind::PrintsProperty);
            (printed.map(|mention| (mention.name.clone(), mention.line)).collect(), helpers[1])
        }
        Body::Handlebars(checked, _) => {
            let own =
                checked.printed_properties().into_iter().filter(|(_, site)| site.at.file == template.source.file.file);
            (own.map(|(name, site)| (name.to_owned(), site.line)).collect(), helpers[0])
        }
        Body::Text | Body::Unsound => return None,
    };
    let exposed = exposed_lines(&text, language);
    let mut risky: Vec<_> = prints
        .into_iter()
        .filter(|(name, line)| {
            exposed.get(line - 1) == Some(&true) && is_free_text(name, job.spec.properties.get(name))
        })
        .collect();
    risky.sort_by_key(|(name, line)| (!is_secret_name(name), *line));

    let ((name, line), others) = risky.split_first()?;
    let fault = Fault::warning(format!("property '{name}' is put into {target}")).rule(rule);
    let fault = fault.help(format!("write it with {helper}, and no quotes of your own"));
    let others: Vec<_> = others.iter().map(|(name, line)| format!("'{name}' on line {line}")).collect();
    let fault = if others.is_empty() { fault } else { fault.note(format!("so is {}", others.join(", "))) };
    Some(template.source.locate(fault, &template.source.file.moved(*line, 0)))
}

/// For each line, whether a value printed there is read as code. It is not in a comment or a quoted here-document, and
/// a tag with a line to itself is meant to insert code.
fn exposed_lines(text: &str, language: Language) -> Vec<bool> {
    let mut delimiter: Option<&str> = None;
    let exposed = text.lines().map(str::trim).map(|line| {
        if let Some(awaited) = delimiter {
            delimiter = delimiter.filter(|_| line != awaited);
            return false;
        }
        let quoted =
            line.split_once("<<").and_then(|(_, rest)| rest.trim_start_matches(['-', ' ']).strip_prefix(['\'', '"']));
        delimiter = quoted.and_then(|rest| rest.split(['\'', '"']).next()).filter(|_| language == Language::Shell);
        let is_only_tags =
            (line.starts_with("<%") && line.ends_with("%>")) || (line.starts_with("{{") && line.ends_with("}}"));
        let has_context = [": ", "=\"", "={{"].iter().any(|mark| line.contains(mark));
        !line.starts_with('#') && (has_context || !is_only_tags)
    });
    exposed.collect()
}

fn last_word(name: &str) -> String {
    name.rsplit(['.', '_', '-']).next().unwrap_or_default().to_lowercase()
}

fn is_secret_name(name: &str) -> bool {
    SECRET_WORDS.contains(&&*last_word(name)) || name.replace('-', "_").ends_with("encryption_key")
}

fn is_free_text(name: &str, property: Option<&Property>) -> bool {
    let has_free_name = is_secret_name(name) || PROSE_WORDS.contains(&&*last_word(name));
    let Some(property) = property else { return has_free_name };
    if let Some(schema) = &property.schema {
        let named = schema.get("type").unwrap_or(schema).text();
        let is_limited =
            ["enum", "const", "pattern", "anyOf", "oneOf"].iter().any(|keyword| schema.get(keyword).is_some());
        if is_limited || named.is_some_and(|name| TAME_TYPES.contains(&name)) {
            return false;
        }
    }
    // As in "the name of the secret to pull images with".
    let description = property.description().unwrap_or_default().trim_start().to_lowercase();
    let is_reference =
        ["name of", "the name of", "path to", "the path to"].iter().any(|start| description.starts_with(start));
    matches!(property.default, Value::Null | Value::Text(_)) && (property.secret || (has_free_name && !is_reference))
}
