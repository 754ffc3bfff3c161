//! Builds a [`Node`] tree from parser events, expanding aliases and `<<` merges within limits.

use std::collections::HashMap;
use std::path::Path;

use base64::Engine;
use saphyr_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::{Data, Mapping, Node};
use crate::fault::{Fault, Position, Result};
use crate::files;

/// How deeply lists and maps may nest. The director's JSON store refuses more than 100 levels.
pub const MAX_DEPTH: usize = 100;

/// How large a document may be once its aliases are expanded, in values. Every 64 bytes of text count as one more.
const MAX_VALUES: usize = 2_000_000;

/// Whose typing decides that two map keys are the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The bosh CLI's, for manifests, variables and a release's own settings.
    Go,
    /// The director's, for job specs.
    Psych,
}

/// Reads a file's first document. An empty file is null.
pub fn read(path: &Path) -> Result<Node> {
    parse(&files::read(path)?, &Position::file(path))
}

/// Parses the first document of `file`. Faults give a position and never quote the text.
pub fn parse(source: &[u8], file: &Position) -> Result<Node> {
    parse_as(source, file, Dialect::Go)
}

pub fn parse_as(source: &[u8], file: &Position, dialect: Dialect) -> Result<Node> {
    Ok(Builder::new(source, file, dialect)?.document()?.unwrap_or_else(|| Node::null(file)))
}

/// Parses every document of a stream.
pub fn parse_all(source: &[u8], file: &Position) -> Result<Vec<Node>> {
    let mut builder = Builder::new(source, file, Dialect::Go)?;
    std::iter::from_fn(|| builder.document().transpose()).collect()
}

struct Anchored {
    node: Node,
    values: usize,
    height: usize,
}

struct Builder<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    file: &'a Position,
    dialect: Dialect,
    anchors: HashMap<usize, Anchored>,
    values: usize,
    /// The deepest level reached since the node now being built began.
    deepest: usize,
}

impl<'a> Builder<'a> {
    fn new(source: &'a [u8], file: &'a Position, dialect: Dialect) -> Result<Self> {
        let text = str::from_utf8(source).map_err(|error| {
            let line = source[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            Fault::new("the file is not UTF-8 text").at(&file.moved(line, 0)).help("save it as UTF-8")
        })?;
        let text = text.trim_start_matches('\u{feff}');
        // The parser takes a NUL for the end of the file, and would drop the rest in silence.
        if let Some(offset) = text.find('\0') {
            let at = file.moved(text[..offset].split('\n').count(), 0);
            return Err(Fault::new("the file holds a NUL byte").at(&at).help("save it as UTF-8 text").into());
        }
        Ok(Self {
            text,
            events: Parser::new_from_str(text),
            file,
            dialect,
            anchors: HashMap::new(),
            values: 0,
            deepest: 0,
        })
    }

    fn next(&mut self) -> Result<(Event<'a>, Position)> {
        match self.events.next_event() {
            Some(Ok((event, span))) => Ok((event, self.file.moved(span.start.line(), span.start.col() + 1))),
            Some(Err(error)) => Err(self.syntax_fault(&error).into()),
            None => Ok((Event::StreamEnd, self.file.clone())),
        }
    }

    fn syntax_fault(&self, error: &ScanError) -> Fault {
        let (line, column) = (error.marker().line(), error.marker().col() + 1);
        // Some of the parser's messages end by quoting the input, which may be a secret.
        let cause = error.info().split(": `").next().unwrap_or_default();
        let fault = Fault::new(format!("invalid YAML: {cause}")).at(&self.file.moved(line, column));
        let indented_with_tab = |line: &str| line.trim_start_matches(' ').starts_with('\t');
        if self.text.lines().skip(line.saturating_sub(2)).take(3).any(indented_with_tab) {
            fault.help("indent with spaces: YAML does not allow tabs there")
        } else {
            fault
        }
    }

    fn document(&mut self) -> Result<Option<Node>> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
                (event, at) => {
                    let root = self.node(event, at, 0)?;
                    // Text that belongs to no value shows only when the parser looks for the document's end.
                    self.next()?;
                    return Ok(Some(root));
                }
            }
        }
    }

    fn node(&mut self, event: Event<'a>, at: Position, depth: usize) -> Result<Node> {
        let (values_before, deepest_before) = (self.values, std::mem::take(&mut self.deepest));
        self.count(1, depth, &at)?;
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.count(text.len() / 64, depth, &at)?;
                (scalar(&text, style, tag.as_deref(), &at)?, anchor)
            }
            Event::SequenceStart(anchor, _) => (Node::list(self.items(depth + 1)?, &at), anchor),
            Event::MappingStart(anchor, _) => (Node::map(self.entries(depth + 1)?, &at), anchor),
            Event::Alias(anchor) => (self.alias(anchor, depth, &at)?, 0),
            _ => return Err(Fault::new("invalid YAML: a value is missing").at(&at).into()),
        };
        if anchor != 0 {
            let (values, height) = (self.values - values_before, self.deepest - depth);
            self.anchors.insert(anchor, Anchored { node: node.clone(), values, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn count(&mut self, values: usize, depth: usize, at: &Position) -> Result<()> {
        self.values += values;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(Fault::new(format!("lists and maps nest more than {MAX_DEPTH} deep")).at(at).into());
        }
        if self.values > MAX_VALUES {
            let message = format!("the document, with its aliases expanded, is over the limit of {MAX_VALUES} values");
            return Err(Fault::new(message).at(at).into());
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, depth: usize, at: &Position) -> Result<Node> {
        let Some(&Anchored { values, height, .. }) = self.anchors.get(&anchor) else {
            return Err(Fault::new("an alias refers to a value that contains it").at(at).into());
        };
        self.count(values, depth + height, at)?;
        Ok(self.anchors[&anchor].node.clone())
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items),
                (event, at) => items.push(self.node(event, at, depth)?),
            }
        }
    }

    fn entries(&mut self, depth: usize) -> Result<Mapping> {
        let mut entries = Mapping::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => return Ok(entries),
                (event, at) => self.node(event, at, depth)?,
            };
            let (event, at) = self.next()?;
            // An empty value has no text of its own, and the parser places it at whatever comes next.
            let is_empty = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty());
            let value = self.node(event, if is_empty { key.at.clone() } else { at }, depth)?;
            match key.scalar() {
                Some(scalar) if scalar.plain && &*scalar.text == "<<" => self.merge(&mut entries, value)?,
                Some(_) => entries.insert_as(key, value, self.dialect),
                None => {
                    let fault = Fault::new(format!("a map key must be a scalar, not {}", key.type_name())).at(&key.at);
                    return Err(fault.help("if it is text that starts with '{' or '[', put it in quotes").into());
                }
            }
        }
    }

    /// Both of BOSH's parsers apply `<<` in place, over keys written above it. In a list, earlier maps win.
    fn merge(&self, entries: &mut Mapping, merged: Node) -> Result<()> {
        let maps = if let Data::List(maps) = merged.data { maps } else { vec![merged] };
        for map in maps.into_iter().rev() {
            let Data::Map(more) = map.data else { return Err(map.must_be("what '<<' merges", "a map")) };
            more.into_iter().for_each(|(key, value)| entries.insert_as(key, value, self.dialect));
        }
        Ok(())
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>, at: &Position) -> Result<Node> {
    let plain = match tag.map(|tag| (tag.is_yaml_core_schema(), tag.suffix.as_str())) {
        None => style == ScalarStyle::Plain,
        Some((true, "int" | "float" | "bool" | "null" | "merge")) => true,
        Some((_, "binary")) => {
            let encoded: String = text.split_whitespace().collect();
            let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok();
            let decoded = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            let fault = || Fault::new("a value tagged 'binary' must be UTF-8 text in base64").at(at).into();
            return decoded.map(|text| Node::string(text, at)).ok_or_else(fault);
        }
        Some(_) => false,
    };
    Ok(Node { data: Data::Scalar(super::Scalar { text: text.into(), plain }), at: at.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<Node> {
        parse(text.as_bytes(), &Position::file("x.yml"))
    }

    #[test]
    fn a_bom_and_crlf_change_nothing() {
        assert_eq!(
            parsed("\u{feff}a: |\r\n  x\r\n  y\r\nb: [1]\r\n").unwrap(),
            parsed("a: \"x\\ny\\n\"\nb: [1]").unwrap()
        );
    }

    #[test]
    fn merges_apply_in_place_and_earlier_maps_win() {
        let document = parsed("a: &a {k: 1}\nb: &b {k: 2, l: 2}\nc: {l: 3, <<: [*a, *b]}").unwrap();
        assert_eq!(document.get("c"), Some(&parsed("{k: 1, l: 2}").unwrap()));
    }

    #[test]
    fn text_after_the_root_is_not_dropped() {
        assert!(parsed("  a: 1\nb: 2\n").is_err());
        assert!(parsed("a: 1\n\0b: 2\n").is_err());
    }

    #[test]
    fn refuses_alias_bombs_and_deep_nesting() {
        let bomb: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
        assert!(parsed(&format!("a0: &a0 x\n{bomb}")).unwrap_err().to_string().contains("over the limit"));
        let tower: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
        assert!(parsed(&format!("a0: &a0 x\n{tower}")).unwrap_err().to_string().contains("nest more than"));
        assert!(parsed(&"- ".repeat(5000)).is_err());
        assert!(parsed("&a [*a]").is_err());
    }
}
