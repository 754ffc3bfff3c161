//! The services of monit files: each by itself, and all those of a VM together.

use std::collections::{HashMap, HashSet};

use super::grammar::{self, Refusal};
use super::tokens::Lexeme::{Keyword, Name, Number, Stray, Text};
use super::tokens::{self, Split, Token};
use crate::fault::{Fault, Faults, Position, Rule};

/// monit remembers the results of so many cycles.
const MOST_CYCLES: u64 = 64;
const MOST_ARGUMENTS: usize = 63;

/// A longer list of what was expected helps nobody.
const MOST_EXPECTED: usize = 6;

/// Names are in lower case, as monit compares them. They may come from properties, so no fault shows one.
#[derive(Clone, Debug)]
struct Service {
    name: String,
    at: Position,
    dependencies: Vec<(String, Position)>,
}

/// What some monit files define.
#[derive(Debug, Default)]
pub struct Services {
    services: Vec<Service>,
    /// Whether there may be others, in a file that was included or not understood.
    is_partial: bool,
}

pub fn read(text: &str, file: &Position, faults: &mut Faults) -> Services {
    let Split { tokens, unclosed_command } = tokens::split(text);
    if let Some(line) = unclosed_command {
        let unclosed = Fault::warning("this command's quote is never closed, so it takes in the rest of the file");
        faults.push(unclosed.at(&file.moved(line, 0)));
    }
    let mut found =
        Services { is_partial: tokens.iter().any(|token| token.lexeme == Keyword("include")), ..Services::default() };
    for statement in tokens::statements(&tokens) {
        match statement[0].lexeme {
            // These are for monit itself, and most depend on what else is on the VM.
            Keyword("set" | "include") => {}
            _ => match grammar::check_service(statement) {
                Ok(outcomes) => {
                    faults.extend(check_values(statement, &outcomes, file));
                    found.services.extend(service(statement, file));
                }
                Err(refusal) => {
                    faults.push(fault_of(&refusal, statement, file));
                    found.is_partial = true;
                }
            },
        }
    }
    found
}

fn fault_of(refusal: &Refusal, statement: &[Token], file: &Position) -> Fault {
    let token = statement.get(refusal.place).unwrap_or(&statement[statement.len() - 1]);
    let fault =
        Fault::new("monit 5.2.5 cannot parse this, and then runs no job on the VM").at(&file.moved(token.line, 0));
    let is_unknown_kind =
        matches!(statement, [_, Token { lexeme: Name(name), .. }, ..] if ["program", "network"].contains(name));
    let follows_timeout = statement[..refusal.place].last().is_some_and(|before| before.lexeme == Keyword("seconds"));
    fault.help(match token.lexeme {
        _ if refusal.place == 0 => "start a service with 'check process NAME'".to_owned(),
        _ if is_unknown_kind => "'check program' and 'check network' came with later versions".to_owned(),
        Keyword("restart") => "'restart program' came with a later version".to_owned(),
        Keyword("uid" | "gid") if follows_timeout => "put 'as uid' before 'with timeout'".to_owned(),
        Keyword("tcpssl") => "stemcells build monit without SSL".to_owned(),
        Stray => "look for a quote that is never closed, or put the text in quotes".to_owned(),
        _ if refusal.expected.len() > MOST_EXPECTED => "look for a misspelt word, or one of a later version".to_owned(),
        _ => format!("it expects {}", Vec::from_iter(refusal.expected.iter().copied()).join(" or ")),
    })
}

/// What the grammar lets through, and monit or the agent then minds.
fn check_values(statement: &[Token], outcomes: &HashSet<usize>, file: &Position) -> Faults {
    let lexemes: Vec<_> = statement.iter().map(|token| token.lexeme).collect();
    let mut faults = Faults::new();
    for (place, token) in statement.iter().enumerate() {
        let message = match lexemes[place..] {
            [Keyword("every"), Number(0 | 1), ..] => "'every' needs more than one cycle",
            [Keyword("if"), Number(restarts), Keyword("restart"), Number(cycles), ..]
                if !(1..=cycles).contains(&restarts) =>
            {
                "there must be from one restart to as many as there are cycles"
            }
            [Number(cycles), Keyword("cycles"), Keyword("then"), ..]
                if !(1..=MOST_CYCLES).contains(&cycles) && lexemes[place - 1] != Keyword("restart") =>
            {
                "a test can span from 1 to 64 cycles"
            }
            [Number(events), Number(cycles), Keyword("cycles"), ..]
                if outcomes.contains(&place) && !(1..=cycles).contains(&events) =>
            {
                "there must be from one event to as many as there are cycles"
            }
            [Keyword("start" | "stop" | "exec"), ..]
                if lexemes[place + 1..].iter().take_while(|word| **word == Text).count() > MOST_ARGUMENTS =>
            {
                "the command has more than 63 words, or its quote is never closed"
            }
            [Keyword(_), Name(name), ..] if place == 0 && name.starts_with('/') => {
                "a service's name cannot start with a slash"
            }
            _ => continue,
        };
        faults.push(Fault::new(message).at(&file.moved(token.line, 0)));
    }
    if lexemes[0] == Keyword("check-process")
        && !lexemes.windows(2).any(|pair| pair == [Keyword("group"), Name("vcap")])
    {
        let ungrouped = Fault::warning("this process is not in 'group vcap', so the agent does not manage it");
        faults.push(ungrouped.at(&file.moved(statement[0].line, 0)));
    }
    faults
}

fn service(statement: &[Token], file: &Position) -> Option<Service> {
    let [first, Token { lexeme: Name(name), .. }, rest @ ..] = statement else { return None };
    let (mut dependencies, mut is_listing) = (Vec::new(), false);
    for token in rest {
        match token.lexeme {
            Name(name) if is_listing => dependencies.push((name.to_ascii_lowercase(), file.moved(token.line, 0))),
            other => is_listing = other == Keyword("depends"),
        }
    }
    Some(Service { name: name.to_ascii_lowercase(), at: file.moved(first.line, 0), dependencies })
}

impl Services {
    pub fn add(&mut self, more: Services) {
        self.services.extend(more.services);
        self.is_partial |= more.is_partial;
    }

    pub(in crate::check) fn moved(mut self, place: impl Fn(&Position) -> Position) -> Self {
        for service in &mut self.services {
            for at in service.dependencies.iter_mut().map(|(_, at)| at).chain([&mut service.at]) {
                *at = place(at);
            }
        }
        self
    }

    /// Says that the VM has other jobs, whose services are not known.
    pub fn add_unknown(&mut self) {
        self.is_partial = true;
    }

    /// What monit refuses in these services, whatever others a VM has.
    pub(in crate::check) fn check_alone(mut self) -> Faults {
        self.add_unknown();
        self.check()
    }

    /// What monit refuses in the services of a whole VM, less what each file shows alone.
    pub fn check_together(&self) -> Faults {
        let mut found = Vec::from_iter(self.check());
        for of_one_file in self.services.chunk_by(|one, next| one.at.file == next.at.file) {
            if found.is_empty() {
                break;
            }
            let alone = Services { services: of_one_file.to_vec(), is_partial: true }.check();
            found.retain(|fault| !alone.contains(fault));
        }
        found.into_iter().map(|fault| fault.rule(Rule::Monit)).collect()
    }

    fn check(&self) -> Faults {
        let (mut faults, mut places) = (Faults::new(), HashMap::new());
        for (place, service) in self.services.iter().enumerate() {
            if let Some(earlier) = places.insert(&service.name, place) {
                let fault = Fault::new("two services have this name, and monit then runs no job on the VM");
                faults.push(fault.at(&service.at).note(format!("the other is in {}", self.services[earlier].at.file)));
            }
        }
        let mut dependants = vec![Vec::new(); self.services.len()];
        let mut awaited = vec![0; self.services.len()];
        for (place, service) in self.services.iter().enumerate() {
            for (name, at) in &service.dependencies {
                if let Some(dependency) = places.get(name) {
                    dependants[*dependency].push(place);
                    awaited[place] += 1;
                } else if !self.is_partial {
                    faults.push(Fault::new("this depends on a service that no job on the instance has").at(at));
                }
            }
        }
        // Start all that can be started. What still waits is in a cycle, or behind one.
        let mut ready: Vec<_> = (0..awaited.len()).filter(|place| awaited[*place] == 0).collect();
        while let Some(started) = ready.pop() {
            for dependant in &dependants[started] {
                awaited[*dependant] -= 1;
                if awaited[*dependant] == 0 {
                    ready.push(*dependant);
                }
            }
        }
        if let Some(stuck) = awaited.iter().position(|count| *count > 0) {
            faults.push(Fault::new("this service's dependencies form a cycle").at(&self.services[stuck].at));
        }
        faults
    }
}
