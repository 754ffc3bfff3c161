//! The statements that monit 5.2.5 accepts.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use indexmap::IndexSet;

use super::tokens::{Lexeme, Token};

/// Each rule lists its forms, with `|` between, and the first that fits is taken. In a form, a word in lower case is a
/// keyword, one in upper case is a kind of token, and one with a capital is a rule. `?`, `*` and `+` repeat a word.
const RULES: &[(&str, &str)] = &[
    (
        "Service",
        "check-process NAME Found Process* | check-file NAME path PATH File* | check-filesystem NAME path PATH Filesystem* \
         | check-directory NAME path PATH Node* | check-fifo NAME path PATH Node* | check-host NAME address TEXT Host+ \
         | check-system NAME System* | check-status NAME path PATH Status*",
    ),
    ("Found", "pidfile PATH | path PATH | matching Argument"),
    (
        "Any",
        "group NAME | depends NAME+ | every NUMBER cycles | Alert | if NUMBER restart NUMBER cycles then Ending | include",
    ),
    ("Ending", "timeout | Action"),
    ("Status", "Any | if not exist Outcome"),
    ("Control", "start Command Timeout? | stop Command Timeout?"),
    ("Managed", "Control | Status | mode active | mode passive | mode manual"),
    (
        "Process",
        "Managed | if changed pid Once | if changed ppid Once | if failed Connection Outcome | if ProcessLimit+ Outcome \
                 | if failed unixsocket PATH Transport? Protocol? Timeout? Outcome",
    ),
    ("Owned", "Managed | if failed permission NUMBER Outcome | if failed Owner Outcome"),
    ("Node", "Owned | if timestamp Operator? NUMBER Time? Outcome | if changed timestamp Once"),
    (
        "File",
        "Node | if failed Hash? checksum Expected? Outcome | if changed Hash? checksum Once | if changed size Once \
              | if size Operator? NUMBER Unit? Outcome | if not? matching Argument Once | ignore not? matching Argument",
    ),
    ("Filesystem", "Owned | if inodes Operator? NUMBER %? Outcome | if space Amount Outcome | if changed fsflags Once"),
    ("Host", "Managed | if failed Connection Outcome | if failed icmp type echo Count? Timeout? Outcome"),
    ("System", "Control | Any | if SystemLimit+ Outcome"),
    ("Command", "Argument+ Owner*"),
    ("Argument", "TEXT | PATH"),
    ("Owner", "uid TEXT | gid TEXT | uid NUMBER | gid NUMBER"),
    ("Timeout", "timeout NUMBER seconds"),
    ("Connection", "HostName? port NUMBER Transport? Protocol? Timeout? | url URL Content? Timeout?"),
    ("HostName", "host TEXT"),
    ("Content", "content == TEXT | content != TEXT"),
    // Stemcells build monit without SSL, so it refuses `tcpssl`.
    ("Transport", "type tcp | type udp"),
    ("Protocol", "protocol ProtocolName | Exchange+"),
    (
        "ProtocolName",
        "http Request? | apache-status ApacheLimit OrApacheLimit* | sip Target? Forwards? | radius secret TEXT | default | dns \
         | dwp | ftp | imap | clamav | ldap2 | ldap3 | mysql | nntp | ntp3 | postfix-policy | pop | smtp | ssh | rdate | rsync \
         | tns | pgsql | lmtp | gps | memcache",
    ),
    ("Request", "request PATH checksum TEXT HostHeader? | request PATH HostHeader?"),
    ("HostHeader", "hostheader TEXT"),
    ("Target", "target MAIL | target TEXT"),
    ("Forwards", "maxforward NUMBER"),
    ("ApacheLimit", "ApacheState Operator? NUMBER %"),
    ("OrApacheLimit", "or ApacheLimit"),
    (
        "ApacheState",
        "loglimit | closelimit | dnslimit | keepalivelimit | replylimit | requestlimit | startlimit | waitlimit \
                     | gracefullimit | cleanuplimit",
    ),
    ("Exchange", "send TEXT | Expected"),
    ("Expected", "expect TEXT"),
    ("Count", "count NUMBER"),
    ("ProcessLimit", "cpu Operator? NUMBER % | totalcpu Operator? NUMBER % | children Operator? NUMBER | SharedLimit"),
    ("SystemLimit", "cpu(user) Operator? NUMBER % | swap Amount | SharedLimit"),
    ("SharedLimit", "memory Amount | totalmemory Amount | loadavg Operator? NUMBER | loadavg Operator? REAL"),
    ("Amount", "Operator? NUMBER % | Operator? NUMBER Unit? | Operator? REAL Unit?"),
    ("Operator", "> | < | == | != | changed"),
    ("Unit", "b | kb | mb | gb"),
    ("Time", "seconds | minutes | hours | days"),
    ("Hash", "md5 | sha1"),
    ("Outcome", "Once Recovery?"),
    ("Once", "then Action | NUMBER NUMBER? cycles then Action"),
    ("Recovery", "else if recovered Once | else if passed Once | else if succeeded Once"),
    ("Action", "alert | exec Command | restart | start | stop | unmonitor"),
    ("Alert", "noalert MAIL | alert MAIL Events? MailFormat? Reminder?"),
    ("Events", "not? { Event+ }"),
    (
        "Event",
        "action | checksum | connection | content | data | exec | fsflags | gid | icmp | instance | invalid | nonexist \
               | permission | pid | ppid | resource | size | timeout | timestamp | uid",
    ),
    ("MailFormat", "mail-format { FIELD+ }"),
    ("Reminder", "reminder NUMBER cycles?"),
];

/// Where a service stops making sense.
pub(super) struct Refusal {
    /// The place of the token, which may be one past the last.
    pub place: usize,
    /// The keywords and the kinds of token that would have done.
    pub expected: IndexSet<&'static str>,
}

/// Checks the tokens of one service, from its `check` up to the next statement. It gives the places at which a test
/// ends and what follows from it starts: only the grammar tells `port 80 for 3 cycles` from `2 times within 3 cycles`.
pub(super) fn check_service(tokens: &[Token]) -> Result<HashSet<usize>, Refusal> {
    let farthest = Refusal { place: 0, expected: IndexSet::new() };
    let mut parser = Parser { tokens, farthest, outcomes: HashSet::new() };
    if parser.once("Service", 0) == Some(tokens.len()) { Ok(parser.outcomes) } else { Err(parser.farthest) }
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    farthest: Refusal,
    outcomes: HashSet<usize>,
}

/// Each method gives the place after what it has read, if that fits.
impl Parser<'_> {
    fn once(&mut self, word: &'static str, place: usize) -> Option<usize> {
        static FORMS: LazyLock<HashMap<&str, Vec<Vec<&str>>>> = LazyLock::new(|| {
            let forms = |rule: &'static str| rule.split('|').map(|form| form.split_whitespace().collect()).collect();
            RULES.iter().map(|(name, rule)| (*name, forms(rule))).collect()
        });
        match FORMS.get(word) {
            Some(forms) => {
                let end = forms.iter().find_map(|form| form.iter().try_fold(place, |at, word| self.repeated(word, at)));
                if word == "Once" && end.is_some() {
                    self.outcomes.insert(place);
                }
                end
            }
            None => self.token(word, place),
        }
    }

    fn repeated(&mut self, word: &'static str, mut place: usize) -> Option<usize> {
        if let Some(optional) = word.strip_suffix('?') {
            return Some(self.once(optional, place).unwrap_or(place));
        }
        let Some(repeating) = word.strip_suffix(['*', '+']) else { return self.once(word, place) };
        if word.ends_with('+') {
            place = self.once(repeating, place)?;
        }
        while let Some(next) = self.once(repeating, place) {
            place = next;
        }
        Some(place)
    }

    fn token(&mut self, wanted: &'static str, place: usize) -> Option<usize> {
        let found = self.tokens.get(place).map(|token| match token.lexeme {
            Lexeme::Keyword(keyword) => keyword,
            Lexeme::Number(_) => "NUMBER",
            Lexeme::Real => "REAL",
            Lexeme::Text => "TEXT",
            Lexeme::Path => "PATH",
            Lexeme::MailAddress => "MAIL",
            Lexeme::MailField => "FIELD",
            Lexeme::Url => "URL",
            Lexeme::Name(_) => "NAME",
            Lexeme::Stray => "",
        });
        if found == Some(wanted) {
            return Some(place + 1);
        }
        if place > self.farthest.place {
            self.farthest.place = place;
            self.farthest.expected.clear();
        }
        if place == self.farthest.place {
            self.farthest.expected.insert(wanted);
        }
        None
    }
}
