//! Finds `((name))` in text.

use std::ops::Range;

pub struct Placeholder<'a> {
    /// The variable's name and any dotted parts after it.
    pub reference: &'a str,
    pub span: Range<usize>,
    /// Whether it has a space inside its brackets, which works only when it is the whole scalar.
    pub spaced: bool,
}

pub fn placeholders(text: &str) -> impl Iterator<Item = Placeholder<'_>> {
    text.match_indices('(').filter_map(|(start, _)| {
        let inside = text[start..].strip_prefix("((")?;
        let unpadded = inside.strip_prefix(' ').unwrap_or(inside);
        let named = unpadded.strip_prefix('!').unwrap_or(unpadded);
        let after = named.trim_start_matches(|c: char| c.is_alphabetic() || c.is_ascii_digit() || "_-/.".contains(c));
        let reference = &named[..named.len() - after.len()];
        let rest = after.strip_prefix(' ').unwrap_or(after).strip_prefix("))").filter(|_| !reference.is_empty())?;
        let spaced = inside.starts_with(' ') || after.starts_with(' ');
        Some(Placeholder { reference, span: start..text.len() - rest.len(), spaced })
    })
}

/// The first variable that `text` refers to.
pub fn first_variable(text: &str) -> Option<&str> {
    placeholders(text).next().map(|placeholder| placeholder.reference)
}
