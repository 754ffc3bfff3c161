//! Finds what Ruby's tokens read: properties, links, and what differs from run to run.

use std::collections::HashMap;
use std::ops::Range;

use super::tokens::Lexeme::{self, Label, LineEnd, Print, Sign, TagEnd, Text, TextStart, Word};
use super::tokens::{Token, assigns};
use crate::template::erb::mention::{Mention, MentionKind};

/// The words at which arguments without brackets end.
const ENDING_KEYWORDS: [&str; 9] = ["do", "end", "then", "if", "unless", "while", "and", "or", "rescue"];

/// The calls that read a clock, draw lots or look at the director's own machine, by their receiver.
const VARYING_CALLS: [(&str, &str); 7] = [
    ("Time", "now new"),
    ("Date", "today"),
    ("DateTime", "now"),
    ("Random", "rand bytes urandom"),
    ("SecureRandom", "hex uuid base64 urlsafe_base64 alphanumeric random_bytes random_number bytes rand"),
    ("Socket", "gethostname"),
    ("Process", "pid"),
];

pub(super) fn find(tokens: &[Token]) -> Vec<Mention> {
    let mut reader = Reader {
        tokens,
        closers: closers(tokens),
        mentions: Vec::new(),
        blocks: HashMap::new(),
        open_blocks: Vec::new(),
        closed_block: Block::Other,
        block_properties: HashMap::new(),
        variables: HashMap::new(),
    };
    (0..tokens.len()).for_each(|place| reader.read(place));
    reader.mentions
}

/// For each opening bracket, the place of the one that closes it.
fn closers(tokens: &[Token]) -> HashMap<usize, usize> {
    let (mut open, mut closers) = (Vec::new(), HashMap::new());
    for (place, token) in tokens.iter().enumerate() {
        match token.lexeme {
            Sign('(' | '[' | '{') => open.push(place),
            Sign(')' | ']' | '}') => closers.extend(open.pop().map(|opener| (opener, place))),
            _ => {}
        }
    }
    closers
}

struct Reader<'a> {
    tokens: &'a [Token<'a>],
    closers: HashMap<usize, usize>,
    mentions: Vec<Mention>,
    /// Where each block opens that matters to a call chained on it.
    blocks: HashMap<usize, Block>,
    open_blocks: Vec<Block>,
    closed_block: Block,
    /// Where the block of a job's `if_p` opens, and the properties that it is given.
    block_properties: HashMap<usize, Vec<Option<&'a str>>>,
    /// Local variables, each with the property that it holds, if it does.
    variables: HashMap<&'a str, Option<&'a str>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Block {
    /// That of a link's own `if_p`. An `else_if_p` after it asks the link too, and not the job.
    LinkProperty,
    IfLink,
    #[default]
    Other,
}

/// The tokens of each argument of a call, and the place of the first token after the call.
struct Call {
    arguments: Vec<Range<usize>>,
    end: usize,
}

impl<'a> Reader<'a> {
    fn at(&self, place: usize) -> Lexeme<'a> {
        self.tokens.get(place).map_or(TagEnd(""), |token| token.lexeme)
    }

    fn before(&self, place: usize, distance: usize) -> Lexeme<'a> {
        place.checked_sub(distance).map_or(LineEnd, |earlier| self.at(earlier))
    }

    fn add(&mut self, kind: MentionKind, name: &str, place: usize) {
        self.mentions.push(Mention { kind, name: name.to_owned(), line: self.tokens[place].line });
    }

    fn read(&mut self, place: usize) {
        let has_receiver = self.before(place, 1) == Sign('.') && self.before(place, 2) != Word("self");
        match self.at(place) {
            Word(name) if has_receiver => self.method(name, place),
            Word(_) if self.before(place, 1) == Word("def") => {}
            Word(name) => self.bare_word(name, place),
            Text(text) if text.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) && !text.is_empty() => {
                self.add(MentionKind::Text, text, place);
            }
            Sign('{') => self.open_block(place),
            Sign('}') => self.close_block(),
            _ => {}
        }
    }

    fn bare_word(&mut self, name: &'a str, place: usize) {
        match name {
            "end" => self.close_block(),
            _ if self.tokens[place].awaits_end() => self.open_block(place),
            _ if assigns(&self.tokens[place + 1..]) => {
                self.variables.insert(name, None);
            }
            _ if self.variables.contains_key(name) && self.at(place + 1) != Sign('(') => {
                if let Some(property) = self.variables[name].filter(|_| self.is_printed(place..place + 1)) {
                    self.add(MentionKind::PrintsProperty, property, place);
                }
            }
            "rand" | "srand" => self.add(MentionKind::Varies, name, place),
            "p" => self.p(place),
            "if_p" => self.if_p(place),
            "link" => self.link(MentionKind::NeedsLink, place),
            "if_link" => {
                self.blocks.insert(self.call(place).end, Block::IfLink);
                self.link(MentionKind::TriesLink, place);
            }
            "spec" | "@spec" => {
                if let (Sign('.'), Word(field)) = (self.at(place + 1), self.at(place + 2)) {
                    self.add(MentionKind::SpecField, field, place);
                }
            }
            "properties" | "@properties" | "raw_properties" | "@raw_properties" => self.chain(place),
            "lookup_property" => {
                if let [from, name] = &self.call(place).arguments[..]
                    && matches!(self.at(from.start), Word("raw_properties" | "@raw_properties"))
                {
                    self.property(MentionKind::TriesProperty, name);
                }
            }
            _ => {}
        }
    }

    fn method(&mut self, name: &str, place: usize) {
        let follows_if_link =
            self.closed_block == Block::IfLink && matches!(self.before(place, 2), Word("end") | Sign('}'));
        if name == "else_if_link" || (follows_if_link && matches!(name, "else" | "else_if_p")) {
            self.add(MentionKind::ChainsOnLink, name, place);
        }
        match name {
            "else_if_p" if self.closed_block != Block::LinkProperty => self.if_p(place),
            "if_p" | "else_if_p" => drop(self.blocks.insert(self.call(place).end, Block::LinkProperty)),
            "else_if_link" => self.link(MentionKind::TriesLink, place),
            "properties" if matches!(self.before(place, 2), Word("spec" | "@spec")) => self.chain(place),
            "to_yaml" => {
                if let TagEnd(text) = self.at(place + 1) {
                    self.add(MentionKind::DumpsYaml, text, place);
                }
            }
            // These are repeatable when they are given a generator of their own, as `random:`.
            "sample" | "shuffle" | "shuffle!" => {
                if self.call(place).arguments.iter().all(|argument| self.at(argument.start) != Label) {
                    self.add(MentionKind::Varies, name, place);
                }
            }
            _ => self.class_method(name, place),
        }
    }

    fn class_method(&mut self, name: &str, place: usize) {
        let Word(class) = self.before(place, 2) else { return };
        let varies =
            VARYING_CALLS.iter().any(|(owner, names)| *owner == class && names.split(' ').any(|one| one == name));
        // `Time.new` is the present only if it is given no date.
        if varies && (name != "new" || self.call(place).arguments.is_empty()) {
            self.add(MentionKind::Varies, &format!("{class}.{name}"), place);
        }
    }

    fn open_block(&mut self, place: usize) {
        self.open_blocks.push(self.blocks.get(&place).copied().unwrap_or_default());
        if self.at(place + 1) != Sign('|') {
            return;
        }
        let mut properties = self.block_properties.remove(&place).into_iter().flatten();
        for token in &self.tokens[place + 2..] {
            match token.lexeme {
                Word(parameter) => drop(self.variables.insert(parameter, properties.next().flatten())),
                Sign(',' | '(' | ')' | '*') => {}
                _ => break,
            }
        }
    }

    fn close_block(&mut self) {
        self.closed_block = self.open_blocks.pop().unwrap_or_default();
    }

    fn is_printed(&self, tokens: Range<usize>) -> bool {
        self.before(tokens.start, 1) == Print && matches!(self.at(tokens.end), TagEnd(_))
    }

    /// The call whose name is at `place`. Without brackets, its arguments must follow a space.
    fn call(&self, place: usize) -> Call {
        let is_spaced = self.tokens.get(place + 1).is_some_and(|next| next.follows_space);
        match self.at(place + 1) {
            Sign('(') => {
                let Call { arguments, end } = self.list(place + 2);
                Call { arguments, end: self.closers.get(&(place + 1)).map_or(end, |closer| closer + 1) }
            }
            Text(_) | TextStart(_) | Word(_) | Sign('[') if is_spaced => self.list(place + 1),
            _ => Call { arguments: Vec::new(), end: place + 1 },
        }
    }

    /// The expressions, with commas between, that start at `start`.
    fn list(&self, mut start: usize) -> Call {
        let (mut arguments, mut place) = (Vec::new(), start);
        loop {
            match self.at(place) {
                Sign(',') => {
                    arguments.push(start..place);
                    start = place + 1;
                }
                Sign('(' | '[' | '{') => place = self.closers.get(&place).copied().unwrap_or(self.tokens.len()),
                Sign(')' | ']' | '}' | ';') | LineEnd | TagEnd(_) => break,
                Word(word) if ENDING_KEYWORDS.contains(&word) && self.before(place, 1) != Sign('.') => break,
                _ => {}
            }
            place += 1;
        }
        if start < place {
            arguments.push(start..place);
        }
        Call { arguments, end: place }
    }

    fn literal(&self, argument: &Range<usize>) -> Option<&'a str> {
        match self.at(argument.start) {
            Text(text) if argument.len() == 1 => Some(text),
            _ => None,
        }
    }

    /// Notes an argument that names a property, and gives the name if it is known whole.
    fn property(&mut self, kind: MentionKind, argument: &Range<usize>) -> Option<&'a str> {
        let name = self.literal(argument);
        match (name, self.at(argument.start), self.at(argument.start + 1)) {
            (Some(name), ..) => self.add(kind, name, argument.start),
            (_, TextStart(start), _) | (_, Text(start), Sign('+')) => {
                self.add(MentionKind::PropertyPrefix, start, argument.start);
            }
            (_, Label | TagEnd(_), _) => {}
            _ => self.add(MentionKind::PropertyPrefix, "", argument.start),
        }
        name
    }

    fn p(&mut self, place: usize) {
        let Call { arguments, end } = self.call(place);
        let Some(names) = arguments.first() else { return };
        if self.at(names.start) == Sign('[') && self.closers.get(&names.start) == Some(&(names.end - 1)) {
            for name in self.list(names.start + 1).arguments {
                self.property(MentionKind::TriesProperty, &name);
            }
            return;
        }
        let kind = if arguments.len() == 1 { MentionKind::NeedsProperty } else { MentionKind::TriesProperty };
        if let Some(name) = self.property(kind, names)
            && self.is_printed(place..end)
        {
            self.add(MentionKind::PrintsProperty, name, place);
        }
    }

    fn if_p(&mut self, place: usize) {
        let Call { arguments, end } = self.call(place);
        let names = arguments.iter().map(|name| self.property(MentionKind::TriesProperty, name)).collect();
        self.block_properties.insert(end, names);
    }

    fn link(&mut self, kind: MentionKind, place: usize) {
        if let Some(name) = self.call(place).arguments.first().and_then(|argument| self.literal(argument)) {
            self.add(kind, name, place);
        }
    }

    /// Follows fields, indexes and `dig` from a word that stands for all the properties.
    fn chain(&mut self, start: usize) {
        let (mut path, mut place) = (Vec::new(), start + 1);
        loop {
            match [place, place + 1, place + 2].map(|ahead| self.at(ahead)) {
                [Sign('.'), Word(method @ ("dig" | "fetch")), _] => {
                    let keys = self.call(place + 1).arguments;
                    let count = if method == "dig" { keys.len() } else { 1 };
                    path.extend(keys.iter().take(count).map_while(|key| self.literal(key)));
                    break;
                }
                [Sign('.'), Word(field), _] => {
                    path.push(field);
                    place += 2;
                }
                [Sign('['), Text(key), Sign(']')] => {
                    path.push(key);
                    place += 3;
                }
                _ => break,
            }
        }
        self.add(MentionKind::PropertyPath, &path.join("."), start);
    }
}
