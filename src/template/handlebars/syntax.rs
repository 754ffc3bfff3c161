//! Nests a template's tags into blocks, with the handlebars crate parsing each tag.

use std::iter::Peekable;
use std::vec;

use handlebars::template::{HelperTemplate, Parameter, TemplateElement};

use super::tokens::{self, Tag, TagKind, Token};
use crate::fault::{Fault, Faults, Position};

/// How deeply blocks and partials may nest, and brackets within one tag.
pub const MAX_NESTING: usize = 64;

const MAX_TAG_BYTES: usize = 16 << 10;

/// How large a template is. With its partials expanded, it may be no more than [`Size::MAX`].
#[derive(Clone, Copy, Default)]
pub struct Size {
    /// Tags and runs of text.
    pub parts: usize,
    pub tag_bytes: usize,
    pub text_bytes: usize,
}

impl Size {
    const MAX: Self = Self { parts: 100_000, tag_bytes: 1 << 20, text_bytes: 64 << 20 };

    pub fn check(self) -> Result<(), Fault> {
        let Self { parts, tag_bytes, text_bytes } = Self::MAX;
        if self.parts <= parts && self.tag_bytes <= tag_bytes && self.text_bytes <= text_bytes {
            return Ok(());
        }
        let limit = format!("{parts} parts, {} MiB in tags or {} MiB of text", tag_bytes >> 20, text_bytes >> 20);
        Err(Fault::new(format!("with its partials, the template is over the limit of {limit}")))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub line: usize,
    pub column: usize,
    pub width: usize,
    /// How many bytes the tag holds.
    pub bytes: usize,
}

impl Spot {
    pub fn within(self, file: &Position) -> Position {
        file.moved(self.line, self.column).spanning(self.width)
    }
}

#[derive(Debug)]
pub enum Element {
    Text(String),
    Expression(Spot, Box<HelperTemplate>),
    Block(Block),
    Partial { spot: Spot, name: String, arguments: Box<HelperTemplate>, indent: String },
}

impl Element {
    pub fn add_to(&self, size: &mut Size) {
        size.parts += 1;
        match self {
            Self::Text(text) => size.text_bytes += text.len(),
            Self::Expression(spot, _) | Self::Block(Block { spot, .. }) | Self::Partial { spot, .. } => {
                size.tag_bytes += spot.bytes;
            }
        }
    }
}

#[derive(Debug)]
pub struct Block {
    pub spot: Spot,
    pub end: Spot,
    pub call: Box<HelperTemplate>,
    /// The names in `as |a b|`.
    pub names: Vec<String>,
    pub body: Vec<Element>,
    pub otherwise: Vec<Element>,
}

/// Parses as much as it can. `locate` places each fault.
pub fn parse(text: &str, locate: &dyn Fn(Fault, Spot) -> Fault, faults: &mut Faults) -> Vec<Element> {
    let tokens = tokens::split(text, Size::MAX.parts);
    // Parsing is slow, so what is too large is refused first.
    let tag_bytes = tokens.iter().map(|token| if let Token::Tag(tag) = token { tag.content.len() } else { 0 }).sum();
    if let Err(fault) = (Size { parts: tokens.len(), tag_bytes, text_bytes: 0 }).check() {
        faults.push(locate(fault, Spot { line: 0, column: 0, width: 0, bytes: 0 }));
        return Vec::new();
    }
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), locate, faults };
    let mut elements = parser.elements(0);
    while let Some(Token::Tag(stray)) = parser.tokens.next() {
        let what = if stray.kind == TagKind::Else { "else".to_owned() } else { format!("/{}", stray.content) };
        parser.report(Fault::new(format!("{{{{{what}}}}} is not inside a block")), spot(&stray));
        elements.extend(parser.elements(0));
    }
    elements
}

struct Parser<'a> {
    tokens: Peekable<vec::IntoIter<Token<'a>>>,
    locate: &'a dyn Fn(Fault, Spot) -> Fault,
    faults: &'a mut Faults,
}

fn spot(tag: &Tag) -> Spot {
    Spot { line: tag.line, column: tag.column, width: tag.width, bytes: tag.content.len() }
}

fn first_word(content: &str) -> &str {
    content.split(|c: char| c.is_whitespace() || c == '(').next().unwrap_or_default()
}

impl<'a> Parser<'a> {
    fn report(&mut self, fault: Fault, spot: Spot) {
        self.faults.push((self.locate)(fault, spot));
    }

    fn next_tag(&mut self, kind: TagKind) -> Option<Tag<'a>> {
        match self.tokens.next_if(|token| matches!(token, Token::Tag(tag) if tag.kind == kind)) {
            Some(Token::Tag(tag)) => Some(tag),
            _ => None,
        }
    }

    /// Everything up to the next `{{else}}` or closing tag.
    fn elements(&mut self, depth: usize) -> Vec<Element> {
        let ends_run = |token: &Token| matches!(token, Token::Tag(Tag { kind: TagKind::Else | TagKind::Close, .. }));
        let mut elements = Vec::new();
        while let Some(token) = self.tokens.next_if(|token| !ends_run(token)) {
            elements.extend(match token {
                Token::Text(text) => Some(Element::Text(text)),
                Token::Unclosed(line, column) => {
                    let fault = Fault::new("this tag is never closed")
                        .help(r"close its quotes and braces, or write \{{ for text");
                    self.report(fault, Spot { line, column, width: 2, bytes: 0 });
                    None
                }
                Token::Tag(tag) => match tag.kind {
                    TagKind::Expression => {
                        self.call(tag.content, &tag).map(|call| Element::Expression(spot(&tag), call))
                    }
                    TagKind::Open => self.block(&tag, &tag, depth + 1),
                    TagKind::Partial => self.partial(&tag),
                    _ => None,
                },
            });
        }
        elements
    }

    fn partial(&mut self, tag: &Tag) -> Option<Element> {
        let name = first_word(tag.content);
        let arguments = self.call(&format!("partial {}", &tag.content[name.len()..]), tag)?;
        let (name, indent) = (name.trim_matches(['"', '\'']).to_owned(), tag.indent.to_owned());
        Some(Element::Partial { spot: spot(tag), name, arguments, indent })
    }

    /// The block that `tag` starts: `opening` itself, or an `{{else if …}}` within it.
    fn block(&mut self, tag: &Tag, opening: &Tag, depth: usize) -> Option<Element> {
        if depth > MAX_NESTING {
            self.report(Fault::new(format!("blocks nest more than {MAX_NESTING} deep")), spot(tag));
            self.tokens.by_ref().for_each(drop);
            return None;
        }
        let named = tag.content.strip_suffix('|').and_then(|rest| rest.rsplit_once('|'));
        let named = named.and_then(|(call, names)| Some((call.trim_end().strip_suffix("as")?, names)));
        let (content, names) = named.unwrap_or((tag.content, ""));
        let call = self.call(content, tag);
        let body = self.elements(depth);
        let (otherwise, end) = match self.next_tag(TagKind::Else) {
            Some(chained) if !chained.content.is_empty() => {
                (Vec::from_iter(self.block(&chained, opening, depth + 1)), spot(&chained))
            }
            Some(_) => (self.elements(depth), self.close(opening, depth)),
            None => (Vec::new(), self.close(opening, depth)),
        };
        let names = names.split_whitespace().map(str::to_owned).collect();
        Some(Element::Block(Block { spot: spot(tag), end, call: call?, names, body, otherwise }))
    }

    fn close(&mut self, opening: &Tag, depth: usize) -> Spot {
        while let Some(extra) = self.next_tag(TagKind::Else) {
            self.report(Fault::new("this block has had its {{else}} already"), spot(&extra));
            self.elements(depth);
        }
        let name = first_word(opening.content);
        let Some(closing) = self.next_tag(TagKind::Close) else {
            let fault = Fault::new("this block is never closed").help(format!("end it with {{{{/{name}}}}}"));
            self.report(fault, spot(opening));
            return spot(opening);
        };
        if closing.content != name {
            let message = format!("expected {{{{/{name}}}}}, for the block that starts on line {}", opening.line);
            self.report(Fault::new(message), spot(&closing));
        }
        spot(&closing)
    }

    fn call(&mut self, content: &str, tag: &Tag) -> Option<Box<HelperTemplate>> {
        parse_call(content).map_err(|fault| self.report(fault, spot(tag))).ok()
    }
}

fn parse_call(content: &str) -> Result<Box<HelperTemplate>, Fault> {
    let depths = content.bytes().scan(0usize, |depth, byte| {
        *depth = (*depth + usize::from(b"([{".contains(&byte))).saturating_sub(usize::from(b")]}".contains(&byte)));
        Some(*depth)
    });
    if content.len() > MAX_TAG_BYTES || depths.max() > Some(MAX_NESTING) {
        let limits = format!("{} KiB or {MAX_NESTING} nested brackets", MAX_TAG_BYTES >> 10);
        return Err(Fault::new(format!("this tag is over the limit of {limits}")));
    }
    // Handlebars writes the current item as `.` too, which the crate's grammar lacks.
    let content = if content == "." { "this" } else { content };
    // Brackets hold all that a tag can, and the crate parses them in far fewer steps than a template of one tag.
    let bracketed = if content.starts_with('(') { content.to_owned() } else { format!("({content})") };
    let element = match Parameter::parse(&bracketed) {
        Ok(Parameter::Subexpression(inner)) => Some(*inner.element),
        _ => None,
    };
    match element {
        Some(TemplateElement::Expression(call)) => Ok(call),
        _ => Err(Fault::new("cannot parse this tag").help(if content.contains(").") {
            r#"a field cannot follow brackets: write (lookup (…) "field")"#
        } else if content.replace(r"\\", "").contains('\\') {
            r#"a string has JSON's escapes, so in a pattern write each backslash twice: "\\d+""#
        } else {
            r#"a tag holds a name, or a helper and its arguments, as in {{json (p "port")}}; write \{{ for text"#
        })),
    }
}

/// The name that a call starts with, unless that is itself a call.
pub fn name_of(call: &HelperTemplate) -> Option<&str> {
    if let Parameter::Literal(_) = call.name { None } else { call.name.as_name() }
}
