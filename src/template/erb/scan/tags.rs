//! Finds the Ruby in a template.

use crate::template::erb::pieces::{self, Piece, PieceKind};

pub(super) struct Tag<'a> {
    pub code: &'a str,
    /// Where the code starts.
    pub line: usize,
    /// Whether it opens with `<%=`.
    pub prints: bool,
    /// The text up to the next tag.
    pub text_after: &'a str,
}

/// Comments are left out, and so is a tag that is never closed, which ERB takes for text.
pub(super) fn split(template: &str) -> Vec<Tag<'_>> {
    let (mut tags, mut line) = (Vec::new(), 1);
    for Piece { kind, range } in pieces::split(template.as_bytes()) {
        let code = &template[range.clone()];
        if matches!(kind, PieceKind::Code | PieceKind::Print) {
            let rest = template[range.end..].split_once("%>").map_or("", |(_, rest)| rest);
            let text_after = rest.split_once("<%").map_or(rest, |(text, _)| text);
            tags.push(Tag { code, line, prints: kind == PieceKind::Print, text_after });
        }
        line += code.matches('\n').count();
    }
    tags
}
