//! Writes YAML in bosh's own layout, and changes one entry of a file while the others keep their bytes.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::Path;

use crate::fault::{Position, Result};
use crate::files;
use crate::yaml::{self, Data, Node, go, psych};

/// A string that both the bosh CLI and the director read back as that string.
pub fn scalar(text: &str) -> String {
    if go::writes_plain(text) && psych::resolve(text) == psych::Typed::Text { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}') => format!("\\u{:04X}", c as u32),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// A map of entries in a file: the whole document, or the value of one of its keys.
pub(super) struct Table<'a> {
    pub path: &'a Path,
    pub under: Option<&'a str>,
    /// What follows the entries in a new file.
    pub footer: &'a str,
    pub order: fn(&str, &str) -> Ordering,
}

impl Table<'_> {
    /// Gives the entry `key` these fields, each as YAML text, and replaces the file in one step. No fields remove it.
    pub fn set(&self, key: &str, fields: &[(&str, String)]) -> Result<()> {
        let source = if self.path.exists() { files::read(self.path)? } else { Vec::new() };
        files::write_durably(self.path, self.changed(&source, key, fields)?.as_bytes(), 0o644)
    }

    fn changed(&self, source: &[u8], key: &str, fields: &[(&str, String)]) -> Result<String> {
        let document = yaml::parse(source, &Position::file(self.path))?;
        let old = self.entries(&document);
        let place = old.iter().position(|(name, _)| name.key_text() == key);
        let place = place.map(|index| index..index + 1).unwrap_or_else(|| {
            let after = old.iter().position(|(name, _)| (self.order)(name.key_text(), key).is_gt());
            after.unwrap_or(old.len())..after.unwrap_or(old.len())
        });
        let margin = if self.under.is_some() { 2 } else { 0 };
        let mut entries: Vec<_> = old.iter().map(|(name, value)| rewritten(name, value, margin)).collect();
        entries.splice(place.clone(), [entry(key, fields, margin)]);
        let whole = match (self.under, entries.concat()) {
            (None, body) if body.is_empty() => "{}\n".to_owned(),
            (None, body) => body,
            (Some(under), body) => format!("{under}:\n{body}{}", self.footer),
        };
        // Lines can be spliced only into block style, so the result must read as the rewritten file does.
        let wanted = yaml::parse(whole.as_bytes(), &document.at)?;
        let source = String::from_utf8_lossy(source);
        let spliced = splice(&source, &old, place, |margin| entry(key, fields, margin));
        let agrees = |text: &String| {
            yaml::parse(text.as_bytes(), &document.at)
                .is_ok_and(|result| !result.is_null() && self.entries(&result) == self.entries(&wanted))
        };
        let heading = source.lines().filter(|line| line.trim() != "---").take_while(|line| line.starts_with('#'));
        Ok(spliced.filter(agrees).unwrap_or_else(|| heading.map(|line| format!("{line}\n")).chain([whole]).collect()))
    }

    fn entries<'a>(&self, document: &'a Node) -> Vec<(&'a Node, &'a Node)> {
        let table = self.under.map_or(Some(document), |key| document.get(key));
        table.and_then(Node::as_map).into_iter().flat_map(|map| map.iter()).collect()
    }
}

fn entry(key: &str, fields: &[(&str, String)], margin: usize) -> String {
    let lines: String = fields.iter().map(|(name, value)| format!("{:margin$}  {name}: {value}\n", "")).collect();
    if lines.is_empty() { lines } else { format!("{:margin$}{}:\n{lines}", "", scalar(key)) }
}

fn rewritten(key: &Node, value: &Node, margin: usize) -> String {
    let fields = value.as_map().into_iter().flat_map(|map| map.iter());
    let fields: Vec<_> = fields.map(|(name, value)| (name.key_text(), one_line(value))).collect();
    entry(key.key_text(), &fields, margin)
}

fn one_line(node: &Node) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match &node.data {
        Data::Scalar(value) if value.plain => value.text.to_string(),
        Data::Scalar(value) => scalar(&value.text),
        Data::List(items) => format!("[{}]", joined(items.iter().map(one_line).collect())),
        Data::Map(map) => {
            format!("{{{}}}", joined(map.iter().map(|(k, v)| format!("{}: {}", one_line(k), one_line(v))).collect()))
        }
    }
}

/// Puts a new entry in place of the lines of the entries in `place`, which may be none.
fn splice(
    source: &str,
    entries: &[(&Node, &Node)],
    place: Range<usize>,
    new: impl Fn(usize) -> String,
) -> Option<String> {
    let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
    let lines: Vec<&str> = source.split_inclusive('\n').collect();
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let holds_data = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let line_of = |node: &Node| (node.at.line as usize).saturating_sub(1);
    let is_explicit_key = |line: &usize| lines.get(*line).is_some_and(|line| line.trim_start().starts_with("? "));
    // The text of an old index's `? !binary |-` key is on the line after its mark.
    let start = |index: usize| {
        let line = line_of(entries[index].0);
        line.checked_sub(1).filter(is_explicit_key).unwrap_or(line)
    };
    entries.first()?;
    let margin = indent(lines.get(start(0))?);
    let end = |index: usize| {
        let rest = lines.iter().enumerate().skip(start(index) + 1).filter(|(_, line)| holds_data(line));
        let within = rest.take_while(|(_, line)| indent(line) > margin || line.trim_start().starts_with(": "));
        within.last().map_or(start(index), |(number, _)| number) + 1
    };
    let replaced = match (place.is_empty(), place.start) {
        (false, index) => start(index)..end(index),
        (true, 0) => start(0)..start(0),
        (true, index) => end(index - 1)..end(index - 1),
    };
    let mut text = lines.get(..replaced.start)?.concat();
    if !text.is_empty() && !text.ends_with('\n') {
        text += newline;
    }
    Some(text + &new(margin).replace('\n', newline) + &lines.get(replaced.end..)?.concat())
}
