//! What the worker's answers mean.

use std::cell::LazyCell;

use super::mention::{Mention, MentionKind};
use super::process::{MEMORY_LIMIT, Reply};
use crate::fault::{Fault, Kind, Rule};
use crate::template::failure::{missing_link, missing_property, out_of_time, too_much_output, unseen_property};
use crate::template::redact::{Redactor, Wording};

/// The fault that a template's exception stands for. Most renderings have none, and need no redactor.
pub(super) fn fault_of(reply: &Reply, redactor: &LazyCell<Redactor, impl FnOnce() -> Redactor>) -> Fault {
    let text = String::from_utf8_lossy(&reply.content);
    let scrubbed = |wording| redactor.scrub(&text, wording);
    match reply.kind {
        b'P' => {
            missing_property(&text.split('\n').map(|name| redactor.scrub(name, Wording::Library)).collect::<Vec<_>>())
        }
        b'L' => missing_link(&scrubbed(Wording::Library)),
        b'U' => unseen_property(&text, "an ERB template"),
        b'T' => out_of_time(),
        b'B' => too_much_output(),
        b'M' => Fault::new(format!("the template needs more memory than the limit of {} MiB", MEMORY_LIMIT >> 20)),
        b'S' => syntax_fault(reply),
        b'R' => Fault::new(scrubbed(Wording::Template)).kind(Kind::Raised),
        b'C' => Fault::new(scrubbed(Wording::Library)).kind(Kind::UndefinedConstant),
        _ => Fault::new(scrubbed(Wording::Library)),
    }
}

pub(super) fn syntax_fault(reply: &Reply) -> Fault {
    Fault::new(format!("Ruby syntax error: {}", String::from_utf8_lossy(&reply.content))).rule(Rule::Syntax)
}

/// An outline has a line for each mention: its kind, its line and its name.
pub(super) fn mentions_of(outline: &Reply) -> Vec<Mention> {
    String::from_utf8_lossy(&outline.content).lines().filter_map(mention).collect()
}

fn mention(line: &str) -> Option<Mention> {
    let mut fields = line.splitn(3, ' ');
    let kind = match fields.next()? {
        "ignores_value" => MentionKind::IgnoresValue,
        "defines_method" => MentionKind::DefinesMethod,
        "calls_method" => MentionKind::CallsMethod,
        "unrequired_library" => MentionKind::UnrequiredLibrary,
        "directors_library" => MentionKind::DirectorsLibrary,
        _ => return None,
    };
    Some(Mention { kind, line: fields.next()?.parse().ok()?, name: fields.next()?.to_owned() })
}
