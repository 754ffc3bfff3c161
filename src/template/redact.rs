//! Keeps supplied text out of messages. Specs mark no secrets, so every value that a user supplied counts as one.

use std::collections::HashSet;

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

pub(super) struct Redactor {
    /// Every line of every supplied scalar, longest first.
    pieces: Vec<String>,
}

impl Redactor {
    fn new<'a>(supplied: impl IntoIterator<Item = &'a Value>) -> Self {
        let texts: Vec<_> = supplied.into_iter().flat_map(Value::texts).collect();
        let pieces: HashSet<_> = texts.iter().flat_map(|text| text.lines()).map(str::trim).collect();
        let mut pieces: Vec<_> = pieces.into_iter().filter(|piece| !piece.is_empty()).map(str::to_owned).collect();
        pieces.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        Self { pieces }
    }

    /// Covers everything that a template can see, links included.
    pub(super) fn of(context: Context) -> Self {
        let linked = context.links.values().flat_map(|link| link.instance_properties().chain([&link.properties]));
        Self::new(linked.chain([context.properties]))
    }

    /// Masks supplied text in an exception's message, also where it was cut short, escaped or transformed. Words of
    /// `public`, the template and its spec, stay.
    pub(super) fn scrub(&self, message: &str, public: &str, wording: Wording) -> String {
        let long = self.pieces.iter().filter(|piece| piece.len() >= SHORTEST_PIECE && !public.contains(piece.as_str()));
        let message = long.fold(message.to_owned(), |text, piece| text.replace(piece, "\0"));
        let public_words: HashSet<_> = words(public).collect();
        let supplied = self.pieces.join("\n").to_lowercase();
        let supplied_words: HashSet<_> = words(&supplied).collect();
        let looks_supplied = |word: &str| {
            let word = word.to_lowercase();
            let is_encoded = word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit());
            is_encoded || supplied_words.contains(&*word) || (word.len() >= SHORTEST_PIECE && supplied.contains(&word))
        };

        let (mut scrubbed, mut in_quotes, mut escaped) = (String::new(), false, false);
        for part in message.split_inclusive(|c| !is_word_character(c)) {
            let word = part.trim_end_matches(|c| !is_word_character(c));
            let is_private = !word.is_empty()
                && !public_words.contains(word)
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
        Redactor::new([&supplied]).scrub(message, "raise \"bad pin #{pin}\"", wording)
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
