//! The mistakes in a monit file that stop monit from loading it, or the agent from watching a process.

use std::collections::HashSet;

use crate::fault::{Fault, Faults, Position};
use crate::suggest;

const SERVICE_KINDS: [&str; 10] =
    ["process", "file", "directory", "fifo", "filesystem", "device", "host", "system", "program", "network"];

/// The statements that BOSH jobs write. A line that starts with a near miss of one is a slip.
const STATEMENTS: [&str; 7] = ["check", "pidfile", "start", "stop", "restart", "group", "depends"];

/// Keywords and noise words of monit's that happen to be near those.
const LOOKALIKES: [&str; 7] = ["depend", "status", "alert", "port", "smtp", "file", "restarts"];

struct Word<'a> {
    text: &'a str,
    line: usize,
    is_quoted: bool,
    starts_line: bool,
}

impl Word<'_> {
    fn is(&self, keyword: &str) -> bool {
        !self.is_quoted && self.text.eq_ignore_ascii_case(keyword)
    }
}

/// The words of the file, or the line of a quote that is never closed.
fn words(text: &str) -> Result<Vec<Word<'_>>, usize> {
    let (mut words, mut line, mut rest) = (Vec::<Word>::new(), 1, text);
    while let Some(first) = rest.chars().next() {
        let is_gap = |c: char| c.is_whitespace() || c == '=';
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => rest[1..].find(first).ok_or(line)? + 2,
            _ => rest.find(is_gap).unwrap_or(rest.len()).max(first.len_utf8()),
        };
        let text = &rest[..length];
        if first != '#' && !is_gap(first) {
            let starts_line = words.last().is_none_or(|last| last.line < line);
            words.push(Word { text, line, is_quoted: matches!(first, '"' | '\''), starts_line });
        }
        line += text.matches('\n').count();
        rest = &rest[length..];
    }
    Ok(words)
}

pub fn check(text: &str, file: &Position) -> Faults {
    let at = |word: &Word| file.moved(word.line, 0);
    let words = match words(text) {
        Ok(words) => words,
        Err(line) => return Fault::new("a quote is never closed").at(&file.moved(line, 0)).into(),
    };
    let mut faults = Faults::new();
    for word in words.iter().filter(|word| word.starts_line && !word.is_quoted) {
        let is_known = STATEMENTS.iter().chain(&LOOKALIKES).any(|keyword| word.is(keyword));
        let meant = suggest::nearest(word.text, STATEMENTS).filter(|_| !is_known);
        faults.extend(
            meant.map(|meant| Fault::new("unknown statement").at(&at(word)).help(format!("did you mean '{meant}'?"))),
        );
    }
    let mut names = HashSet::new();
    for statement in words.chunk_by(|_, next| !["check", "set", "include"].iter().any(|keyword| next.is(keyword))) {
        let has = |keyword| statement.iter().any(|word| word.is(keyword));
        let fault = |message: &str| Fault::new(message).at(&at(&statement[0]));
        match statement {
            [first, ..] if first.is("set") || first.is("include") => {}
            [check, kind, name, ..] if check.is("check") && SERVICE_KINDS.iter().any(|known| kind.is(known)) => {
                faults.extend((!names.insert(name.text)).then(|| fault("two services have this name")));
                if !kind.is("process") {
                    continue;
                }
                faults.extend(
                    (!has("pidfile") && !has("matching")).then(|| fault("a process needs 'with pidfile PATH'")),
                );
                let commands = statement.windows(2).enumerate().filter(|(_, pair)| pair[1].is("program"));
                let unquoted =
                    commands.filter(|(index, _)| statement.get(index + 2).is_none_or(|command| !command.is_quoted));
                faults.extend(
                    unquoted.map(|(_, pair)| Fault::new("a program's command must be in quotes").at(&at(&pair[0]))),
                );
                if !statement
                    .windows(2)
                    .any(|pair| pair[0].is("group") && pair[1].text.trim_matches(['"', '\'']) == "vcap")
                {
                    let ungrouped =
                        Fault::warning("this process is not in 'group vcap', so the agent does not manage it");
                    faults.push(ungrouped.at(&at(&statement[0])));
                }
            }
            _ => faults.push(fault("expected a service, such as 'check process NAME'")),
        }
    }
    faults
}
