//! Finds the Ruby in a template, by ERB's rules under the director's trim mode.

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
    let (mut tags, mut line, mut rest) = (Vec::new(), 1, template);
    while let Some((text, opened)) = rest.split_once("<%") {
        line += text.matches('\n').count();
        if let Some(after_escape) = opened.strip_prefix('%') {
            rest = after_escape;
            continue;
        }
        let inside = opened.strip_prefix(['=', '#', '-']).unwrap_or(opened);
        let mut ends = inside.match_indices("%>").map(|(end, _)| end);
        let Some(end) = ends.find(|end| !inside[..*end].ends_with('%')) else { break };
        let code = inside[..end].strip_suffix('-').unwrap_or(&inside[..end]);
        rest = &inside[end + 2..];
        if !opened.starts_with('#') {
            let text_after = rest.split_once("<%").map_or(rest, |(text, _)| text);
            tags.push(Tag { code, line, prints: opened.starts_with('='), text_after });
        }
        line += code.matches('\n').count();
    }
    tags
}
