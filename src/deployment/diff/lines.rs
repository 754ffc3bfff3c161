//! The changed lines of a file, as a unified diff.

use std::time::Duration;

use similar::TextDiff;

use super::mask::Mask;
use crate::template::MASK;

const CONTEXT_LINES: usize = 2;

/// After this long the search for the shortest diff settles for a longer one.
const SEARCH_TIME: Duration = Duration::from_secs(1);

pub(super) fn changed(old: Option<&[u8]>, new: Option<&[u8]>, mask: Option<&Mask>) -> Vec<String> {
    let [Ok(old), Ok(new)] = [old, new].map(|content| str::from_utf8(content.unwrap_or_default())) else {
        return vec!["(not text)".to_owned()];
    };
    let diff = TextDiff::configure().timeout(SEARCH_TIME).diff_lines(old, new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().context_radius(CONTEXT_LINES).iter_hunks() {
        lines.push(hunk.header().to_string());
        for change in hunk.iter_changes() {
            let text = change.value().trim_end_matches(['\n', '\r']);
            let shown = mask.map_or_else(|| text.to_owned(), |mask| mask.apply(text));
            let line = format!("{}{}", change.tag(), shown.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}"));
            // The lines of a masked certificate say no more than one of them does.
            if shown.trim() != MASK || lines.last() != Some(&line) {
                lines.push(line);
            }
        }
    }
    lines
}
