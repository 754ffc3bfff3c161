//! Fits changed lines on a page, however long they are in the file.

use std::time::Instant;

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::template::MASK;

/// The most characters of a line that are shown side by side.
const WIDTH: usize = 160;

/// How many characters are kept on each side of a change within a long line.
const REACH: usize = 30;

const ELLIPSIS: &str = "…";

/// A line whose secrets are marked, with the keys that lead to it.
pub(super) struct MaskedLine {
    pub label: String,
    pub text: String,
    /// For each byte of the text.
    pub hidden: Vec<bool>,
}

/// A word, any other character, or all that one mask hides.
struct Token<'a> {
    real: &'a str,
    shown: &'a str,
}

impl MaskedLine {
    fn tokens(&self) -> Vec<Token<'_>> {
        let characters: Vec<_> = self.text.char_indices().collect();
        let belong_together = |(at, a): &(usize, char), (next, b): &(usize, char)| {
            self.hidden[*at] == self.hidden[*next] && (self.hidden[*at] || (a.is_alphanumeric() && b.is_alphanumeric()))
        };
        let token = |run: &[(usize, char)]| {
            let (start, length) = (run[0].0, run.iter().map(|(_, c)| c.len_utf8()).sum::<usize>());
            let real = &self.text[start..start + length];
            Token { real, shown: if self.hidden[start] { MASK } else { real } }
        };
        characters.chunk_by(belong_together).map(token).collect()
    }

    pub fn shown(&self) -> String {
        self.label.clone() + &joined(&self.tokens())
    }

    /// Whether nothing but a mask is left of the text.
    pub fn is_all_hidden(&self) -> bool {
        joined(&self.tokens()).trim() == MASK
    }
}

fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.shown).collect()
}

fn is_long(text: &str) -> bool {
    text.chars().nth(WIDTH).is_some()
}

/// A line and the one that replaces it. If they are long, the long stretches that they share are left out.
pub(super) fn side_by_side(old: &MaskedLine, new: &MaskedLine, deadline: Instant) -> [String; 2] {
    let whole = [old.shown(), new.shown()];
    if !whole.iter().any(|line| is_long(line)) {
        return whole;
    }
    let (before, after) = (old.tokens(), new.tokens());
    let [real_before, real_after] = [&before, &after].map(|all| all.iter().map(|token| token.real).collect::<Vec<_>>());
    let operations = capture_diff_slices_deadline(Algorithm::Myers, &real_before, &real_after, Some(deadline));
    let mut shown = [old.label.clone(), new.label.clone()];
    for (place, operation) in operations.iter().enumerate() {
        let (tag, olds, news) = operation.as_tag_tuple();
        for (line, tokens) in shown.iter_mut().zip([&before[olds], &after[news]]) {
            let head = if place == 0 { 0 } else { REACH };
            let tail = if place + 1 == operations.len() && place > 0 { 0 } else { REACH };
            *line += &if tag == DiffTag::Equal { abridged(&joined(tokens), head, tail) } else { joined(tokens) };
        }
    }
    shown
}

/// The start of a line that is there only to show where a change is.
pub(super) fn as_context(line: &MaskedLine) -> String {
    abridged(&line.shown(), WIDTH - REACH, 0)
}

/// The first `head` and the last `tail` characters, if that saves enough. No mask is cut.
fn abridged(text: &str, head: usize, tail: usize) -> String {
    let count = text.chars().count();
    if count <= head + tail + REACH {
        return text.to_owned();
    }
    let (start, end) = (cut_near(text, head), cut_near(text, count - tail));
    format!("{}{ELLIPSIS}{}", &text[..start], &text[end..])
}

/// The offset after so many characters, or that of the start of a mask which it would cut.
fn cut_near(text: &str, characters: usize) -> usize {
    let cut = text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at);
    let starts_mask = |at: &usize| text.as_bytes()[*at..].starts_with(MASK.as_bytes());
    (cut.saturating_sub(MASK.len() - 1)..cut).find(starts_mask).unwrap_or(cut)
}

/// `text` behind its sign, on as many lines as it takes. It can do nothing to a terminal.
pub(super) fn wrapped(sign: char, text: &str) -> Vec<String> {
    let text = text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}");
    let (mut lines, mut rest) = (Vec::new(), text.as_str());
    loop {
        let (line, next) = rest.split_at(cut_near(rest, WIDTH));
        lines.push(format!("{sign}{}{line}", if lines.is_empty() { "" } else { ELLIPSIS }));
        if next.is_empty() {
            return lines;
        }
        rest = next;
    }
}
