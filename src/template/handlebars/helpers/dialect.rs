//! Writes a regular expression so that Rust and Ruby give it one meaning, and refuses what they cannot agree on.
//!
//! The result is compiled into jobs, so any change to it moves their fingerprints.

use std::fmt::Write;

use regex_syntax::ast::parse::ParserBuilder;
use regex_syntax::ast::{
    AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSet, ClassSetItem, ErrorKind, GroupKind, Repetition,
    RepetitionKind, RepetitionRange, Span,
};

use crate::fault::Fault;

pub(super) const TOO_LARGE: &str = "this pattern is too large once its counts are multiplied out";

const MAX_WRITTEN_BYTES: usize = 64 << 10;
const MAX_COUNT: u32 = 1000;
const MAX_NESTING: u32 = 64;

const NO_FLAGS: &str = r"for any case use 'lower' or [Aa], and for any character [\s\S]";

type Written = Result<(), Fault>;

pub(super) fn shared(pattern: &str) -> Result<String, Fault> {
    let tree = ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(pattern).map_err(|error| {
        let fault = Fault::new(format!("bad pattern: {}", error.kind()));
        match error.kind() {
            ErrorKind::UnsupportedLookAround | ErrorKind::UnsupportedBackreference => {
                fault.note("without it, a search takes time in proportion to the text")
            }
            _ => fault,
        }
    })?;
    let mut writer = Writer { pattern, out: String::new(), is_repeated: false };
    writer.node(&tree)?;
    Ok(writer.out)
}

struct Writer<'a> {
    pattern: &'a str,
    out: String,
    /// Whether this lies within a repetition.
    is_repeated: bool,
}

impl Writer<'_> {
    fn refuse(&self, span: &Span, help: &str) -> Written {
        let part = &self.pattern[span.start.offset..span.end.offset];
        let fault = Fault::new(format!("a pattern cannot hold {part}"));
        Err(fault.note("it would not behave the same here and on a director").help(help))
    }

    fn node(&mut self, node: &Ast) -> Written {
        if self.out.len() > MAX_WRITTEN_BYTES {
            return Err(Fault::new(TOO_LARGE));
        }
        match node {
            Ast::Empty(_) => {}
            Ast::Literal(literal) => self.character(literal.c),
            Ast::Dot(_) => self.out.push('.'),
            Ast::ClassPerl(class) => self.shorthand(class),
            Ast::ClassBracketed(class) => {
                let ClassSet::Item(members) = &class.kind else {
                    return self.refuse(&class.span, "put a backslash before each '&', '-' and '~'");
                };
                self.out += if class.negated { "[^" } else { "[" };
                self.members(members)?;
                self.out.push(']');
            }
            Ast::Assertion(assertion) => match assertion.kind {
                AssertionKind::StartLine | AssertionKind::StartText => self.out += r"\A",
                AssertionKind::EndLine | AssertionKind::EndText => self.out += r"\z",
                _ => return self.refuse(&assertion.span, r"match what is beside the word, as in (^|\W)"),
            },
            Ast::Group(group) => {
                match &group.kind {
                    GroupKind::CaptureIndex(_) => self.out.push('('),
                    GroupKind::NonCapturing(flags) if flags.items.is_empty() => self.out += "(?:",
                    GroupKind::NonCapturing(_) => return self.refuse(&group.span, NO_FLAGS),
                    GroupKind::CaptureName { .. } => return self.refuse(&group.span, "read groups by number"),
                }
                self.node(&group.ast)?;
                self.out.push(')');
            }
            Ast::Alternation(alternation) => {
                for (index, option) in alternation.asts.iter().enumerate() {
                    self.out += if index == 0 { "" } else { "|" };
                    self.node(option)?;
                }
            }
            Ast::Concat(sequence) => sequence.asts.iter().try_for_each(|part| self.node(part))?,
            Ast::Repetition(repetition) => self.repetition(repetition)?,
            Ast::Flags(flags) => return self.refuse(&flags.span, NO_FLAGS),
            Ast::ClassUnicode(class) => return self.refuse(&class.span, "list the characters, as in [a-zé]"),
        }
        Ok(())
    }

    fn character(&mut self, c: char) {
        if c.is_ascii_alphanumeric() {
            self.out.push(c);
        } else {
            let _ = write!(self.out, r"\u{{{:x}}}", u32::from(c));
        }
    }

    /// These are ASCII only, as in Ruby.
    fn shorthand(&mut self, class: &ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Space => r"\t-\r ",
            ClassPerlKind::Word => "0-9A-Za-z_",
        };
        self.out.extend([if class.negated { "[^" } else { "[" }, members, "]"]);
    }

    fn members(&mut self, item: &ClassSetItem) -> Written {
        match item {
            ClassSetItem::Literal(literal) => self.character(literal.c),
            ClassSetItem::Range(range) => {
                self.character(range.start.c);
                self.out.push('-');
                self.character(range.end.c);
            }
            ClassSetItem::Perl(class) => self.shorthand(class),
            ClassSetItem::Union(union) => union.items.iter().try_for_each(|item| self.members(item))?,
            _ => return self.refuse(item.span(), r"list the characters, and write \[ for a bracket"),
        }
        Ok(())
    }

    fn repetition(&mut self, repetition: &Repetition) -> Written {
        let Repetition { span, op, greedy, ast } = repetition;
        let (least, most) = bounds(&op.kind);
        // The two keep different groups from an empty turn, and Ruby merges one repetition with another.
        if may_be_empty(ast) || is_repetition(ast) {
            return self.refuse(span, "repeat only what is not itself repeated, and cannot be empty");
        }
        if most == Some(0) || most.unwrap_or(least) > MAX_COUNT {
            return self.refuse(&op.span, &format!("give a count from 1 to {MAX_COUNT}"));
        }
        if most == Some(least) && !greedy {
            return self.refuse(&op.span, "leave out the '?', or put what is optional in a group");
        }
        let lazy = if *greedy { "" } else { "?" };
        let sign = match (least, most) {
            (0, Some(1)) => "?".to_owned(),
            (0, None) => "*".to_owned(),
            (1, None) => "+".to_owned(),
            _ if self.is_repeated => return self.written_out(repetition, lazy),
            (_, None) => format!("{{{least},}}"),
            (_, Some(most)) => format!("{{{least},{most}}}"),
        };
        let was_repeated = std::mem::replace(&mut self.is_repeated, true);
        self.node(ast)?;
        self.is_repeated = was_repeated;
        self.out.extend([&sign, lazy]);
        Ok(())
    }

    /// Ruby keeps a search linear only if no repetition holds a count, so there `a{2,4}` is `aa(?:a(?:a)?)?`.
    fn written_out(&mut self, Repetition { span, op, ast, .. }: &Repetition, lazy: &str) -> Written {
        if has_group(ast) {
            return self.refuse(span, "within what is repeated or optional, count only (?:…) groups");
        }
        let (least, most) = bounds(&op.kind);
        (0..least).try_for_each(|_| self.node(ast))?;
        let Some(most) = most else {
            self.node(ast)?;
            self.out.extend(["*", lazy]);
            return Ok(());
        };
        for _ in least..most {
            self.out += "(?:";
            self.node(ast)?;
        }
        self.out += &format!(")?{lazy}").repeat((most - least) as usize);
        Ok(())
    }
}

fn bounds(kind: &RepetitionKind) -> (u32, Option<u32>) {
    match *kind {
        RepetitionKind::ZeroOrOne => (0, Some(1)),
        RepetitionKind::ZeroOrMore => (0, None),
        RepetitionKind::OneOrMore => (1, None),
        RepetitionKind::Range(RepetitionRange::Exactly(count)) => (count, Some(count)),
        RepetitionKind::Range(RepetitionRange::AtLeast(least)) => (least, None),
        RepetitionKind::Range(RepetitionRange::Bounded(least, most)) => (least, Some(most)),
    }
}

fn may_be_empty(node: &Ast) -> bool {
    match node {
        Ast::Empty(_) | Ast::Flags(_) | Ast::Assertion(_) => true,
        Ast::Group(group) => may_be_empty(&group.ast),
        Ast::Alternation(alternation) => alternation.asts.iter().any(may_be_empty),
        Ast::Concat(sequence) => sequence.asts.iter().all(may_be_empty),
        Ast::Repetition(repetition) => bounds(&repetition.op.kind).0 == 0,
        _ => false,
    }
}

fn is_repetition(node: &Ast) -> bool {
    match node {
        Ast::Group(group) => !group.is_capturing() && is_repetition(&group.ast),
        _ => matches!(node, Ast::Repetition(_)),
    }
}

fn has_group(node: &Ast) -> bool {
    match node {
        Ast::Group(group) => group.is_capturing() || has_group(&group.ast),
        Ast::Alternation(alternation) => alternation.asts.iter().any(has_group),
        Ast::Concat(sequence) => sequence.asts.iter().any(has_group),
        Ast::Repetition(repetition) => has_group(&repetition.ast),
        _ => false,
    }
}
