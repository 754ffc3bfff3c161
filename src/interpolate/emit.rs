//! Writes a document as the bosh CLI does: keys sorted, lists not indented, long lines folded.
//!
//! People compare this output with bosh's byte for byte, so it follows Go's yaml.v2, which no other writer here needs to.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::yaml::go::{self, Typed};
use crate::yaml::{Data, Mapping, Node};

/// A line is folded at the first space past this column.
const WIDTH: usize = 80;

/// A longer key is written after `?`.
const LONGEST_SIMPLE_KEY: usize = 128;

pub fn yaml(document: &Node) -> String {
    let mut writer = Writer::default();
    match document.typed() {
        Some(scalar) => writer.scalar(scalar, Some(2)),
        None => writer.node(document, 0),
    }
    writer.end_line();
    writer.text
}

/// The same document as JSON, whose keys can only be strings.
pub fn json(node: &Node) -> Json {
    match &node.data {
        Data::List(items) => items.iter().map(json).collect(),
        Data::Map(entries) => sorted(entries).into_iter().map(|(key, value)| (spelling(key), json(value))).collect(),
        Data::Scalar(scalar) => match scalar.typed() {
            Typed::Text(text) => text.into(),
            // JSON has no infinities, so those stay text.
            other => spelling(other).parse().unwrap_or_else(|_| spelling(other).into()),
        },
    }
}

fn spelling(scalar: Typed<'_>) -> Cow<'_, str> {
    match scalar {
        Typed::Null => "null".into(),
        Typed::Bool(value) => value.to_string().into(),
        Typed::Int(value) => value.to_string().into(),
        Typed::Float(value) => go::format_float(value).into(),
        Typed::Text(text) => text.into(),
    }
}

/// Numbers and booleans by value, then null, then strings.
fn sorted(entries: &Mapping) -> Vec<(Typed<'_>, &Node)> {
    let rank = |key: &Typed| match *key {
        Typed::Bool(value) => (0, f64::from(value), 0),
        Typed::Int(value) => (0, value as f64, 1),
        Typed::Float(value) => (0, value, 2),
        Typed::Null | Typed::Text(_) => (1, 0.0, 0),
    };
    let typed = entries.iter().map(|(key, value)| (key.typed().unwrap_or(Typed::Null), value));
    let (mut strings, mut others): (Vec<_>, Vec<_>) = typed.partition(|(key, _)| matches!(key, Typed::Text(_)));
    others.sort_by(|(a, _), (b, _)| {
        let (a, b) = (rank(a), rank(b));
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2))
    });
    go::sort_by_key_order(&mut strings, |(key, _)| if let Typed::Text(text) = key { text } else { "" });
    others.append(&mut strings);
    others
}

#[derive(Default)]
struct Writer {
    text: String,
    /// How many characters the last line has.
    column: usize,
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.text += text;
        self.column += text.chars().count();
    }

    fn end_line(&mut self) {
        if self.column > 0 {
            self.text.push('\n');
            self.column = 0;
        }
    }

    fn new_line(&mut self, indent: usize) {
        self.end_line();
        self.text.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes a node from where the cursor is. Any further lines start at `indent`.
    fn node(&mut self, node: &Node, indent: usize) {
        match &node.data {
            Data::Scalar(scalar) => self.scalar(scalar.typed(), Some(indent)),
            Data::List(items) if items.is_empty() => self.put("[]"),
            Data::Map(entries) if entries.is_empty() => self.put("{}"),
            Data::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.new_line(indent);
                    }
                    self.put("- ");
                    self.node(item, indent + 2);
                }
            }
            Data::Map(entries) => {
                for (index, (key, value)) in sorted(entries).into_iter().enumerate() {
                    if index > 0 {
                        self.new_line(indent);
                    }
                    self.entry(key, value, indent);
                }
            }
        }
    }

    fn entry(&mut self, key: Typed, value: &Node, indent: usize) {
        if matches!(key, Typed::Text(text) if text.len() > LONGEST_SIMPLE_KEY || text.contains(is_line_break)) {
            self.put("? ");
            self.scalar(key, Some(indent + 2));
            self.new_line(indent);
            self.put(": ");
            return self.node(value, indent + 2);
        }
        self.scalar(key, None);
        self.put(":");
        let inner = if value.as_list().is_some() { indent } else { indent + 2 };
        match &value.data {
            Data::List(items) if !items.is_empty() => self.new_line(inner),
            Data::Map(entries) if !entries.is_empty() => self.new_line(inner),
            _ => self.put(" "),
        }
        self.node(value, inner);
    }

    /// With no `indent`, the scalar stays on one line.
    fn scalar(&mut self, scalar: Typed, indent: Option<usize>) {
        let Typed::Text(text) = scalar else { return self.put(&spelling(scalar)) };
        if go::writes_plain(text) {
            return self.folded(text, indent, Quotes::None);
        }
        let needs_escapes = text.contains(|c| c != '\n' && (!go::is_printable(c) || is_line_break(c)));
        match (text.contains('\n'), indent) {
            (true, Some(indent)) if !needs_escapes && !text.ends_with(' ') && !text.contains(" \n") => {
                self.literal(text, indent);
            }
            (false, _) if !needs_escapes && !go::looks_like_another_type(text) => {
                self.folded(text, indent, Quotes::Single);
            }
            _ => self.folded(text, indent, Quotes::Double),
        }
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        match text.strip_suffix('\n') {
            None => self.put("-"),
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => self.put("+"),
            Some(_) => {}
        }
        for line in text.split_terminator('\n') {
            self.end_line();
            if line.is_empty() {
                self.text.push('\n');
            } else {
                self.new_line(indent);
                self.put(line);
            }
        }
    }

    fn folded(&mut self, text: &str, indent: Option<usize>, quotes: Quotes) {
        let mark = match quotes {
            Quotes::None if !text.contains(' ') => return self.put(text),
            Quotes::None => "",
            Quotes::Single => "'",
            Quotes::Double => "\"",
        };
        self.put(mark);
        for (offset, c) in text.char_indices() {
            let (before, after) = (&text[..offset], &text[offset + c.len_utf8()..]);
            let may_fold = c == ' '
                && self.column > WIDTH
                && !(before.is_empty() || before.ends_with(' ') || after.is_empty())
                && (quotes == Quotes::Double || !after.starts_with(' '));
            match (indent, quotes) {
                (Some(indent), _) if may_fold => {
                    self.new_line(indent);
                    self.put(if after.starts_with(' ') { "\\" } else { "" });
                }
                (_, Quotes::Single) if c == '\'' => self.put("''"),
                (_, Quotes::Double) if !go::is_printable(c) || is_line_break(c) || c == '"' || c == '\\' => {
                    self.put(&escape(c));
                }
                _ => self.put(c.encode_utf8(&mut [0; 4])),
            }
        }
        self.put(mark);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quotes {
    None,
    Single,
    Double,
}

fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn escape(c: char) -> String {
    let named = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}".chars().zip("0abtnvfre\"\\NLP".chars());
    match (named.into_iter().find(|(character, _)| *character == c), u32::from(c)) {
        (Some((_, name)), _) => format!("\\{name}"),
        (_, code @ ..=0xff) => format!("\\x{code:02X}"),
        (_, code @ ..=0xffff) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    }
}
