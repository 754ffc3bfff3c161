//! What an ERB template mentions, read from Ruby's own syntax tree without running it.

use super::marshal::Marshal;
use super::process::Reply;
use super::{Ruby, Template, syntax_fault};
use crate::fault::{Fault, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MentionKind {
    /// `p("name")` with no fallback: the template fails if this runs and the property is not set.
    NeedsProperty,
    /// `p` with a fallback or with other names, or `if_p`.
    TriesProperty,
    /// `if_p` with a block that never looks at the value.
    IgnoresValue,
    /// Any property whose name starts with this may be read, by a name that is worked out while rendering.
    PropertyPrefix,
    /// A string that may be a property's name.
    Text,
    NeedsLink,
    TriesLink,
    DefinesMethod,
    /// A call with no receiver to a method that no director provides.
    CallsMethod,
    /// A library that the template uses, and the director has only by chance, since nothing requires it.
    UnrequiredLibrary,
    /// A call whose result differs from run to run.
    Varies,
}

#[derive(Clone, Debug)]
pub struct Mention {
    pub kind: MentionKind,
    pub name: String,
    pub line: usize,
}

impl Ruby {
    /// Outlines each template, or gives its syntax error. The outer fault is Ruby's own failure.
    pub fn outline(&self, templates: &[&Template]) -> Result<Vec<Result<Vec<Mention>>>> {
        let mut state = self.state();
        let mut request = Marshal::new();
        let list = request.array(2).text("outline").array(templates.len());
        templates.iter().fold(list, |list, template| list.bytes(&template.code));
        state.session()?.process.send(request)?;
        let outlines = templates.iter().map(|template| Ok(outline_of(&state.receive()?, template)));
        outlines.collect::<std::result::Result<_, Fault>>().map_err(Into::into)
    }
}

fn outline_of(reply: &Reply, template: &Template) -> Result<Vec<Mention>> {
    let text = String::from_utf8_lossy(&reply.content);
    if reply.kind != b'O' {
        return Err(template.source.locate(syntax_fault(&text), &template.source.file.moved(reply.line, 0)).into());
    }
    Ok(text.lines().filter_map(mention).collect())
}

fn mention(line: &str) -> Option<Mention> {
    let mut fields = line.splitn(3, ' ');
    let kind = match fields.next()? {
        "needs_property" => MentionKind::NeedsProperty,
        "tries_property" => MentionKind::TriesProperty,
        "ignores_value" => MentionKind::IgnoresValue,
        "property_prefix" => MentionKind::PropertyPrefix,
        "text" => MentionKind::Text,
        "needs_link" => MentionKind::NeedsLink,
        "tries_link" => MentionKind::TriesLink,
        "defines_method" => MentionKind::DefinesMethod,
        "calls_method" => MentionKind::CallsMethod,
        "unrequired_library" => MentionKind::UnrequiredLibrary,
        "varies" => MentionKind::Varies,
        _ => return None,
    };
    Some(Mention { kind, line: fields.next()?.parse().ok()?, name: fields.next()?.to_owned() })
}
