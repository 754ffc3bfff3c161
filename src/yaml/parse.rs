//! Builds a [`Node`] tree from parser events, expanding aliases and `<<` merges within limits.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use base64::Engine;

use super::events::{Event, Events, Marked, SyntaxError};
use super::node::Replaced;
use super::{Data, Dialect, Mapping, Node, Scalar};
use crate::fault::{Fault, Faults, Kind, Position, Result, Rule};
use crate::files;

/// How deeply lists and maps may nest. The director's JSON store refuses more than 100 levels.
pub const MAX_DEPTH: usize = 100;

/// How large a document may be once its aliases are expanded, in values. Every 64 bytes of text count as one more.
const MAX_VALUES: usize = 1_000_000;

/// Reads the first document of a file that a program wrote. An empty file is null.
pub fn read(path: &Path) -> Result<Node> {
    parse(&files::read(path)?, &Position::file(path))
}

/// As [`read`], for text in memory. Faults give a position and never quote the text.
pub fn parse(source: &[u8], file: &Position) -> Result<Node> {
    parse_as(source, file, Dialect::Go)
}

pub fn parse_as(source: &[u8], file: &Position, dialect: Dialect) -> Result<Node> {
    parse_authored(source, file, dialect, &mut Faults::new())
}

/// Reads a file that a person wrote. BOSH silently drops the earlier value of a repeated key, and every document after
/// the first. So does this, with a warning for each in `dropped`.
pub fn read_authored(path: &Path, dropped: &mut Faults) -> Result<Node> {
    parse_authored(&files::read(path)?, &Position::file(path), Dialect::Go, dropped)
}

/// As [`read_authored`], for text in memory.
pub fn parse_authored(source: &[u8], file: &Position, dialect: Dialect, dropped: &mut Faults) -> Result<Node> {
    let mut builder = Builder::new(source, file, dialect);
    let root = builder.document()?.unwrap_or_else(|| Node::null(file));
    builder.note_later_document();
    dropped.extend(builder.dropped);
    Ok(root)
}

/// Parses every document of a stream.
pub fn parse_all(source: &[u8], file: &Position) -> Result<Vec<Node>> {
    let mut builder = Builder::new(source, file, Dialect::Go);
    std::iter::from_fn(|| builder.document().transpose()).collect()
}

struct Anchored {
    node: Node,
    values: usize,
    height: usize,
}

struct Builder<'a> {
    source: &'a [u8],
    events: Events<'a>,
    file: &'a Position,
    dialect: Dialect,
    anchors: HashMap<String, Anchored>,
    values: usize,
    /// How many values the anchors hold between them. One within another holds its own copy.
    anchored_values: usize,
    /// The deepest level reached since the node now being built began.
    deepest: usize,
    /// Warnings of what was written and is not in the tree.
    dropped: Faults,
}

impl<'a> Builder<'a> {
    fn new(source: &'a [u8], file: &'a Position, dialect: Dialect) -> Self {
        Self {
            source,
            events: Events::new(source),
            file,
            dialect,
            anchors: HashMap::new(),
            values: 0,
            anchored_values: 0,
            deepest: 0,
            dropped: Faults::new(),
        }
    }

    fn next(&mut self) -> Result<Marked> {
        self.events.next().map_err(|error| self.syntax_fault(error).into())
    }

    fn syntax_fault(&self, error: SyntaxError) -> Fault {
        let SyntaxError { problem, is_about_encoding, line, column, context } = error;
        let mut fault = Fault::new(format!("invalid YAML: {problem}")).at(&self.file.moved(line, column));
        if is_about_encoding {
            return fault.help("save the file as UTF-8 text");
        }
        fault.notes.extend(
            context
                .filter(|(_, start)| *start != line)
                .map(|(what, start)| format!("{what} that starts on line {start}")),
        );
        // These causes are hard to see, and often lie a line away from where the parser gives up.
        let text = String::from_utf8_lossy(self.source);
        let causes = text.lines().skip(line.saturating_sub(3)).take(4).filter_map(|line| match line {
            _ if line.trim_start_matches(' ').starts_with('\t') => {
                Some("indent with spaces: YAML does not allow tabs there")
            }
            _ if line.contains('\u{a0}') => {
                Some("there is a no-break space (U+00A0) near here: replace it with a plain one")
            }
            _ if line.starts_with("```") => Some("remove the Markdown fence"),
            _ => None,
        });
        causes.take(1).fold(fault, Fault::help)
    }

    fn document(&mut self) -> Result<Option<Node>> {
        loop {
            match self.next()? {
                Marked { event: Event::StreamEnd, .. } => return Ok(None),
                Marked { event: Event::Boundary, .. } => {}
                first => {
                    let root = self.node(first, 0)?;
                    // Text that belongs to no value shows only when the parser looks for the next document.
                    self.next()?;
                    self.next()?;
                    return Ok(Some(root));
                }
            }
        }
    }

    /// Warns if anything but empty documents follows. BOSH never parses that far, so bad YAML there is no error.
    fn note_later_document(&mut self) {
        let (line, column) = loop {
            match self.events.next() {
                Ok(Marked { event: Event::StreamEnd, .. }) => return,
                Ok(Marked { event: Event::Boundary, .. }) => {}
                Ok(Marked { event: Event::Scalar { text, is_plain: true, .. }, .. }) if text.is_empty() => {}
                Ok(Marked { line, column, .. }) | Err(SyntaxError { line, column, .. }) => break (line, column),
            }
        };
        let warning = Fault::warning("only the first YAML document of this file is read, and another starts here");
        let help = "remove the '---' line above, or move what follows it to a file of its own";
        self.dropped.push(warning.at(&self.file.moved(line, column)).rule(Rule::IgnoredDocument).help(help));
    }

    fn node(&mut self, Marked { event, anchor, line, column, width }: Marked, depth: usize) -> Result<Node> {
        let at = self.file.moved(line, column).spanning(width);
        let (values_before, deepest_before) = (self.values, std::mem::take(&mut self.deepest));
        self.count(1, depth, &at)?;
        let data = match event {
            Event::Scalar { text, is_plain, tag } => {
                self.count(text.len() / 64, depth, &at)?;
                Data::Scalar(scalar(text, is_plain, tag.as_deref(), &at)?)
            }
            Event::ListStart => Data::List(self.items(depth + 1)?),
            Event::MapStart => Data::Map(self.entries(depth + 1)?),
            Event::Alias(name) => {
                let node = self.alias(&name, depth, &at)?;
                self.deepest = self.deepest.max(deepest_before);
                return Ok(node);
            }
            _ => return Err(Fault::new("invalid YAML: a value is missing").at(&at).into()),
        };
        let node = Node { data, at };
        if let Some(name) = anchor {
            let (values, height) = (self.values - values_before, self.deepest - depth);
            self.anchored_values += values;
            self.count(0, depth, &node.at)?;
            self.anchors.insert(name, Anchored { node: node.clone(), values, height });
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
        if self.values.max(self.anchored_values) > MAX_VALUES {
            let message = format!("the document, with its aliases expanded, is over the limit of {MAX_VALUES} values");
            return Err(Fault::new(message).at(at).into());
        }
        Ok(())
    }

    fn alias(&mut self, name: &str, depth: usize, at: &Position) -> Result<Node> {
        let Some(&Anchored { values, height, .. }) = self.anchors.get(name) else {
            let fault = Fault::new("this alias refers to no complete anchor above it").at(at);
            return Err(fault.help("if it is text that starts with '*', put it in quotes").into());
        };
        self.count(values, depth + height, at)?;
        Ok(self.anchors[name].node.clone())
    }

    /// The next node of a list or a map, unless that has ended.
    fn child(&mut self, depth: usize) -> Result<Option<Node>> {
        match self.next()? {
            Marked { event: Event::End, .. } => Ok(None),
            first => self.node(first, depth).map(Some),
        }
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>> {
        std::iter::from_fn(|| self.child(depth).transpose()).collect()
    }

    fn entries(&mut self, depth: usize) -> Result<Mapping> {
        let mut entries = Mapping::new();
        // Keys that came through `<<`. Replacing those is what a merge is for.
        let mut inherited = HashSet::new();
        while let Some(key) = self.child(depth)? {
            let value = self.child(depth)?.unwrap_or_default();
            match key.scalar() {
                Some(scalar) if scalar.plain && &*scalar.text == "<<" => {
                    self.merge(&mut entries, &mut inherited, value, &key.at)?;
                }
                Some(_) => {
                    let replaced = entries.insert_as(key, value, self.dialect);
                    if let Some(Replaced { index, key: earlier, .. }) = replaced
                        && !inherited.remove(&index)
                    {
                        self.dropped.push(repeated_key(&earlier.at, &entries.key_at(index).at));
                    }
                }
                None => {
                    let fault = Fault::new(format!("a map key must be a scalar, not {}", key.type_name())).at(&key.at);
                    return Err(fault.help("if it is text that starts with '{' or '[', put it in quotes").into());
                }
            }
        }
        Ok(entries)
    }

    /// Both of BOSH's parsers apply `<<` in place, over keys written above it. In a list, earlier maps win.
    fn merge(
        &mut self,
        entries: &mut Mapping,
        inherited: &mut HashSet<usize>,
        merged: Node,
        at: &Position,
    ) -> Result<()> {
        let maps = if let Data::List(maps) = merged.data { maps } else { vec![merged] };
        for map in maps.into_iter().rev() {
            let Data::Map(more) = map.data else { return Err(map.must_be("what '<<' merges", "a map")) };
            for (key, value) in more {
                let Some(earlier) = entries.insert_as(key, value, self.dialect) else {
                    inherited.insert(entries.len() - 1);
                    continue;
                };
                let was_written_here = inherited.insert(earlier.index);
                if was_written_here && earlier.value != *entries.value_at(earlier.index) {
                    let message = format!("this '<<' replaces the value of the key on line {}", earlier.key.at.line);
                    let help = "move '<<' above the keys that are meant to win";
                    self.dropped.push(Fault::warning(message).at(at).rule(Rule::RepeatedKey).help(help));
                }
            }
        }
        Ok(())
    }
}

/// The key is not named, since in a file of variables even a key may be a secret.
fn repeated_key(earlier: &Position, later: &Position) -> Fault {
    Fault::warning(format!("this key repeats the one on line {}, whose value is dropped", earlier.line))
        .at(later)
        .kind(Kind::RepeatedKey)
        .rule(Rule::RepeatedKey)
        .help("write the key once, with all that it should hold")
}

fn scalar(text: Arc<str>, is_plain: bool, tag: Option<&str>, at: &Position) -> Result<Scalar> {
    match tag.map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or(tag)) {
        None => Ok(Scalar { text, plain: is_plain }),
        Some("int" | "float" | "bool" | "null" | "merge") => Ok(Scalar { text, plain: true }),
        Some("binary" | "!binary") => {
            let encoded: String = text.split_whitespace().collect();
            let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok();
            let decoded = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            let fault = || Fault::new("a value tagged 'binary' must be UTF-8 text in base64").at(at).into();
            decoded.map(|text| Scalar { text: text.into(), plain: false }).ok_or_else(fault)
        }
        Some(_) => Ok(Scalar { text, plain: false }),
    }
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
    fn utf_16_with_a_bom_reads_as_utf_8_does() {
        let text = "\u{feff}a: é\r\n";
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let source: Vec<u8> = text.encode_utf16().flat_map(to_bytes).collect();
            assert_eq!(parse(&source, &Position::file("x.yml")).unwrap(), parsed("a: é").unwrap());
        }
    }

    #[test]
    fn warns_of_all_that_is_dropped_and_of_nothing_else() {
        let warned_lines = |text: &str| {
            let mut dropped = Faults::new();
            parse_authored(text.as_bytes(), &Position::file("x.yml"), Dialect::Go, &mut dropped).unwrap();
            dropped.iter().map(|warning| warning.position.as_ref().unwrap().line).collect::<Vec<_>>()
        };
        assert_eq!(warned_lines("a: 1\nb: {c: 1, c: 1}\n'a': 2\n---\nd: 1"), [2, 3, 5]);
        assert_eq!(warned_lines("---\n---\n\ta: ["), [3]);
        assert_eq!(warned_lines("a: &a {k: 1}\nb:\n  k: 2\n  <<: *a"), [4]);
        assert_eq!(warned_lines("a: &a {k: 1}\nb:\n  <<: *a\n  k: 2\n  k: 3"), [5]);
        assert_eq!(warned_lines("---\na: &a {k: 1}\nb: {<<: [*a, {k: 3}], k: 2}\n...\n---\n# nothing\n"), [0u32; 0]);
    }

    #[test]
    fn merges_apply_in_place_and_earlier_maps_win() {
        let document = parsed("a: &a {k: 1}\nb: &b {k: 2, l: 2}\nc: {l: 3, <<: [*a, *b]}").unwrap();
        assert_eq!(document.get("c"), Some(&parsed("{k: 1, l: 2}").unwrap()));
    }

    #[test]
    fn accepts_what_bosh_accepts_beyond_yaml_1_2() {
        let document = parsed("a: [\n  1,\n]\nb: 'x\ny'\nc: |\n  no break at the end").unwrap();
        assert_eq!(document, parsed("{a: [1], b: x y, c: no break at the end}").unwrap());
    }

    #[test]
    fn names_causes_that_are_hard_to_see() {
        for (text, help) in [("a:\n\tb: 1", "tabs"), ("a:\u{a0}1\nb: 2", "no-break space"), ("```yaml\na: 1", "fence")]
        {
            assert!(parsed(text).unwrap_err()[0].help.as_ref().unwrap().contains(help));
        }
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
        let nested_anchors = format!("{}{}{}", "&a [".repeat(90), "1,".repeat(30_000), "]".repeat(90));
        assert!(parsed(&nested_anchors).unwrap_err().to_string().contains("over the limit"));
        assert!(parsed(&"- ".repeat(5000)).is_err());
        assert!(parsed("&a [*a]").is_err());
    }
}
