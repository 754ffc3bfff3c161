//! What one job's rendered files say is on the VM.

use std::collections::HashSet;

use memchr::memmem;

use super::paths::{Place, place_at_start, places};
use super::shell;
use super::usage::{Usage, usage};
use crate::check::STAND_IN;
use crate::check::output::{self, BPM_FILE, Language, Origin, Program, Supervised};
use crate::fault::Position;
use crate::job::{Job, RenderedFile};
use crate::yaml::{self, Dialect, Node};

#[derive(Default)]
pub struct Claims {
    pub(super) mentions: Vec<Mention>,
    /// The places that a script makes, or looks for before it uses them.
    pub(super) optional: HashSet<Place>,
    /// Those of `bpm.yml`. There are none if it did not render or cannot be read.
    pub(super) processes: Option<Vec<Process>>,
    pub(super) bpm_calls: Vec<BpmCall>,
    /// The files that were rendered, and that templates would have rendered.
    pub(super) destinations: Vec<String>,
}

pub(super) struct Mention {
    pub place: Place,
    pub role: Role,
    pub at: Position,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Role {
    /// monit runs it in every deploy.
    Started,
    /// bpm runs it for the process with this name.
    ExecutableOf(String),
    /// It is run at some time.
    Run,
    Named,
}

pub(super) struct Process {
    pub name: String,
    pub at: Position,
    /// Where it asks for the persistent disk.
    pub disk_at: Option<Position>,
}

pub(super) struct BpmCall {
    pub job: String,
    pub process: String,
    pub caller: Caller,
    pub at: Position,
    /// For monit's start program, the pid file that monit then reads.
    pub pid_file: Option<(String, Position)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    /// monit, in every deploy.
    Deploy,
    Monit,
    Script,
}

impl Claims {
    pub fn of(job: &Job, files: &[RenderedFile]) -> Self {
        let rendered: HashSet<_> = files.iter().map(|file| &*file.destination).collect();
        let failed = job.templates.iter().filter(|template| !rendered.contains(&*template.destination));
        let destinations = files.iter().map(|file| &file.destination).chain(failed.clone().map(|one| &one.destination));
        let mut claims = Self { destinations: destinations.cloned().collect(), ..Self::default() };
        claims.processes = claims.destinations.iter().all(|destination| destination != BPM_FILE).then(Vec::new);
        for script in failed.filter(|template| template.destination.starts_with("bin/")) {
            claims.add_unread_program(&String::from_utf8_lossy(&script.source.content));
        }
        let packages: HashSet<_> = job.spec.packages.iter().map(|package| &*package.name).collect();
        let is_own = |place: &Place| match place {
            Place::Package(name) => packages.contains(&**name),
            Place::Job(name, path) => *name == job.spec.name && rendered.contains(&**path),
            Place::Store => false,
        };
        for file in files.iter().filter(|file| file.destination == BPM_FILE || may_claim(&file.content)) {
            let Ok(text) = str::from_utf8(&file.content) else { continue };
            // A name with a stand-in in it is as little known as one with a variable.
            let text = &text.replace(STAND_IN, "$0");
            let mut reader = Reader { claims: &mut claims, origin: Origin::of(job, file), is_own: &is_own };
            match Language::of(&file.destination, &file.content) {
                _ if file.destination == BPM_FILE => reader.bpm(text),
                Language::Monit => output::supervised(text).iter().for_each(|process| reader.monit(process)),
                Language::Shell => reader.script(text, file.destination == "bin/pre-start"),
                _ if text.starts_with("#!") || file.destination.starts_with("bin/") => {
                    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
                    reader.mention(interpreter.unwrap_or_default().trim(), &Role::Run, 1);
                    reader.claims.add_unread_program(text);
                }
                _ => reader.configuration(text),
            }
        }
        claims
    }

    /// A program that is in another language, or that did not render, may make any file that it names.
    fn add_unread_program(&mut self, text: &str) {
        self.optional.extend(places(text).map(|(_, place)| place).filter(|place| !matches!(place, Place::Package(_))));
    }
}

fn may_claim(content: &[u8]) -> bool {
    ["/var/vcap/", "bpm "].iter().any(|mark| memmem::find(content, mark.as_bytes()).is_some())
}

struct Reader<'a> {
    claims: &'a mut Claims,
    origin: Origin<'a>,
    /// Whether the job itself brings a place, as it does most. Those need not be kept.
    is_own: &'a dyn Fn(&Place) -> bool,
}

impl Reader<'_> {
    /// `role` is that of a path at the start of the text. Any other is only named.
    fn mention(&mut self, text: &str, role: &Role, line: usize) {
        for (offset, place) in places(text).filter(|(_, place)| !(self.is_own)(place)) {
            let role = if offset == 0 { role.clone() } else { Role::Named };
            self.claims.mentions.push(Mention { place, role, at: self.origin.position(line as u32) });
        }
    }

    fn configuration(&mut self, text: &str) {
        for (number, line) in (1..).zip(text.lines()) {
            if !["#", ";", "//", "<!--"].iter().any(|comment| line.trim_start().starts_with(comment)) {
                self.mention(line, &Role::Named, number);
            }
        }
    }

    fn bpm(&mut self, text: &str) {
        let Ok(document) = yaml::parse_as(text.as_bytes(), &Position::default(), Dialect::Go) else { return };
        let Ok(listed) = document.list_at("processes") else { return };
        self.claims.processes = listed.iter().map(|process| self.process(process)).collect();
    }

    fn process(&mut self, process: &Node) -> Option<Process> {
        let name = process.get("name")?;
        let executable = Role::ExecutableOf(name.text()?.to_owned());
        for (key, value) in process.as_map()?.iter() {
            match key.key_text() {
                "executable" | "hooks" => self.values(value, &executable),
                // bpm makes the one, and passes over what is absent of the other.
                "additional_volumes" | "unsafe" => self.volumes(value),
                _ => self.values(value, &Role::Named),
            }
        }
        let disk = process.get("persistent_disk").filter(|flag| output::is_on(flag));
        let position = |node: &Node| self.origin.position(node.at.line);
        Some(Process { name: name.text()?.to_owned(), at: position(name), disk_at: disk.map(position) })
    }

    fn values(&mut self, node: &Node, role: &Role) {
        each_text(node, &mut |text, line| self.mention(text, role, line));
    }

    fn volumes(&mut self, node: &Node) {
        each_text(node, &mut |text, line| {
            if place_at_start(text) == Some(Place::Store) {
                self.mention(text, &Role::Named, line);
            }
        });
    }

    fn monit(&mut self, supervised: &Supervised) {
        for Program { starts, words, line } in &supervised.programs {
            let (role, caller) = if *starts && supervised.is_managed {
                (Role::Started, Caller::Deploy)
            } else {
                (Role::Run, Caller::Monit)
            };
            self.mention(words[0], &role, *line);
            words[1..].iter().for_each(|word| self.mention(word, &Role::Named, *line));
            // As in `/bin/sh -c 'bpm start web'`, a word may be a whole command.
            let inner: Vec<_> = words.iter().flat_map(|word| word.split_whitespace()).collect();
            let pid_file = supervised.pid_file.filter(|_| *starts);
            let pid_file = pid_file.map(|(path, line)| (path.to_owned(), self.origin.position(line as u32)));
            match inner.iter().position(|word| is_bpm(word)) {
                Some(0) => self.bpm_call(&inner, caller, *line, pid_file),
                Some(start) => self.bpm_call(&inner[start..], Caller::Monit, *line, None),
                None => {}
            }
        }
    }

    fn script(&mut self, text: &str, prepares: bool) {
        for command in shell::commands(text) {
            let words: Vec<_> = command.invocation().iter().map(String::as_str).collect();
            for (place, word) in words.iter().enumerate().filter(|(_, word)| word.contains("/var/vcap/")) {
                match usage(&words, place, prepares) {
                    Usage::Runs => self.mention(word, &Role::Run, command.line),
                    Usage::Reads => self.mention(word, &Role::Named, command.line),
                    Usage::Makes => {
                        self.claims.optional.extend(places(word).map(|(_, place)| place));
                        if place_at_start(word) == Some(Place::Store) {
                            self.mention(word, &Role::Named, command.line);
                        }
                    }
                    Usage::Tries => self.claims.optional.extend(places(word).map(|(_, place)| place)),
                    Usage::Quotes => {}
                }
            }
            if words.first().is_some_and(|program| is_bpm(program)) {
                self.bpm_call(&words, Caller::Script, command.line, None);
            }
        }
    }

    /// Reads `bpm VERB JOB [-p PROCESS]`.
    fn bpm_call(&mut self, words: &[&str], caller: Caller, line: usize, pid_file: Option<(String, Position)>) {
        let (mut operands, mut process, mut rest) = (Vec::new(), None, words[1..].iter().copied());
        while let Some(word) = rest.next() {
            match word {
                ">" => break,
                "-p" | "--process" => process = rest.next(),
                "-v" | "--volume" | "-e" | "--env" => drop(rest.next()),
                _ if let Some(name) = word.strip_prefix("--process=").or(word.strip_prefix("-p")) => {
                    process = Some(name.trim_start_matches('='));
                }
                _ if word.starts_with('-') => {}
                _ => operands.push(word),
            }
        }
        let job = match operands[..] {
            ["start" | "run", job, ..] => job,
            // A script may stop a process that only an earlier version had.
            ["stop", job, ..] if caller != Caller::Script => job,
            _ => return,
        };
        let (job, process) = (job.to_owned(), process.unwrap_or(job).to_owned());
        self.claims.bpm_calls.push(BpmCall { job, process, caller, at: self.origin.position(line as u32), pid_file });
    }
}

fn is_bpm(program: &str) -> bool {
    program == "bpm" || program.ends_with("/bpm/bin/bpm")
}

fn each_text(node: &Node, visit: &mut impl FnMut(&str, usize)) {
    if let Some(text) = node.text() {
        visit(text, node.at.line as usize);
    }
    let values = node.as_map().into_iter().flat_map(|entries| entries.iter().map(|(_, value)| value));
    values.chain(node.as_list().unwrap_or_default()).for_each(|inner| each_text(inner, visit));
}
