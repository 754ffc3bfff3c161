//! Cuts a shell script into simple commands, as far as it takes to tell what each does with a path.

use std::collections::HashMap;

/// These come before the program that a command runs.
const LEADERS: &str = "! . do elif else env exec if nohup setsid source sudo then time until while {";

/// A longer value is no path, and one that is built from itself would grow without end.
const LONGEST_VALUE: usize = 256;

pub(super) struct Command {
    /// Without quotes, and with the variables that the script has set to plain text filled in. A redirection of output
    /// is the word `>`.
    pub words: Vec<String>,
    pub line: usize,
}

impl Command {
    /// The program and its arguments.
    pub fn invocation(&self) -> &[String] {
        let leads = |word: &&String| LEADERS.split(' ').any(|leader| leader == *word) || assignment(word).is_some();
        &self.words[self.words.iter().take_while(leads).count()..]
    }
}

pub(super) fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_at_checked(name_length(word))
        .filter(|(name, _)| !name.is_empty())
        .and_then(|(name, rest)| Some((name, rest.strip_prefix('=')?)))
}

fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

pub(super) fn commands(script: &str) -> Vec<Command> {
    let mut reader = Reader::default();
    for (number, line) in (1..).zip(script.lines()) {
        reader.line = number;
        reader.read_line(line);
    }
    reader.end_command();
    reader.commands
}

#[derive(Default)]
struct Reader {
    commands: Vec<Command>,
    variables: HashMap<String, String>,
    words: Vec<String>,
    word: String,
    line: usize,
    first_line: usize,
}

impl Reader {
    /// A quote is taken to end with its line, so that one in a here-document does not hide all that follows.
    fn read_line(&mut self, mut rest: &str) {
        let mut quote = None;
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            match (c, quote) {
                ('\\', _) if rest.is_empty() => return self.end_word(),
                ('\\', _) if rest.starts_with(['"', '$', ' ']) => {
                    self.word.push_str(&rest[..1]);
                    rest = &rest[1..];
                }
                ('"' | '\'', None) => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                ('$', None | Some('"')) => rest = self.expand(rest),
                (_, Some(_)) => self.word.push(c),
                ('#', _) if self.word.is_empty() => break,
                (' ' | '\t' | '<', _) => self.end_word(),
                ('>', _) => {
                    self.end_word();
                    self.words.push(">".to_owned());
                    rest = rest.trim_start_matches(['>', '&']);
                }
                (';' | '|' | '&' | '(' | ')' | '`', _) => self.end_command(),
                _ => self.word.push(c),
            }
        }
        self.end_command();
    }

    /// Reads what follows a `$`.
    fn expand<'a>(&mut self, rest: &'a str) -> &'a str {
        let inside = rest.strip_prefix('{');
        let text = inside.unwrap_or(rest);
        let (name, after) = text.split_at(name_length(text));
        let after = if inside.is_some() { after.strip_prefix('}') } else { Some(after) };
        match self.variables.get(name).zip(after) {
            Some((value, after)) => {
                self.word.push_str(value);
                after
            }
            None => {
                self.word.push('$');
                rest
            }
        }
    }

    fn end_word(&mut self) {
        if self.word.is_empty() {
            return;
        }
        let word = std::mem::take(&mut self.word);
        match assignment(&word) {
            Some((name, value)) if value.len() <= LONGEST_VALUE && !value.is_empty() => {
                self.variables.insert(name.to_owned(), value.to_owned());
            }
            Some((name, _)) => drop(self.variables.remove(name)),
            None => {}
        }
        if self.words.is_empty() {
            self.first_line = self.line;
        }
        self.words.push(word);
    }

    fn end_command(&mut self) {
        self.end_word();
        if !self.words.is_empty() {
            self.commands.push(Command { words: std::mem::take(&mut self.words), line: self.first_line });
        }
    }
}
