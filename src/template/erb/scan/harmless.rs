//! Tells the templates that only print values, as most do. A worker need not check what they have left behind.

use std::collections::HashSet;

use super::tokens::Lexeme::{LineEnd, Sign, Text, Word};
use super::tokens::{Token, assigns};
use crate::template::SPEC_FIELDS;

/// Keywords and methods that change nothing, whatever they are called on.
const HARMLESS_WORDS: &str = "and do each else else_if_link else_if_p elsif empty? end false fetch first gsub if \
    if_link if_p include? instances join link map nil nil? not or p raise shellescape spec split strip then to_i \
    to_json to_s true unless";

pub(super) fn only_reads(tokens: &[Token], variables: &HashSet<&str>) -> bool {
    let before = |place: usize, distance| place.checked_sub(distance).map_or(LineEnd, |earlier| tokens[earlier].lexeme);
    tokens.iter().enumerate().all(|(place, token)| match token.lexeme {
        Word(word) => {
            let is_variable = variables.contains(word) && !word.starts_with('@') && before(place, 1) != Sign('.');
            is_variable
                || word.starts_with(|c: char| c.is_ascii_digit())
                || SPEC_FIELDS.contains(&word)
                || HARMLESS_WORDS.split(' ').any(|harmless| harmless == word)
        }
        Sign('=') if assigns(&tokens[place..]) => match before(place, 1) {
            Word(_) => before(place, 2) != Sign('.'),
            other => matches!(other, Sign('=' | '!')),
        },
        Sign('<' | '$') => false,
        // As in `&:clear`.
        Text(_) => before(place, 1) != Sign('&'),
        _ => true,
    })
}
