//! Cuts Ruby into tokens, as far as it takes to tell code from strings, patterns and comments.

use super::tags::Tag;

/// How deeply strings are followed into each other's `#{…}`.
const MAX_INTERPOLATION_DEPTH: usize = 64;

/// The keywords after which a value starts, as it does after an operator.
const LEADING_KEYWORDS: [&str; 16] = [
    "if", "elsif", "else", "unless", "while", "until", "case", "when", "in", "then", "do", "begin", "and", "or", "not",
    "return",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lexeme<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    /// A string or a symbol.
    Text(&'a str),
    /// As much of a string as comes before its first escape or `#{`. The code in it follows, in brackets.
    TextStart(&'a str),
    /// Any other literal.
    Literal,
    /// The `key:` of a hash or an argument.
    Label,
    Sign(char),
    LineEnd,
    /// `<%=`
    Print,
    /// With the text that follows the tag.
    TagEnd(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub lexeme: Lexeme<'a>,
    pub line: usize,
    pub follows_space: bool,
    /// Whether it comes where a value could start, and not an operator.
    pub starts_value: bool,
}

impl Token<'_> {
    /// Whether this keyword opens a block that `end` closes. A condition that modifies a statement does not.
    pub fn awaits_end(&self) -> bool {
        match self.lexeme {
            Lexeme::Word("do" | "case" | "begin" | "def" | "class" | "module") => true,
            Lexeme::Word("if" | "unless" | "while" | "until") => self.starts_value,
            _ => false,
        }
    }
}

/// Whether these tokens start with a plain `=`.
pub(super) fn assigns(tokens: &[Token]) -> bool {
    let at = |place: usize| tokens.get(place).map(|token| token.lexeme);
    at(0) == Some(Lexeme::Sign('=')) && !matches!(at(1), Some(Lexeme::Sign('=' | '~' | '>')))
}

pub(super) fn of_tags(tags: Vec<Tag<'_>>) -> Vec<Token<'_>> {
    let mut lexer = Lexer { rest: "", line: 1, follows_space: false, tokens: Vec::new(), here_documents: Vec::new() };
    for tag in tags {
        (lexer.rest, lexer.line) = (tag.code, tag.line);
        if tag.prints {
            lexer.push(Lexeme::Print);
        }
        lexer.code(0);
        lexer.here_documents.clear();
        lexer.push(Lexeme::TagEnd(tag.text_after));
    }
    lexer.tokens
}

struct Lexer<'a> {
    rest: &'a str,
    line: usize,
    follows_space: bool,
    tokens: Vec<Token<'a>>,
    /// Those that start on the next line: the word that ends each, and whether it interpolates.
    here_documents: Vec<(&'a str, bool)>,
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '@'
}

fn closer_of(opener: char) -> char {
    match opener {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        other => other,
    }
}

impl<'a> Lexer<'a> {
    fn push(&mut self, lexeme: Lexeme<'a>) {
        let (follows_space, starts_value) = (std::mem::take(&mut self.follows_space), self.expects_value());
        self.tokens.push(Token { lexeme, line: self.line, follows_space, starts_value });
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    fn take_character(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.take(c.len_utf8());
        Some(c)
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()))
    }

    fn expects_value(&self) -> bool {
        match self.tokens.last().map(|token| token.lexeme) {
            Some(Lexeme::Word(word)) => LEADING_KEYWORDS.contains(&word),
            Some(Lexeme::Text(_) | Lexeme::TextStart(_) | Lexeme::Literal | Lexeme::Sign(')' | ']' | '}')) => false,
            _ => true,
        }
    }

    /// Whether a `/`, `%` or `<<` here opens a literal. After a name it does if it is spaced as in `split /,/`.
    fn expects_literal(&self, after_sign: &str) -> bool {
        let follows_name = matches!(self.tokens.last(), Some(Token { lexeme: Lexeme::Word(_), .. }));
        self.expects_value() || (follows_name && self.follows_space && !after_sign.starts_with([' ', '=']))
    }

    /// Reads to the end of the tag or, within a string, past the `}` that ends the interpolation.
    fn code(&mut self, depth: usize) {
        let mut open_braces = 0;
        while let Some(c) = self.rest.chars().next() {
            let after = &self.rest[c.len_utf8()..];
            match c {
                '\n' => self.line_end(depth),
                '#' => drop(self.take_while(|c| c != '\n')),
                '\\' => drop(self.take(1 + after.chars().next().map_or(0, char::len_utf8))),
                '\'' | '"' | '`' => {
                    self.take(1);
                    self.string(c, c != '\'', depth);
                }
                '/' if self.expects_literal(after) => {
                    self.take(1);
                    self.string(c, true, depth);
                }
                '%' if self.expects_literal(after) && self.percent_literal(depth) => {}
                '<' if after.starts_with('<') && self.expects_literal(&after[1..]) && self.here_document() => {}
                // A character such as ?" and a global such as $' hold a quote that opens nothing.
                '?' | '$' if (c == '$' || self.expects_value()) && after.starts_with(['"', '\'', '`', '#', '/']) => {
                    self.take(2);
                    self.push(Lexeme::Literal);
                }
                ':' if after.starts_with(is_word_character) => {
                    self.take(1);
                    let name = self.take_while(is_word_character);
                    self.push(Lexeme::Text(name));
                }
                // Both of these lead to a member, as a dot does.
                ':' | '&' if self.rest.starts_with("::") || self.rest.starts_with("&.") => {
                    self.take(2);
                    self.push(Lexeme::Sign('.'));
                }
                '}' if depth > 0 && open_braces == 0 => {
                    self.take(1);
                    return;
                }
                _ if c.is_whitespace() => {
                    self.take_character();
                    self.follows_space = true;
                }
                _ if is_word_character(c) => self.word(),
                _ => {
                    open_braces += i32::from(c == '{') - i32::from(c == '}');
                    self.take_character();
                    self.push(Lexeme::Sign(c));
                }
            }
        }
    }

    fn word(&mut self) {
        let mut length = self.rest.find(|c| !is_word_character(c)).unwrap_or(self.rest.len());
        if self.rest[length..].starts_with(['?', '!']) && !self.rest[length + 1..].starts_with('=') {
            length += 1;
        }
        let word = self.take(length);
        if self.rest.starts_with(':') && !self.rest.starts_with("::") {
            self.take(1);
            self.push(Lexeme::Label);
        } else {
            self.push(Lexeme::Word(word));
        }
    }

    fn line_end(&mut self, depth: usize) {
        // A statement goes on after a comma, a dot or an opening bracket.
        if !matches!(self.tokens.last(), Some(Token { lexeme: Lexeme::Sign(',' | '.' | '(' | '['), .. })) {
            self.push(Lexeme::LineEnd);
        }
        self.take(1);
        for (ending, interpolates) in std::mem::take(&mut self.here_documents) {
            while let Some(line) = self.rest.split_inclusive('\n').next() {
                let start = line.find("#{").filter(|_| interpolates && depth < MAX_INTERPOLATION_DEPTH);
                self.take(start.map_or(line.len(), |start| start + 2));
                if start.is_some() {
                    self.interpolation(depth);
                } else if line.trim() == ending {
                    break;
                }
            }
        }
        if self.rest.starts_with("=begin") {
            self.take(self.rest.find("\n=end").map_or(self.rest.len(), |end| end + "\n=end".len()));
        }
    }

    fn interpolation(&mut self, depth: usize) {
        self.push(Lexeme::Sign('('));
        self.code(depth + 1);
        self.push(Lexeme::Sign(')'));
    }

    /// Reads what follows the `opener` of a string or a pattern.
    fn string(&mut self, opener: char, interpolates: bool, depth: usize) {
        let (closer, content, place) = (closer_of(opener), self.rest, self.tokens.len());
        self.push(Lexeme::Literal);
        let (mut nesting, mut plain_length) = (0, None);
        loop {
            let read = content.len() - self.rest.len();
            match self.take_character() {
                Some('\\') => {
                    plain_length.get_or_insert(read);
                    self.take_character();
                }
                Some('#') if interpolates && self.rest.starts_with('{') && depth < MAX_INTERPOLATION_DEPTH => {
                    plain_length.get_or_insert(read);
                    self.take(1);
                    self.interpolation(depth);
                }
                Some(c) if c == closer && nesting > 0 => nesting -= 1,
                Some(c) if c != closer => nesting += usize::from(c == opener),
                _ if opener == '/' => return,
                _ => {
                    self.tokens[place].lexeme = match plain_length {
                        Some(length) => Lexeme::TextStart(&content[..length]),
                        None => Lexeme::Text(&content[..read]),
                    };
                    return;
                }
            }
        }
    }

    /// Reads a literal such as `%w[a b]` or `%(text)`, if one starts here.
    fn percent_literal(&mut self, depth: usize) -> bool {
        let after = &self.rest[1..];
        let kind = after.chars().next().filter(|c| "qQwWiIrsx".contains(*c));
        let start = 1 + usize::from(kind.is_some());
        let Some(opener) = self.rest[start..].chars().next().filter(char::is_ascii_punctuation) else { return false };
        self.take(start + 1);
        if !matches!(kind, Some('w' | 'i')) {
            self.string(opener, !matches!(kind, Some('q' | 's')), depth);
            return true;
        }
        self.push(Lexeme::Sign('['));
        loop {
            self.take_while(char::is_whitespace);
            let word = self.take_while(|c| !c.is_whitespace() && c != closer_of(opener));
            if word.is_empty() {
                break;
            }
            self.push(Lexeme::Text(word));
            self.push(Lexeme::Sign(','));
        }
        self.take_character();
        self.push(Lexeme::Sign(']'));
        true
    }

    /// Reads an opening such as `<<~END`, if one starts here.
    fn here_document(&mut self) -> bool {
        let marked = self.rest[2..].trim_start_matches(['~', '-']);
        let unquoted = marked.trim_start_matches(['\'', '"']);
        let ending = &unquoted[..unquoted.find(|c| !is_word_character(c)).unwrap_or(unquoted.len())];
        let is_bare = unquoted.len() == self.rest.len() - 2;
        // `list <<item` appends.
        if ending.is_empty() || (is_bare && !ending.starts_with(char::is_uppercase)) {
            return false;
        }
        self.here_documents.push((ending, !marked.starts_with('\'')));
        self.take(self.rest.len() - unquoted[ending.len()..].trim_start_matches(['\'', '"']).len());
        self.push(Lexeme::Literal);
        true
    }
}
