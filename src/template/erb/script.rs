//! The Ruby that ERB makes of a template. Loading that library and running its scanner would take longer than most
//! templates take to run.

use std::io::Write;

use memchr::memmem;

use super::pieces::{self, Piece, PieceKind};

/// It keeps the template's lines, after one that gives the encoding. There is none for a template that may start with a
/// magic comment, which is left to the library.
pub(super) fn script(template: &[u8]) -> Option<Vec<u8>> {
    let first_line = template.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let mentions = |word: &str| memmem::find(first_line, word.as_bytes()).is_some();
    if first_line.starts_with(b"<%#") && (mentions("coding") || mentions("frozen")) {
        return None;
    }
    let mut script = Script { code: b"#coding:UTF-8\n_erbout = +''".to_vec(), needs_separator: true };
    // Text is gathered across `<%%`, and written as one string.
    let mut text = Vec::new();
    for Piece { kind, range } in pieces::split(template) {
        let content = &template[range];
        match kind {
            PieceKind::Text => text.extend(content),
            PieceKind::Unclosed => {
                script.put(&mut text);
                text = unescaped(content);
            }
            PieceKind::TrimmedBreak => script.end_line(),
            PieceKind::Print => {
                script.put(&mut text).push(&[b"_erbout.<<((", &*unescaped(content), b").to_s)"].concat())
            }
            PieceKind::Comment => script.put(&mut text).push(&line_breaks(content)),
            PieceKind::Code => {
                let code = unescaped(content);
                let line = code.strip_suffix(b"\r\n").or(code.strip_suffix(b"\n"));
                script.put(&mut text).push(line.unwrap_or(&code));
                if line.is_some() {
                    script.end_line();
                }
            }
        }
    }
    script.put(&mut text).push(b"_erbout");
    Some(script.code)
}

struct Script {
    code: Vec<u8>,
    needs_separator: bool,
}

impl Script {
    fn push(&mut self, statement: &[u8]) {
        if std::mem::replace(&mut self.needs_separator, true) {
            self.code.extend(b"; ");
        }
        self.code.extend(statement);
    }

    fn end_line(&mut self) {
        self.code.push(b'\n');
        self.needs_separator = false;
    }

    /// Adds a statement that writes `text`, and empties it.
    fn put(&mut self, text: &mut Vec<u8>) -> &mut Self {
        if text.is_empty() {
            return self;
        }
        self.push(b"_erbout.<< \"");
        for &byte in &*text {
            match byte {
                b'"' | b'\\' | b'#' => self.code.extend([b'\\', byte]),
                b'\n' => self.code.extend(b"\\n"),
                b' '..=b'~' => self.code.push(byte),
                _ => drop(write!(self.code, "\\x{byte:02X}")),
            }
        }
        self.code.extend(b"\".freeze");
        self.code.extend(line_breaks(text));
        text.clear();
        self
    }
}

fn line_breaks(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|byte| *byte == b'\n').collect()
}

/// Within a tag, `%%>` stands for `%>`.
fn unescaped(code: &[u8]) -> Vec<u8> {
    (0..code.len()).filter(|place| !code[*place..].starts_with(b"%%>")).map(|place| code[place]).collect()
}
