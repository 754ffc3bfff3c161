//! A job's reference, as Markdown.

use std::fmt::Write;

use crate::job::{Job, Property, describe_schema};
use crate::template::handlebars::{json, yaml};
use crate::yaml::{Node, Value, route};

/// A value longer than this, as JSON, is shown as a block of YAML.
const LONGEST_INLINE: usize = 60;

pub fn reference(job: &Job) -> String {
    let spec = &job.spec;
    let mut page = format!("# {}\n\n", spec.name);
    page += &paragraph(spec.description());
    page += "This page is written by `boshpack job docs` from the job's spec.\n\n";

    section(&mut page, "Properties", "", spec.properties.values().map(property));
    let consumed = spec.consumes.iter().map(|link| {
        format!("| {} | {} | {} |\n", cell(&link.name), cell(&link.link_type), if link.optional { "no" } else { "yes" })
    });
    section(&mut page, "Links consumed", "| Name | Type | Required |\n|---|---|---|\n", consumed);
    let provided = spec.provides.iter().map(|link| {
        let exported: Vec<_> = link.properties.iter().map(|exported| cell(&exported.name)).collect();
        format!("| {} | {} | {} |\n", cell(&link.name), cell(&link.link_type), exported.join(", "))
    });
    section(&mut page, "Links provided", "| Name | Type | Properties |\n|---|---|---|\n", provided);
    let templates =
        spec.templates.iter().map(|entry| format!("| {} | {} |\n", cell(&entry.destination), cell(&entry.source)));
    section(&mut page, "Templates", &format!("| In `/var/vcap/jobs/{}/` | From |\n|---|---|\n", spec.name), templates);
    section(
        &mut page,
        "Hooks",
        "These run the steps of `config/hooks.yml`.\n\n",
        spec.hooks.iter().map(|hook| format!("- {}\n", code(&hook.name))),
    );
    section(&mut page, "Packages", "", spec.packages.iter().map(|package| format!("- {}\n", code(&package.name))));
    format!("{}\n", page.trim_end())
}

fn section(page: &mut String, title: &str, start: &str, items: impl Iterator<Item = String>) {
    let items: String = items.collect();
    if !items.is_empty() {
        let _ = write!(page, "## {title}\n\n{start}{}\n\n", items.trim_end());
    }
}

/// Descriptions are taken as Markdown, except that `<name>` outside code would vanish as HTML.
fn paragraph(text: Option<&str>) -> String {
    let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else { return String::new() };
    let parts = text
        .split('`')
        .enumerate()
        .map(|(index, part)| if index % 2 == 0 { part.replace('<', "&lt;") } else { part.to_owned() });
    parts.collect::<Vec<_>>().join("`") + "\n\n"
}

fn property(property: &Property) -> String {
    let mut facts = String::new();
    let mut fact = |label: &str, shown: Option<String>| facts.extend(shown.map(|shown| format!("- {label}{shown}\n")));
    let flag = |is_set: bool| is_set.then(String::new);
    fact(
        "**Deprecated.**",
        property.deprecated.as_deref().map(|advice| format!(" {}", advice.replace('\n', " ")).trim_end().to_owned()),
    );
    fact("Type: ", property.schema.as_ref().map(describe_schema));
    fact("Required", flag(property.required));
    fact("Secret", flag(property.secret));
    fact("Default:", Some(&property.default).filter(|default| !default.is_null()).map(value));
    fact("Default, computed:", property.computed.as_ref().map(verbatim));
    fact("A supplied map is merged over the default, and `{remove: true}` takes a key out.", flag(property.merges));
    fact("Example:", property.definition.get("example").map(verbatim));
    format!(
        "### {}\n\n{}{facts}{}",
        code(&property.name),
        paragraph(property.description()),
        if facts.is_empty() { "" } else { "\n" }
    )
}

/// A string is shown as it is written, since it is a template or a piece of a manifest.
fn verbatim(node: &Node) -> String {
    match node.as_str().map(str::trim_end) {
        Some(text) if text.contains('\n') => block(text),
        Some(text) if !text.is_empty() => format!(" {}", code(text)),
        _ => value(&route::as_written(node)),
    }
}

fn value(value: &Value) -> String {
    match (json(value), value) {
        (_, Value::Text(text)) if text.trim_end().contains('\n') => block(text.trim_end()),
        (inline, Value::List(_) | Value::Map(_)) if inline.len() > LONGEST_INLINE => block(&yaml(value)),
        (inline, _) => format!(" {}", code(&inline)),
    }
}

/// More backticks than any run of them in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(least.max(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1))
}

fn block(text: &str) -> String {
    let fence = fence(text, 3);
    let lines: String = text.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect();
    format!("\n  {fence}yaml\n{lines}  {fence}")
}

fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}
