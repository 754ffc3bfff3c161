//! What monit runs for each process.

use super::tokens::Lexeme::{Keyword, Name, Path, Text};
use super::tokens::{self, Token};

pub struct Supervised<'a> {
    /// Whether the agent starts it in a deploy, and waits for it.
    pub is_managed: bool,
    /// With its line.
    pub pid_file: Option<(&'a str, usize)>,
    pub programs: Vec<Program<'a>>,
}

pub struct Program<'a> {
    pub starts: bool,
    /// Without their quotes. There is at least one.
    pub words: Vec<&'a str>,
    pub line: usize,
}

pub fn supervised(text: &str) -> Vec<Supervised<'_>> {
    tokens::statements(&tokens::split(text).tokens).map(read).collect()
}

fn read<'a>(statement: &[Token<'a>]) -> Supervised<'a> {
    let unquoted = |token: &Token<'a>| token.text.trim_matches(['"', '\'']);
    let mut found = Supervised { is_managed: false, pid_file: None, programs: Vec::new() };
    for (place, token) in statement.iter().enumerate() {
        let rest = &statement[place + 1..];
        match (token.lexeme, rest.first()) {
            (Keyword("group"), Some(name)) => found.is_managed |= name.lexeme == Name("vcap"),
            (Keyword("pidfile"), Some(path)) => found.pid_file = Some((unquoted(path), path.line)),
            (Keyword(keyword @ ("start" | "stop" | "exec")), Some(first)) if matches!(first.lexeme, Text | Path) => {
                let words = rest.iter().take_while(|word| matches!(word.lexeme, Text | Path)).map(unquoted).collect();
                found.programs.push(Program { starts: keyword == "start", words, line: first.line });
            }
            _ => {}
        }
    }
    found
}
