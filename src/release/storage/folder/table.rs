//! Changes some entries of an index or of `blobs.yml`, while the others keep their bytes.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use crate::fault::{Fault, Position, Result};
use crate::files;
use crate::release::model::scalar;
use crate::yaml::{self, Data, Node};

/// A map of entries in a file: the whole document, or the value of one of its keys.
pub struct Table<'a> {
    pub path: &'a Path,
    pub under: Option<&'a str>,
    /// What follows the entries in a new file.
    pub footer: &'a str,
    pub order: fn(&str, &str) -> Ordering,
}

pub struct TableChange<'a> {
    pub key: &'a str,
    /// Each value is YAML text. With none, the entry is removed.
    pub fields: Vec<(&'static str, String)>,
}

/// An entry's key and value.
type TableEntry<'a> = (&'a Node, &'a Node);

/// A change, and the entries that it takes the place of: one, or none if it adds one.
type PlacedChange<'a> = (Range<usize>, &'a TableChange<'a>);

impl Table<'_> {
    /// Replaces the file in one step.
    pub fn apply(&self, changes: &[TableChange]) -> Result<()> {
        let source = if self.path.exists() { files::read(self.path)? } else { Vec::new() };
        let document = yaml::parse(&source, &Position::file(self.path))?;
        let encoding = Encoding::of(&source);
        let text = self.changed(&encoding.decode(&source), &document, changes)?;
        files::write_durably(self.path, &encoding.encode(&text), 0o644)
    }

    fn changed(&self, source: &str, document: &Node, changes: &[TableChange]) -> Result<String> {
        let entries = self.entries(document);
        let changes = self.placed(&entries, changes);
        let whole = self.written_anew(&entries, &changes);

        // Lines can be spliced only into block style, so the result must read as the new file does.
        let wanted = yaml::parse(whole.as_bytes(), &document.at)?;
        if let Some(spliced) = splice(source, &entries, &changes)
            && let Ok(result) = yaml::parse(spliced.as_bytes(), &document.at)
            && !result.is_null()
            && self.entries(&result) == self.entries(&wanted)
        {
            return Ok(spliced);
        }
        if let Some(later) = yaml::parse_all(source.as_bytes(), &document.at)?.iter().skip(1).find(|d| !d.is_null()) {
            let fault = Fault::new("the file cannot be changed without losing its second document").at(&later.at);
            return Err(fault.help("move those entries into the first document, or delete them").into());
        }
        let heading = source.lines().filter(|line| line.trim() != "---").take_while(|line| line.starts_with('#'));
        let text: String = heading.map(|line| format!("{line}\n")).chain([whole]).collect();
        Ok(text.replace('\n', newline_of(source)))
    }

    fn entries<'a>(&self, document: &'a Node) -> Vec<TableEntry<'a>> {
        let table = self.under.map_or(Some(document), |key| document.get(key));
        table.and_then(Node::as_map).into_iter().flat_map(|map| map.iter()).collect()
    }

    /// In the order of the file.
    fn placed<'a>(&self, entries: &[TableEntry], changes: &'a [TableChange<'a>]) -> Vec<PlacedChange<'a>> {
        let places: HashMap<&str, usize> = entries.iter().map(|(key, _)| key.key_text()).zip(0..).collect();
        let place = |change: &TableChange| match places.get(change.key) {
            Some(index) => *index..index + 1,
            None => {
                let next = entries.iter().position(|(key, _)| (self.order)(key.key_text(), change.key).is_gt());
                let next = next.unwrap_or(entries.len());
                next..next
            }
        };
        let mut placed: Vec<_> = changes.iter().map(|change| (place(change), change)).collect();
        placed.sort_by_key(|(place, _)| (place.start, place.end));
        placed
    }

    fn written_anew(&self, entries: &[TableEntry], changes: &[PlacedChange]) -> String {
        let margin = if self.under.is_some() { 2 } else { 0 };
        let (mut body, mut next) = (String::new(), 0);
        for (place, change) in changes {
            body.extend(entries[next..place.start].iter().map(|entry| rewritten(entry, margin)));
            body += &entry_text(change.key, &change.fields, margin);
            next = place.end;
        }
        body.extend(entries[next..].iter().map(|entry| rewritten(entry, margin)));
        match self.under {
            Some(under) => format!("{under}:\n{body}{}", self.footer),
            None if body.is_empty() => "{}\n".to_owned(),
            None => body,
        }
    }
}

/// How a file was saved. It is written back in the same way.
#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    MarkedUtf8,
    Utf16 { is_big_endian: bool },
}

impl Encoding {
    fn of(source: &[u8]) -> Self {
        match source {
            [0xff, 0xfe, ..] => Self::Utf16 { is_big_endian: false },
            [0xfe, 0xff, ..] => Self::Utf16 { is_big_endian: true },
            [0xef, 0xbb, 0xbf, ..] => Self::MarkedUtf8,
            _ => Self::Utf8,
        }
    }

    /// The text after the byte order mark.
    fn decode(self, source: &[u8]) -> String {
        match self {
            Self::Utf8 => String::from_utf8_lossy(source).into_owned(),
            Self::MarkedUtf8 => String::from_utf8_lossy(&source[3..]).into_owned(),
            Self::Utf16 { is_big_endian } => {
                let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                String::from_utf16_lossy(&source[2..].as_chunks().0.iter().map(|pair| unit(*pair)).collect::<Vec<_>>())
            }
        }
    }

    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::MarkedUtf8 => format!("\u{feff}{text}").into(),
            Self::Utf16 { is_big_endian } => {
                let bytes = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
            }
        }
    }
}

fn newline_of(source: &str) -> &'static str {
    if source.contains("\r\n") { "\r\n" } else { "\n" }
}

fn entry_text(key: &str, fields: &[(&str, String)], margin: usize) -> String {
    let lines: String = fields.iter().map(|(name, value)| format!("{:margin$}  {name}: {value}\n", "")).collect();
    if lines.is_empty() { lines } else { format!("{:margin$}{}:\n{lines}", "", scalar(key)) }
}

fn rewritten((key, value): &TableEntry, margin: usize) -> String {
    let fields = value.as_map().into_iter().flat_map(|map| map.iter());
    let fields: Vec<_> = fields.map(|(name, value)| (name.key_text(), one_line(value))).collect();
    entry_text(key.key_text(), &fields, margin)
}

fn one_line(node: &Node) -> String {
    match &node.data {
        Data::Scalar(value) if value.plain => value.text.to_string(),
        Data::Scalar(value) => scalar(&value.text),
        Data::List(items) => format!("[{}]", items.iter().map(one_line).collect::<Vec<_>>().join(", ")),
        Data::Map(map) => {
            let pairs: Vec<_> =
                map.iter().map(|(key, value)| format!("{}: {}", one_line(key), one_line(value))).collect();
            format!("{{{}}}", pairs.join(", "))
        }
    }
}

/// Puts each change in place of the lines of the entries that it replaces. Nothing, if the lines cannot be told.
fn splice(source: &str, entries: &[TableEntry], changes: &[PlacedChange]) -> Option<String> {
    let lines: Vec<&str> = source.split_inclusive('\n').collect();
    let margin = indent(lines.get(first_line(&lines, entries.first()?))?);
    let start = |index: usize| first_line(&lines, &entries[index]);
    let end = |index: usize| end_of_entry(&lines, start(index), margin);
    let mut edits = Vec::new();
    for (place, change) in changes {
        let replaced = if !place.is_empty() {
            start(place.start)..end(place.start)
        } else if place.start == 0 {
            start(0)..start(0)
        } else {
            end(place.start - 1)..end(place.start - 1)
        };
        edits.push((replaced, change));
    }
    // A key that is repeated has the place of its first line, and the value of its last.
    edits.sort_by_key(|(replaced, _)| replaced.start);

    let newline = newline_of(source);
    let (mut text, mut next) = (String::new(), 0);
    for (replaced, change) in edits {
        text.extend(lines.get(next..replaced.start)?.iter().copied());
        if !text.is_empty() && !text.ends_with('\n') {
            text += newline;
        }
        text += &entry_text(change.key, &change.fields, margin).replace('\n', newline);
        next = replaced.end;
    }
    Some(text + &lines.get(next..)?.concat())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn first_line(lines: &[&str], (key, _): &TableEntry) -> usize {
    let line = (key.at.line as usize).saturating_sub(1);
    // The text of an old index's `? !binary |-` key is on the line after its mark.
    let follows_mark = line > 0 && lines.get(line - 1).is_some_and(|above| above.trim_start().starts_with("? "));
    if follows_mark { line - 1 } else { line }
}

/// The line after the last one that holds data of the entry.
fn end_of_entry(lines: &[&str], first_line: usize, margin: usize) -> usize {
    let mut end = first_line + 1;
    for (number, line) in lines.iter().enumerate().skip(first_line + 1) {
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        if indent(line) <= margin && !content.starts_with(": ") {
            break;
        }
        end = number + 1;
    }
    end
}
