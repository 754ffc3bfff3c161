//! Cuts a template into text and tags, and applies Handlebars' rules on white space.
//!
//! The handlebars crate parses what is inside each tag. It is not given whole templates, because it lets `~}}` trim
//! text beyond the next tag or comment, gives `{{else if}}` no position, and takes quadratic time on long files.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagKind {
    Expression,
    Open,
    Else,
    Close,
    Partial,
    Comment,
}

#[derive(Debug)]
pub struct Tag<'a> {
    pub kind: TagKind,
    /// What follows the tag's sign, such as `if ready` in `{{#if ready}}`.
    pub content: &'a str,
    pub line: usize,
    pub column: usize,
    /// In characters, up to the end of its first line.
    pub width: usize,
    /// The white space before a tag that has a line to itself.
    pub indent: &'a str,
}

#[derive(Debug)]
pub enum Token<'a> {
    Text(String),
    Tag(Tag<'a>),
    /// A `{{` with no `}}`, by line and column. Nothing follows it.
    Unclosed(usize, usize),
}

const BLANKS: [char; 2] = [' ', '\t'];

/// Stops as soon as there are more than `most` tokens.
pub fn split(source: &str, most: usize) -> Vec<Token<'_>> {
    let (mut tokens, mut text, mut done) = (Vec::new(), String::new(), 0);
    let mut place = Place { offset: 0, line: 1, column: 1 };
    let opening = memchr::memmem::Finder::new("{{");
    while let Some(start) = opening.find(&source.as_bytes()[done..]).map(|found| done + found) {
        let before = &source[done..start];
        // One backslash makes the braces text, and two are one backslash before a tag.
        text += before.strip_suffix('\\').unwrap_or(before);
        if before.ends_with('\\') && !before.ends_with("\\\\") {
            text += "{{";
            done = start + 2;
            continue;
        }
        place.advance(source, start);
        let Some(length) = tag_length(&source[start..]) else {
            tokens.push(Token::Unclosed(place.line, place.column));
            return tokens;
        };
        let inside = &source[start + 2..start + length - 2];
        let (kind, content) = classify(inside.trim_matches('~').trim());
        done = start + length;

        let mut indent = "";
        if let Some((blanks, rest)) = alone_on_line(source, start, done).filter(|_| kind != TagKind::Expression) {
            text.truncate(text.trim_end_matches(BLANKS).len());
            indent = blanks;
            done += rest;
        }
        if inside.starts_with('~') {
            text.truncate(text.trim_ascii_end().len());
            indent = "";
        }
        if inside.ends_with('~') {
            done = source.len() - source[done..].trim_ascii_start().len();
        }
        if !text.is_empty() {
            tokens.push(Token::Text(std::mem::take(&mut text)));
        }
        let width = source[start..start + length].chars().take_while(|c| *c != '\n').count();
        tokens.push(Token::Tag(Tag { kind, content, line: place.line, column: place.column, width, indent }));
        if tokens.len() > most {
            return tokens;
        }
    }
    text += &source[done..];
    tokens.extend((!text.is_empty()).then_some(Token::Text(text)));
    tokens
}

struct Place {
    offset: usize,
    line: usize,
    column: usize,
}

impl Place {
    fn advance(&mut self, source: &str, offset: usize) {
        for c in source[self.offset..offset].chars() {
            (self.line, self.column) = if c == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.offset = offset;
    }
}

/// The length of the tag that `text` starts with. Braces in strings and in `{"key": 1}` do not end it.
fn tag_length(text: &str) -> Option<usize> {
    let inside = text[2..].trim_start_matches('~');
    if inside.starts_with('!') {
        let ends_comment =
            |&end: &usize| !inside.starts_with("!--") || text[..end].trim_end_matches('~').ends_with("--");
        return (2..text.len())
            .filter(|&end| text.as_bytes()[end..].starts_with(b"}}"))
            .find(ends_comment)
            .map(|end| end + 2);
    }
    let (mut depth, mut quote, mut bytes) = (0usize, None, text.bytes().enumerate().skip(2));
    while let Some((offset, byte)) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) => quote = (byte != open).then_some(open),
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') if depth == 0 && text[offset..].starts_with("}}") => return Some(offset + 2),
            (None, b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn classify(inside: &str) -> (TagKind, &str) {
    let after_else =
        inside.strip_prefix("else").filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
    let (kind, content) = match (inside.as_bytes(), after_else) {
        (_, Some(rest)) => (TagKind::Else, rest),
        ([b'^'], _) => (TagKind::Else, ""),
        ([b'#', ..], _) => (TagKind::Open, &inside[1..]),
        ([b'/', ..], _) => (TagKind::Close, &inside[1..]),
        ([b'>', ..], _) => (TagKind::Partial, &inside[1..]),
        ([b'!', ..], _) => (TagKind::Comment, ""),
        // Nothing is escaped for HTML here, so `{{{x}}}` and `{{&x}}` are the same as `{{x}}`.
        ([b'{', .., b'}'], _) => (TagKind::Expression, &inside[1..inside.len() - 1]),
        ([b'&', ..], _) => (TagKind::Expression, &inside[1..]),
        _ => (TagKind::Expression, inside),
    };
    (kind, content.trim())
}

/// If only blanks share a line with the tag at `start..end`: those before it, and the length of the rest of the line.
fn alone_on_line(source: &str, start: usize, end: usize) -> Option<(&str, usize)> {
    let before = source[..start].trim_end_matches(BLANKS);
    let after = source[end..].trim_start_matches(BLANKS);
    let next_line = after.strip_prefix("\r\n").or(after.strip_prefix('\n')).or(after.is_empty().then_some(after))?;
    let starts_line = before.is_empty() || before == "\u{feff}" || before.ends_with('\n');
    starts_line.then(|| (&source[before.len()..start], source.len() - end - next_line.len()))
}
