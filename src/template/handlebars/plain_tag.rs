//! Reads the tags that most templates are made of, in far fewer steps than the handlebars crate takes.
//!
//! It knows only calls, dotted names, whole numbers, keywords, strings and lists of strings. At anything else it gives
//! up, and the crate reads the tag or refuses it. A property test holds the two equal.

use std::collections::HashMap;

use handlebars::template::{Parameter, Subexpression};
use handlebars::{Path, PathSeg};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

const BLANKS: [char; 4] = [' ', '\t', '\n', '\r'];

/// What the crate's `Parameter::parse` gives for a call in brackets.
pub(super) fn parse(bracketed: &str) -> Option<Parameter> {
    let mut reader = Reader { rest: bracketed };
    let call = reader.call()?;
    reader.rest.is_empty().then_some(call)
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn skip(&mut self, sign: char) -> bool {
        let after = self.rest.strip_prefix(sign);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn word(&mut self) -> &'a str {
        let is_of_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.[]".contains(byte);
        let length = if self.rest.starts_with('[') { 0 } else { self.rest.bytes().take_while(is_of_word).count() };
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        word
    }

    fn call(&mut self) -> Option<Parameter> {
        if !self.skip('(') {
            return None;
        }
        self.rest = self.rest.trim_start_matches(BLANKS);
        let (name, mut listed, mut named) = (self.word(), Vec::new(), HashMap::new());
        loop {
            let is_apart = self.rest.starts_with(BLANKS);
            self.rest = self.rest.trim_start_matches(BLANKS);
            if self.skip(')') {
                break;
            }
            if !is_apart {
                return None;
            }
            let word = self.word();
            if is_name(word) && self.skip('=') {
                let value = self.word();
                named.insert(word.to_owned(), self.argument(value)?);
            } else {
                listed.push(self.argument(word)?);
            }
        }
        let name = match listed.len() + named.len() {
            0 => path(name)?,
            _ if is_name(name) => Parameter::Name(name.to_owned()),
            _ => return None,
        };
        Some(Parameter::Subexpression(Subexpression::new(name, listed, named)))
    }

    /// `word` is what has been read of it: nothing, if it is a string, a list or a call.
    fn argument(&mut self, word: &str) -> Option<Parameter> {
        let literal = match word {
            "" if self.rest.starts_with('"') => self.json::<String>(),
            "" if self.rest.starts_with('[') => self.json::<Vec<String>>(),
            "" => return self.call(),
            "null" => Some(Json::Null),
            "true" | "false" => Some((word == "true").into()),
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => word.parse().ok(),
            _ => return path(word),
        };
        literal.map(Parameter::Literal)
    }

    fn json<T: DeserializeOwned + Into<Json>>(&mut self) -> Option<Json> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter::<T>();
        let value = values.next()?.ok()?;
        self.rest = &self.rest[values.byte_offset()..];
        Some(value.into())
    }
}

/// Whether the grammar takes this for a name wherever it stands.
fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && !word.contains(['.', '[', ']'])
        && !matches!(word, "this" | "as" | "else" | "null" | "true" | "false")
}

fn path(written: &str) -> Option<Parameter> {
    let is_index = |key: &&str| key.bytes().all(|byte| byte.is_ascii_digit());
    let keys = written.split('.').filter(|_| written != "this").map(|key| {
        let index = key.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(is_index);
        index.or(is_name(key).then_some(key)).map(|key| PathSeg::Named(key.to_owned()))
    });
    Some(Parameter::Path(Path::Relative((keys.collect::<Option<_>>()?, written.to_owned()))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;

    #[test]
    fn what_it_reads_is_what_the_crate_reads() {
        let usual = vec![
            " a",
            " b.c-d",
            " \"x é\"",
            " \"\"",
            " 12",
            " null",
            " false",
            " k=v",
            " k=\"\"",
            "\n(p \"a\")",
            " (q)",
            " this",
            " l.[0]",
            " [\"a\", \"\\n\"]",
            " []",
        ];
        let odd = vec![
            "(",
            ")",
            " ",
            "\t",
            "=",
            ".",
            "-",
            "_",
            "0",
            "99999999999999999999",
            "E",
            "this",
            "as",
            "else",
            "true",
            "\"",
            "'",
            "\\",
            "\u{1}",
            "\u{7f}",
            "é",
            "$",
            ":",
            "/",
            "@",
            "[",
            "]",
            "p",
            " k=",
            ",",
            "\\u00e9",
            "\\ud800",
            "[1]",
        ];
        let pieces = prop::collection::vec(prop_oneof![3 => select(usual), 2 => select(odd)], 0..6);
        let (mut runner, mut read) = (TestRunner::deterministic(), 0);
        for start in ["p", "a.b", ""].into_iter().cycle().take(30_000) {
            let tag = format!("({start}{})", pieces.new_tree(&mut runner).unwrap().current().concat());
            if let Some(ours) = parse(&tag) {
                assert_eq!(Some(ours), Parameter::parse(&tag).ok(), "{tag}");
                read += 1;
            }
        }
        assert!(read > 5000, "only {read} were read");
    }
}
