//! Cuts a template into text and tags, by ERB's rules under the director's trim mode.

use std::ops::Range;

use memchr::memmem;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PieceKind {
    Text,
    /// What follows a `<%` that is never closed. It is written as text, but read as a tag is.
    Unclosed,
    Code,
    Print,
    Comment,
    /// The line break that `-%>` takes.
    TrimmedBreak,
}

pub(super) struct Piece {
    pub kind: PieceKind,
    /// Without the marks of a tag.
    pub range: Range<usize>,
}

pub(super) fn split(template: &[u8]) -> Vec<Piece> {
    let (openers, closers) = (memmem::Finder::new("<%"), memmem::Finder::new("%>"));
    let (mut pieces, mut start) = (Vec::new(), 0);
    let mut add = |kind, range| pieces.push(Piece { kind, range });
    while let Some(opener) = openers.find(&template[start..]).map(|offset| start + offset) {
        let (kind, text_end, inside) = match template.get(opener + 2) {
            Some(b'%') => {
                add(PieceKind::Text, start..opener + 2);
                start = opener + 3;
                continue;
            }
            Some(b'=') => (PieceKind::Print, opener, opener + 3),
            Some(b'#') => (PieceKind::Comment, opener, opener + 3),
            Some(b'-') => (PieceKind::Code, start + without_indent(&template[start..opener]), opener + 3),
            _ => (PieceKind::Code, opener, opener + 2),
        };
        add(PieceKind::Text, start..text_end);
        let rest = &template[inside..];
        let Some(closer) = closers.find_iter(rest).find(|closer| !rest[..*closer].ends_with(b"%")) else {
            add(PieceKind::Unclosed, inside..template.len());
            return pieces;
        };
        let trims = rest[..closer].ends_with(b"-");
        add(kind, inside..inside + closer - usize::from(trims));
        start = inside + closer + 2;
        if let Some(ending) =
            ["\n", "\r\n"].into_iter().find(|end| trims && template[start..].starts_with(end.as_bytes()))
        {
            add(PieceKind::TrimmedBreak, start..start + ending.len());
            start += ending.len();
        }
    }
    add(PieceKind::Text, start..template.len());
    pieces
}

/// How much of the text before a `<%-` is kept. Blanks go only if nothing else is on their line of it.
fn without_indent(text: &[u8]) -> usize {
    match text.iter().rposition(|byte| !b" \t".contains(byte)) {
        None => 0,
        Some(last) if text[last] == b'\n' => last + 1,
        Some(_) => text.len(),
    }
}
