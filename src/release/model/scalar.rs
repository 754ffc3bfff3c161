//! Scalars for the files that boshpack shares with bosh.
//!
//! These files are laid out line by line, as bosh lays them out, and both the bosh CLI and the director read them. The
//! writer for manifests neither keeps a file's other bytes nor quotes for the director, so it does not serve here.

use crate::yaml::{go, psych};

/// A string that both the bosh CLI and the director read back as that string.
pub fn scalar(text: &str) -> String {
    if go::writes_plain(text) && psych::resolve(text) == psych::Typed::Text { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}') => format!("\\u{:04X}", c as u32),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
