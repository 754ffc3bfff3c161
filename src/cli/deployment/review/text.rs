//! An outline, for a terminal or a log.

use super::outline::{Detail, Outcome, Outline, Paragraph, Shared, reference, wrapped};

pub(super) fn write(outline: &Outline) -> String {
    let mut text = format!("{}\n", outline.totals);
    // With few changes, their own headings are as quick to read.
    if outline.paragraphs.len() > 2 {
        for Outcome { words, instances, .. } in &outline.outcomes {
            text += &wrapped(&format!("{words}: {}", instances.join(", ")), "  ", "      ");
        }
    }
    for (place, Shared { instances, details }) in outline.shared.iter().enumerate() {
        text += "\n";
        text += &wrapped(&format!("Shared change {}, on {}:", place + 1, instances.join(", ")), "", "      ");
        text.extend(details.iter().map(detail));
    }
    for alike in outline.paragraphs.chunk_by(has_same_body) {
        text += "\n";
        text.extend(alike.iter().map(|one| wrapped(&format!("{}: {}", one.instances, one.outcome), "", "      ")));
        if !alike[0].shared.is_empty() {
            text += &wrapped(&reference(&alike[0].shared), "  ", "      ");
        }
        text.extend(alike[0].details.iter().map(detail));
    }
    text
}

fn detail(Detail { sentence, lines, remainder }: &Detail) -> String {
    let mut text = wrapped(sentence, "  ", "      ");
    text.extend(lines.iter().chain(remainder).map(|line| format!("    {line}\n")));
    text
}

/// Whether both have no reasons but the same shared ones, so that their headings can be stacked.
fn has_same_body(one: &Paragraph, other: &Paragraph) -> bool {
    one.shared == other.shared && one.details.is_empty() && other.details.is_empty()
}
