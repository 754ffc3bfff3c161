//! Cuts a monit file into tokens. As in monit, case does not count, and the longest reading of the text wins.

use std::collections::HashMap;
use std::sync::LazyLock;

/// Words that monit passes over.
const NOISE: &str = "is as are for on only with within without program programs and has using use the sum than usage \
    was times but of does";

/// A word among these is no string, unless it is in quotes. Other spellings follow each after `/`.
const KEYWORDS: &str = "if or then failed ssl enable disable set daemon delay logfile syslog facility httpd address \
    clientpemfile allowselfcertification certmd5 pemfile init allow readonly/read-only pidfile idfile statefile path \
    start stop port/portnumber unixsocket/unix type protocol/proto tcp tcpssl udp alert noalert mail-format resource \
    restart/restarts cycles/cycle timeout checksum mailserver every host hostheader system default http apache-status \
    ftp smtp postfix-policy pop imap clamav dns mysql nntp ntp3 ssh dwp ldap2 ldap3 rdate lmtp rsync tns pgsql sip gps \
    radius memcache target maxforward mode active passive manual uid gid request secret loglimit closelimit dnslimit \
    keepalivelimit replylimit requestlimit startlimit waitlimit gracefullimit cleanuplimit memory/mem swap \
    totalmemory/totalmem cpu totalcpu children timestamp changed seconds/second minutes/minute hours/hour days/day \
    sslv2 sslv3 tlsv1 sslauto inodes/inode space permission/perm exec/execute size basedir slots/slot eventqueue \
    matching/match not ignore connection unmonitor action icmp echo send expect expectbuffer cleartext md5 sha1 crypt \
    signature nonexist exist invalid data recovered passed succeeded else mmonit url content pid ppid count reminder \
    instance hostname username password credentials register fsflags/fsflag fips b/byte kb/kilobyte mb/megabyte \
    gb/gigabyte loadavg >/greater/gt </less/lt ==/=/equal/eq !=/notequal/ne %/percent include";

/// What may follow `check`, and the keyword that the two make. With none of these it is a process.
const SERVICE_KINDS: [(&str, &str); 10] = [
    ("process ", "check-process"),
    ("process\t", "check-process"),
    ("filesystem", "check-filesystem"),
    ("device", "check-filesystem"),
    ("file", "check-file"),
    ("directory", "check-directory"),
    ("host", "check-host"),
    ("system", "check-system"),
    ("fifo", "check-fifo"),
    ("status", "check-status"),
];

const BLANKS: [char; 3] = [' ', '\t', '\r'];
const GAPS: [char; 7] = [' ', '\t', '\r', ';', ',', '(', ')'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lexeme<'a> {
    Keyword(&'static str),
    Number(u64),
    Real,
    Text,
    Path,
    MailAddress,
    /// A line of a `mail-format`.
    MailField,
    Url,
    /// Of a service or a group.
    Name(&'a str),
    /// What no statement has, such as a quote that is never closed.
    Stray,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub lexeme: Lexeme<'a>,
    pub line: usize,
    /// As written, with any quotes.
    pub text: &'a str,
}

/// Each service, and each setting of monit's own.
pub(super) fn statements<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    tokens.chunk_by(
        |_, next| !matches!(next.lexeme, Lexeme::Keyword(word) if word == "set" || word.starts_with("check-")),
    )
}

pub(super) struct Split<'a> {
    pub tokens: Vec<Token<'a>>,
    /// The line of a command that the file ends in. monit accepts that, and takes all that follows for arguments.
    pub unclosed_command: Option<usize>,
}

pub(super) fn split(text: &str) -> Split<'_> {
    let mut lexer = Lexer { rest: text, line: 1, tokens: Vec::new(), unclosed_command: None };
    while !lexer.rest.is_empty() {
        lexer.next();
    }
    Split { tokens: lexer.tokens, unclosed_command: lexer.unclosed_command }
}

fn keyword(word: &str) -> Option<&'static str> {
    static BY_SPELLING: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let spellings = |all: &'static str| all.split('/').zip(all.split('/').take(1).cycle());
        KEYWORDS.split_whitespace().flat_map(spellings).collect()
    });
    BY_SPELLING.get(word).copied()
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| c <= '!' || "@:{}\"';(),%".contains(c)).unwrap_or(text.len())
}

/// What follows `start`, in any case.
fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.get(..start.len()).filter(|found| found.eq_ignore_ascii_case(start)).map(|_| &text[start.len()..])
}

/// What follows one or more spaces or tabs.
fn after_spaces(text: &str) -> Option<&str> {
    text.starts_with([' ', '\t']).then(|| text.trim_start_matches([' ', '\t']))
}

/// What follows the quote that opens a command, as in `start program = "`.
fn after_opening_quote<'a>(keyword: &str, after_keyword: &'a str) -> Option<&'a str> {
    let mut rest = after_keyword.trim_start_matches(BLANKS);
    if keyword != "exec" {
        rest = after(rest, "program").unwrap_or(rest).trim_start_matches(BLANKS);
        rest =
            rest.strip_prefix('=').filter(|rest| rest.starts_with(BLANKS)).unwrap_or(rest).trim_start_matches(BLANKS);
    }
    rest.strip_prefix('"')
}

/// What follows a qualifier such as `(5min)` or `(user)`, if it is one of `allowed`.
fn after_qualifier<'a>(text: &'a str, allowed: &str) -> Option<&'a str> {
    let (inside, rest) = text.trim_start_matches(' ').strip_prefix('(')?.split_once(')')?;
    let inside = inside.replace(' ', "");
    allowed.split('/').any(|one| one.eq_ignore_ascii_case(&inside)).then_some(rest)
}

struct Lexer<'a> {
    unclosed_command: Option<usize>,
    rest: &'a str,
    line: usize,
    tokens: Vec<Token<'a>>,
}

impl<'a> Lexer<'a> {
    fn skip_to(&mut self, rest: &'a str) {
        self.line += self.rest[..self.rest.len() - rest.len()].matches('\n').count();
        self.rest = rest;
    }

    /// Adds a token that ends where `rest` starts.
    fn push(&mut self, lexeme: Lexeme<'a>, rest: &'a str) {
        self.tokens.push(Token { lexeme, line: self.line, text: &self.rest[..self.rest.len() - rest.len()] });
        self.skip_to(rest);
    }

    fn push_character(&mut self, lexeme: Lexeme<'a>) {
        let mut rest = self.rest.chars();
        rest.next();
        self.push(lexeme, rest.as_str());
    }

    fn next(&mut self) {
        let text = self.rest;
        let after_comment = text.strip_prefix('#').and_then(|comment| Some(comment.split_once('\n')?.1));
        if let Some(rest) =
            after_comment.or(text.strip_prefix("\\\n")).or(text.strip_prefix('\n')).or(text.strip_prefix(GAPS))
        {
            return self.skip_to(rest);
        }
        match text.as_bytes() {
            [b'"' | b'\'', ..] => self.quoted(),
            [b'!', b'=', ..] => self.push(Lexeme::Keyword("!="), &text[2..]),
            [b'%', ..] => self.push_character(Lexeme::Keyword("%")),
            [b'{', ..] => self.push_character(Lexeme::Keyword("{")),
            [b'}', ..] => self.push_character(Lexeme::Keyword("}")),
            _ if word_length(text) == 0 => self.push_character(Lexeme::Stray),
            _ => self.word(),
        }
    }

    fn quoted(&mut self) {
        let (quote, inside) = self.rest.split_at(1);
        match inside.split_once(quote) {
            Some((content, rest)) if content.starts_with('/') && !content.contains('\n') => {
                self.push(Lexeme::Path, rest)
            }
            Some((_, rest)) => self.push(Lexeme::Text, rest),
            None => self.push_character(Lexeme::Stray),
        }
    }

    fn word(&mut self) {
        let (written, rest) = self.rest.split_at(word_length(self.rest));
        let word = written.to_ascii_lowercase();
        if self.phrase(&word, rest) {
            return;
        }
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let lexeme = match keyword(&word) {
            _ if NOISE.split_whitespace().any(|noise| noise == word) => return self.skip_to(rest),
            Some(keyword) => Lexeme::Keyword(keyword),
            None if is_digits(&word) => Lexeme::Number(word.parse().unwrap_or(u64::MAX)),
            None if word.split_once('.').is_some_and(|(whole, part)| is_digits(whole) && is_digits(part)) => {
                Lexeme::Real
            }
            None if word.starts_with('/') => Lexeme::Path,
            None => Lexeme::Text,
        };
        self.push(lexeme, rest);
    }

    /// Reads a token that is longer than the `word` that it starts with, if there is one.
    fn phrase(&mut self, word: &str, rest: &'a str) -> bool {
        let address_end = |text: &'a str| {
            let domain = text.strip_prefix('@').filter(|domain| word_length(domain) > 0)?;
            Some(&domain[word_length(domain)..])
        };
        let command_keyword = match word {
            "start" | "startprogram" => Some("start"),
            "stop" | "stopprogram" => Some("stop"),
            "exec" | "execute" => Some("exec"),
            _ => None,
        };
        let cpu_kind = rest.trim_start_matches(' ');
        match word {
            _ if let Some(keyword) = command_keyword
                && let Some(command) = after_opening_quote(keyword, rest) =>
            {
                self.push(Lexeme::Keyword(keyword), command);
                self.command();
            }
            "check" if let Some(kind) = after_spaces(rest) => {
                let known = SERVICE_KINDS.into_iter().find_map(|(name, keyword)| Some((keyword, after(kind, name)?)));
                let (keyword, name) = known.unwrap_or(("check-process", kind));
                self.push(Lexeme::Keyword(keyword), name.trim_start_matches([' ', '\t', '\r', '\n']));
                self.name();
            }
            "group" if let Some(name) = after_spaces(rest) => {
                self.push(Lexeme::Keyword("group"), name);
                self.name();
            }
            "depend" | "depends" if let Some(names) = after_spaces(rest) => {
                self.push(
                    Lexeme::Keyword("depends"),
                    after(names, "on").unwrap_or(names).trim_start_matches([' ', '\t']),
                );
                self.dependencies();
            }
            "include" => {
                let pattern = rest.trim_start_matches([' ', '\t']);
                self.push(Lexeme::Keyword("include"), pattern.trim_start_matches(|c: char| !c.is_ascii_whitespace()));
            }
            "loadavg" if let Some(rest) = after_qualifier(rest, "1/1m/1min/5/5m/5min/15/15m/15min") => {
                self.push(Lexeme::Keyword("loadavg"), rest);
            }
            "cpu" | "cpuusage"
                if let Some(rest) = after_qualifier(
                    after(cpu_kind, "usage").unwrap_or(cpu_kind),
                    "/us/usr/user/sy/sys/system/wa/wait",
                ) =>
            {
                self.push(Lexeme::Keyword("cpu(user)"), rest);
            }
            "from" | "reply-to"
                if let Some(address) =
                    rest.strip_prefix(':').map(|address| address.trim_start_matches([' ', '\t']))
                    && let Some(rest) = address_end(&address[word_length(address)..]) =>
            {
                self.push(Lexeme::MailField, rest);
            }
            "subject" if rest.starts_with(':') => {
                self.push(Lexeme::MailField, rest.trim_start_matches(|c| c != '}' && c != '\n'))
            }
            "message" if rest.starts_with(':') => self.push(Lexeme::MailField, rest.trim_start_matches(|c| c != '}')),
            _ if rest.starts_with("://") && word.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
                self.push(Lexeme::Url, rest.trim_start_matches(|c| !" \r\n".contains(c)));
            }
            _ if let Some(rest) = address_end(rest) => self.push(Lexeme::MailAddress, rest),
            _ => return false,
        }
        true
    }

    /// The words of a command, up to its closing quote.
    fn command(&mut self) {
        let first_line = self.line;
        loop {
            self.skip_to(self.rest.trim_start_matches([' ', '\t', '\r', '\n']));
            if self.rest.is_empty() {
                self.unclosed_command = Some(first_line);
                return;
            }
            if let Some(after_quote) = self.rest.strip_prefix('"') {
                return self.skip_to(after_quote);
            }
            let after_word = self.rest.trim_start_matches(|c| !" \t\n\"".contains(c));
            match self.rest.strip_prefix('\'').and_then(|inside| inside.split_once('\'')) {
                Some((_, after_quoted)) if after_quoted.len() <= after_word.len() => {
                    self.push(Lexeme::Text, after_quoted)
                }
                None if self.rest.strip_prefix('\'') == Some(after_word) => self.push(Lexeme::Stray, after_word),
                _ => self.push(Lexeme::Text, after_word),
            }
        }
    }

    /// One word, which may be in quotes.
    fn name(&mut self) {
        let (quote, inside) = self.rest.split_at(usize::from(self.rest.starts_with(['"', '\''])));
        let (name, rest) = inside.split_at(word_length(inside));
        match rest.strip_prefix(quote) {
            Some(rest) if !name.is_empty() => self.push(Lexeme::Name(name), rest),
            _ => self.push_character(Lexeme::Stray),
        }
    }

    /// The list goes on for as long as a comma joins its names.
    fn dependencies(&mut self) {
        while !self.rest.is_empty() {
            let after_gaps = self.rest.trim_start_matches(GAPS);
            let after_gaps = after_gaps.strip_prefix('\n').map_or(after_gaps, |line| line.trim_start_matches(GAPS));
            let after_space = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
            if after_space.len() < self.rest.len()
                && after_space.len() <= after_gaps.len()
                && !after_space.starts_with(',')
            {
                return;
            }
            match word_length(self.rest) {
                _ if after_gaps.len() < self.rest.len() => self.skip_to(after_gaps),
                0 => return self.push_character(Lexeme::Stray),
                length => self.push(Lexeme::Name(&self.rest[..length]), &self.rest[length..]),
            }
        }
    }
}
