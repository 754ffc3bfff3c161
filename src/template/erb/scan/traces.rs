//! Finds what a template leaves behind in a Ruby process, and what it could take from another.
//!
//! Seeing too much only costs speed, so whatever is in doubt counts.

use std::collections::HashSet;

use super::harmless::only_reads;
use super::tokens::Lexeme::{self, LineEnd, Sign, TagEnd, Text, Word};
use super::tokens::{Token, assigns};
use crate::template::erb::process::loads_on_demand;

/// The methods that change, or ask after, more than the context of one job.
const REACHING_METHODS: [&str; 17] = [
    "alias_method",
    "autoload",
    "chdir",
    "class_eval",
    "class_exec",
    "class_variable_set",
    "const_defined?",
    "const_get",
    "const_set",
    "define_method",
    "define_singleton_method",
    "eval",
    "method_defined?",
    "module_eval",
    "module_exec",
    "remove_const",
    "srand",
];

/// Those that do so when they are called on a class.
const CLASS_METHODS: [&str; 8] =
    ["current", "extend", "include", "instance_eval", "instance_variable_set", "prepend", "send", "store"];

#[derive(Debug, Default)]
pub(in crate::template::erb) struct Traces {
    /// The methods and constants that it adds to the context.
    pub defined: Vec<String>,
    /// The names that it uses with no receiver, other than local variables.
    pub used: Vec<String>,
    /// Those that it reads or sets. They last from one template of a job to the next.
    pub instance_variables: HashSet<String>,
    /// Whether it reaches beyond the context: to a global, to one of Ruby's classes, or to an unusual library.
    pub changes_process: bool,
    /// Whether it is so simple that it cannot change its inputs, loop for ever or end the process.
    pub only_reads: bool,
}

pub(super) fn find(tokens: &[Token]) -> Traces {
    let mut tracer = Tracer { tokens, ..Tracer::default() };
    (0..tokens.len()).for_each(|place| tracer.read(place));
    let Tracer { defined, used, bound, asked_after, changes_process, .. } = tracer;
    Traces {
        // A name that is defined only if it is absent may keep its value from one instance to the next.
        changes_process: changes_process || !defined.is_disjoint(&asked_after),
        instance_variables: used
            .union(&bound)
            .filter(|name| name.starts_with('@'))
            .map(|name| (*name).to_owned())
            .collect(),
        only_reads: only_reads(tokens, &bound),
        defined: defined.into_iter().map(str::to_owned).collect(),
        used: used.difference(&bound).map(|name| (*name).to_owned()).collect(),
    }
}

#[derive(Default)]
struct Tracer<'a> {
    tokens: &'a [Token<'a>],
    defined: HashSet<&'a str>,
    used: HashSet<&'a str>,
    /// Local variables, and the members of the template's own classes.
    bound: HashSet<&'a str>,
    asked_after: HashSet<&'a str>,
    changes_process: bool,
    /// How many blocks are open, counting from the outermost class or module that is.
    class_depth: usize,
}

fn is_constant(lexeme: Lexeme) -> bool {
    matches!(lexeme, Word(word) if word.starts_with(char::is_uppercase))
}

impl<'a> Tracer<'a> {
    fn at(&self, place: usize) -> Lexeme<'a> {
        self.tokens.get(place).map_or(LineEnd, |token| token.lexeme)
    }

    fn before(&self, place: usize, distance: usize) -> Lexeme<'a> {
        place.checked_sub(distance).map_or(LineEnd, |earlier| self.at(earlier))
    }

    /// The first argument of the call whose name is at `place`.
    fn argument(&self, place: usize) -> Lexeme<'a> {
        self.at(place + 1 + usize::from(self.at(place + 1) == Sign('(')))
    }

    fn is_assigned(&self, place: usize) -> bool {
        assigns(self.tokens.get(place + 1..).unwrap_or_default())
    }

    fn is_assigned_if_absent(&self, place: usize) -> bool {
        [1, 2, 3].map(|ahead| self.at(place + ahead)) == [Sign('|'), Sign('|'), Sign('=')]
    }

    fn read(&mut self, place: usize) {
        let Word(word) = self.at(place) else {
            if self.at(place) == Sign('{') {
                self.bind_parameters(place);
            }
            return;
        };
        self.changes_process |= word.starts_with("@@") || REACHING_METHODS.contains(&word);
        match (self.before(place, 2), self.before(place, 1)) {
            // Ruby's own globals are numbers, in capitals, or streams.
            (_, Sign('$')) => {
                let is_rubys = word.starts_with(|c: char| c.is_ascii_digit()) || word.starts_with("std");
                self.changes_process |= !is_rubys && word != "LOADED_FEATURES";
            }
            (Word("self"), Sign('.')) if word == "class" => self.changes_process = true,
            (Word("self"), Sign('.')) => drop(self.used.insert(word)),
            (receiver, Sign('.')) => {
                let is_of_class = is_constant(receiver) || is_constant(Word(word));
                self.changes_process |= is_of_class && (self.is_assigned(place) || CLASS_METHODS.contains(&word));
            }
            _ => self.bare_word(word, place),
        }
    }

    fn bare_word(&mut self, word: &'a str, place: usize) {
        match word {
            "class" | "module" => {
                // A path, such as ::String, leads to a class that is there already.
                let is_plain = is_constant(self.at(place + 1)) && self.at(place + 2) != Sign('.');
                self.changes_process |= !is_plain && self.at(place + 3) != Word("self");
                self.define(place + 1);
                self.class_depth += 1;
            }
            "def" => self.method(place),
            "end" => self.class_depth = self.class_depth.saturating_sub(1),
            _ if self.tokens[place].awaits_end() => {
                self.class_depth += usize::from(self.class_depth > 0);
                self.bind_parameters(place);
            }
            "alias" | "undef" => self.changes_process |= self.class_depth == 0,
            "require" | "load" => {
                self.changes_process |= !matches!(self.argument(place), Text(feature) if loads_on_demand(feature));
            }
            "defined?" | "respond_to?" | "send" | "public_send" | "method" => {
                if let Word(name) | Text(name) = self.argument(place) {
                    self.used.insert(name);
                    self.asked_after.extend(word.ends_with('?').then_some(name));
                }
            }
            "ENV" => self.changes_process |= self.is_assigned(place + 3) || self.is_assigned_if_absent(place + 3),
            _ if !self.is_assigned(place) && !self.is_assigned_if_absent(place) => drop(self.used.insert(word)),
            _ if is_constant(Word(word)) => {
                self.changes_process |= self.is_assigned_if_absent(place);
                self.define(place);
            }
            _ => drop(self.bound.insert(word)),
        }
    }

    fn define(&mut self, place: usize) {
        if let Word(name) = self.at(place) {
            let names = if self.class_depth == 0 { &mut self.defined } else { &mut self.bound };
            names.insert(name);
        }
    }

    /// Reads the name and the parameters that follow the `def` at `place`.
    fn method(&mut self, place: usize) {
        if self.at(place + 2) == Sign('.') {
            self.changes_process |= is_constant(self.at(place + 1));
        } else {
            self.changes_process |= self.class_depth == 0 && self.at(place + 1) == Word("method_missing");
            self.define(place + 1);
        }
        let mut end = place + 2;
        while !matches!(self.at(end), Sign(')' | ';') | Word("def") | LineEnd | TagEnd(_)) {
            if let Word(parameter) = self.at(end) {
                self.bound.insert(parameter);
            }
            end += 1;
        }
        let has_no_end = self.is_assigned(end) || (self.is_assigned(place + 1) && self.tokens[place + 2].follows_space);
        self.class_depth += usize::from(self.class_depth > 0 && !has_no_end);
    }

    /// Reads the parameters of the block that opens at `place`.
    fn bind_parameters(&mut self, place: usize) {
        if self.at(place + 1) != Sign('|') {
            return;
        }
        let rest = self.tokens[place + 2..].iter().map(|token| token.lexeme);
        for lexeme in rest.take_while(|lexeme| matches!(lexeme, Word(_) | Sign(',' | '(' | ')' | '*'))) {
            if let Word(parameter) = lexeme {
                self.bound.insert(parameter);
            }
        }
    }
}
