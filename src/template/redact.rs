//! Keeps supplied text out of messages. Specs mark no secrets, so every value that a user supplied counts as one.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use aho_corasick::{AhoCorasick, AhoCorasickKind, PatternID};

use super::Context;
use crate::yaml::Value;

pub const MASK: &str = "<redacted>";

/// A shorter piece of a value turns up in any text by chance.
const SHORTEST_PIECE: usize = 4;

/// Who worded a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wording {
    /// The template's author, so that a word which the template lacks came from a value.
    Template,
    /// Ruby or one of its libraries.
    Library,
}

/// Made once for all the messages of one template.
pub(super) struct Redactor {
    is_off: bool,
    /// The words of the template and its spec, which are no secret.
    public_words: HashSet<String>,
    /// Every line of every supplied scalar.
    pieces: Vec<String>,
    /// Finds the longer of those.
    finder: Option<AhoCorasick>,
    /// The places of those that the template or its spec spells out.
    public_pieces: HashSet<PatternID>,
    /// All of them in lower case, whole and as words.
    supplied: String,
    supplied_words: HashSet<String>,
    /// Whether `supplied` holds a word. A library's messages repeat their words, and each search reads it all.
    searched: RefCell<HashMap<String, bool>>,
}

impl Redactor {
    fn new<'a>(supplied: impl IntoIterator<Item = &'a Value>, public: &str) -> Self {
        let texts: Vec<_> = supplied.into_iter().flat_map(Value::texts).collect();
        let lines: HashSet<_> = texts.iter().flat_map(|text| text.lines()).map(str::trim).collect();
        let supplied = Vec::from_iter(lines.iter().copied()).join("\n").to_lowercase();
        let pieces: Vec<_> = lines.into_iter().filter(|line| line.len() >= SHORTEST_PIECE).map(str::to_owned).collect();
        let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&pieces).ok();
        let spelt_out = finder.iter().flat_map(|finder| finder.find_overlapping_iter(public));
        Self {
            is_off: false,
            public_pieces: spelt_out.map(|found| found.pattern()).collect(),
            public_words: words(public).map(str::to_owned).collect(),
            finder,
            pieces,
            supplied_words: words(&supplied).map(str::to_owned).collect(),
            supplied,
            searched: RefCell::default(),
        }
    }

    /// Covers everything that a template can see, links included.
    pub(super) fn of(context: Context, public: &[&[u8]]) -> Self {
        if context.shows_values {
            return Self { is_off: true, ..Self::new([], "") };
        }
        let linked = context.links.values().flat_map(|link| link.instance_properties().chain([&link.properties]));
        let public = String::from_utf8_lossy(&public.join(&b'\n')).into_owned();
        Self::new(linked.chain([context.properties]), &public)
    }

    fn is_within_supplied(&self, word: String) -> bool {
        *self.searched.borrow_mut().entry(word).or_insert_with_key(|word| self.supplied.contains(word))
    }

    /// Masks supplied text in an exception's message, also where it was cut short, escaped or transformed.
    pub(super) fn scrub(&self, message: &str, wording: Wording) -> String {
        if self.is_off {
            return message.to_owned();
        }
        let Some(finder) = &self.finder else { return MASK.to_owned() };
        let found: HashSet<_> = finder.find_overlapping_iter(message).map(|found| found.pattern()).collect();
        let mut private: Vec<_> = found.difference(&self.public_pieces).map(|place| &self.pieces[*place]).collect();
        private.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        let message = private.into_iter().fold(message.to_owned(), |text, piece| text.replace(piece, "\0"));
        let looks_supplied = |word: &str| {
            let word = word.to_lowercase();
            let is_encoded = word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit());
            is_encoded
                || self.supplied_words.contains(&word)
                || (word.len() >= SHORTEST_PIECE && self.is_within_supplied(word))
        };

        let (mut scrubbed, mut in_quotes, mut escaped) = (String::new(), false, false);
        for part in message.split_inclusive(|c| !is_word_character(c)) {
            let word = part.trim_end_matches(|c| !is_word_character(c));
            let is_private = !word.is_empty()
                && !self.public_words.contains(word)
                && (wording == Wording::Template || in_quotes || looks_supplied(word));
            scrubbed += if is_private { "\0" } else { word };
            scrubbed += &part[word.len()..];
            in_quotes ^= part.ends_with('"') && !(escaped && word.is_empty());
            escaped = part.ends_with('\\') && !(escaped && word.is_empty());
        }
        // Punctuation between two masks belongs to the value too.
        let between: Vec<_> = scrubbed.split('\0').collect();
        let is_kept = |(index, text): &(usize, &&str)| {
            *index == 0 || *index == between.len() - 1 || text.contains(is_word_character)
        };
        between.iter().enumerate().filter(is_kept).map(|(_, text)| *text).collect::<Vec<_>>().join(MASK)
    }
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(message: &str, wording: Wording) -> String {
        let supplied = Value::list(["hunter2 \"x\" tail".into(), Value::Int(731)]);
        Redactor::new([&supplied], "raise \"bad pin #{pin}\"").scrub(message, wording)
    }

    #[test]
    fn masks_whole_cut_escaped_and_transformed_values() {
        assert_eq!(scrubbed("bad pin 731", Wording::Template), "bad pin <redacted>");
        assert_eq!(scrubbed("bad pin MnJldG51aA==", Wording::Template), "bad pin <redacted>==");
        assert_eq!(scrubbed("invalid address: HUNTE", Wording::Library), "invalid address: <redacted>");
        assert_eq!(
            scrubbed(r#"not a number: "2retnuh \"q\" liat" here"#, Wording::Library),
            r#"not a number: "<redacted>" here"#
        );
    }
}
