//! An outline, for a pull request. Whatever a user or a release wrote is in code, where it cannot become markup.

use super::outline::{Detail, Outcome, Outline, Shared, reference, wrapped};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;

/// How many instances' names a table's cell or a section lists.
const MOST_NAMES: usize = 30;

pub(super) fn write(outline: &Outline) -> String {
    let mut text = format!("### {}\n", outline.totals);
    if outline.outcomes.is_empty() {
        return text;
    }
    text += "\n| Action | Instances | Which |\n|---|--:|---|\n";
    for Outcome { words, count, instances } in &outline.outcomes {
        text += &format!("| {words} | {count} | {} |\n", names(instances).replace('|', "\\|"));
    }
    let shared = outline.shared.iter().enumerate().map(|(place, Shared { instances, details })| {
        section(&format!("Shared change {}", place + 1), Some(format!("On {}.", names(instances))), details)
    });
    let own = outline.paragraphs.iter().filter(|paragraph| !paragraph.details.is_empty()).map(|paragraph| {
        let title = format!("<code>{}</code>: {}", html(&paragraph.instances), paragraph.outcome);
        let also = (!paragraph.shared.is_empty()).then(|| format!("Also {}.", reference(&paragraph.shared)));
        section(&title, also, &paragraph.details)
    });
    let mut left_out = 0;
    for section in shared.chain(own) {
        if text.len() + section.len() <= MOST_BYTES {
            text += &section;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!("\nSections left out to fit a comment: {left_out}. The plain text has them all.\n");
    }
    text
}

fn section(title: &str, introduction: Option<String>, details: &[Detail]) -> String {
    let mut body = String::new();
    for Detail { sentence, lines, remainder } in details {
        body += &wrapped(sentence, "# ", "#   ");
        body.extend(lines.iter().chain(remainder).map(|line| format!("{line}\n")));
    }
    let (fence, introduction) =
        (backticks_around(&body, 3), introduction.map(|text| text + "\n\n").unwrap_or_default());
    format!("\n<details><summary>{title}</summary>\n\n{introduction}{fence}diff\n{body}{fence}\n\n</details>\n")
}

fn names(instances: &[String]) -> String {
    let mut shown: Vec<_> = instances.iter().take(MOST_NAMES).map(|name| code(name)).collect();
    if instances.len() > MOST_NAMES {
        shown.push(format!("and {} more", instances.len() - MOST_NAMES));
    }
    shown.join(", ")
}

fn code(text: &str) -> String {
    let (ticks, padding) = (backticks_around(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// More of them than `text` has in a row, so that it cannot end its own code.
fn backticks_around(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
