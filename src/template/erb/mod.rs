//! ERB is Ruby, so a small worker on the user's own Ruby renders it. One process serves a whole command.

mod marshal;
mod outline;
mod process;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;

pub use outline::{Mention, MentionKind};

use super::redact::Wording;
use super::{Context, Link, Redactor, Source, missing_link, missing_property, out_of_time, too_much_output};
use crate::fault::{Fault, Faults, Result};
use crate::yaml::Value;
use marshal::Marshal;
use process::{Process, Reply};

#[derive(Debug)]
pub struct Template {
    /// What faults quote. For compiled Handlebars this is the source, whose lines the code keeps.
    pub source: Source,
    pub code: Arc<[u8]>,
}

impl Template {
    /// Whether there is no tag, so that the code is its own output.
    pub fn is_plain_text(code: &[u8]) -> bool {
        !code.windows(2).any(|pair| pair == b"<%")
    }

    /// The distinct words within its tags, with spaces between, by which the worker knows what libraries to load.
    fn words(&self) -> String {
        let code = String::from_utf8_lossy(&self.code);
        let tags = code.split("<%").skip(1).map(|rest| {
            let end = rest.match_indices("%>").map(|(end, _)| end).find(|end| !rest[..*end].ends_with('%'));
            &rest[..end.unwrap_or(rest.len())]
        });
        let runs = tags.flat_map(|tag| tag.split(|c: char| !c.is_ascii_alphanumeric() && !"_?!".contains(c)));
        let words: IndexSet<_> = runs.flat_map(|run| run.split_inclusive(['?', '!'])).collect();
        Vec::from_iter(words).join(" ")
    }
}

#[derive(Default)]
pub struct Ruby {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    session: Option<Session>,
    /// Templates that ran out of time. Waiting for one again, on each of 500 instances, would tell nobody more.
    endless: Vec<(Arc<Template>, Fault)>,
    notices: IndexSet<String>,
}

/// A running worker and what it has been sent. Holding the `Arc`s keeps their addresses, which are the ids, unique.
struct Session {
    process: Process,
    templates: HashMap<usize, Arc<Template>>,
    links: HashMap<usize, Arc<Link>>,
}

fn id<T>(shared: &Arc<T>) -> usize {
    Arc::as_ptr(shared).addr()
}

impl Ruby {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts Ruby now, so that it loads while the caller prepares. Any failure shows when it is used.
    pub fn start_early(&self) {
        let _ = self.state().session();
    }

    /// Renders the templates of one job in order, as a director does. Words of `spec` are not secret.
    pub fn render(&self, templates: &[&Arc<Template>], context: Context, spec: &Source) -> Vec<Result<Vec<u8>>> {
        let inputs = [Marshal::of(context.properties), Marshal::of(context.spec)];
        let (mut state, mut results) = (self.state(), Vec::new());
        while let remaining @ [next, ..] = &templates[results.len()..] {
            let endless = |template| state.endless.iter().find(|(known, _)| Arc::ptr_eq(known, template));
            if let Some((_, fault)) = endless(next) {
                results.push(Err(fault.clone().into()));
                continue;
            }
            let batch = &remaining[..remaining.iter().take_while(|template| endless(template).is_none()).count()];
            if let Err(fault) = state.session().and_then(|session| session.request(batch, context, &inputs)) {
                state.session = None;
                results.resize(templates.len(), Err(fault.into()));
                break;
            }
            for template in batch {
                results.push(state.result(template, context, spec));
                if state.session.is_none() {
                    break;
                }
            }
        }
        results
    }

    /// Where this Ruby may have given other bytes than a current director's.
    pub fn notices(&self) -> Faults {
        let help = "set BOSHPACK_RUBY to a Ruby 4.0 to see exactly what a current director writes";
        self.state().notices.iter().map(|notice| Fault::warning(notice).help(help)).collect()
    }
}

impl State {
    fn session(&mut self) -> std::result::Result<&mut Session, Fault> {
        let session = match self.session.take() {
            Some(session) => session,
            None => Session { process: Process::start()?, templates: HashMap::new(), links: HashMap::new() },
        };
        Ok(self.session.insert(session))
    }

    fn receive(&mut self) -> std::result::Result<Reply, Fault> {
        self.session()?.process.receive().inspect_err(|_| self.session = None)
    }

    /// Reads replies until the template's last, which is its output.
    fn result(&mut self, template: &Arc<Template>, context: Context, spec: &Source) -> Result<Vec<u8>> {
        let mut faults = Faults::new();
        while self.session.is_some() {
            let (fault, line) = match self.receive() {
                Ok(Reply { kind: b'O', content, .. }) => return faults.or(content),
                Ok(Reply { kind: b'N', content, .. }) => {
                    self.notices.insert(String::from_utf8_lossy(&content).into_owned());
                    continue;
                }
                Ok(reply) => (fault_of(&reply, template, context, spec), reply.line),
                // A Ruby that cannot start is no fault of this template's.
                Err(fault) if fault.help.is_some() && fault != out_of_time() => return Err(fault.into()),
                Err(fault) => (fault, 0),
            };
            let ran_out_of_time = fault == out_of_time();
            let fault = template.source.locate(fault, &template.source.file.moved(line, 0));
            self.endless.extend(ran_out_of_time.then(|| (template.clone(), fault.clone())));
            faults.push(fault);
        }
        Err(faults)
    }
}

impl Session {
    fn request(
        &mut self,
        templates: &[&Arc<Template>],
        context: Context,
        inputs: &[Vec<u8>; 2],
    ) -> std::result::Result<(), Fault> {
        let mut request = Marshal::new();
        request.array(5).text("render").bytes(&inputs[0]).bytes(&inputs[1]).array(context.links.len());
        for (name, link) in context.links {
            if self.links.insert(id(link), link.clone()).is_some() {
                request.array(2).text(name).number(id(link));
            } else {
                let parts = [&link.instances, &link.properties, &link.address, &link.az_ids].map(Value::clone);
                request.array(3).text(name).number(id(link)).bytes(&Marshal::of(&Value::list(parts)));
            }
        }
        request.array(templates.len());
        for &template in templates {
            if self.templates.insert(id(template), template.clone()).is_some() {
                request.array(1).number(id(template));
            } else {
                request.array(4).number(id(template)).text(&template.source.file.file);
                request.bytes(&template.code).text(&template.words());
            }
        }
        self.process.send(request)
    }
}

fn fault_of(reply: &Reply, template: &Template, context: Context, spec: &Source) -> Fault {
    let text = String::from_utf8_lossy(&reply.content);
    let public = [&template.source.content, &template.code, &spec.content].map(|bytes| String::from_utf8_lossy(bytes));
    let scrubbed = |wording| Redactor::of(context).scrub(&text, &public.join("\n"), wording);
    match reply.kind {
        b'P' => missing_property(&scrubbed(Wording::Library).split('\n').collect::<Vec<_>>()),
        b'L' => missing_link(&scrubbed(Wording::Library)),
        b'T' => out_of_time(),
        b'B' => too_much_output(),
        b'S' => syntax_fault(&text),
        b'R' => Fault::new(scrubbed(Wording::Template)),
        _ => Fault::new(scrubbed(Wording::Library)),
    }
}

fn syntax_fault(cause: &str) -> Fault {
    Fault::new(format!("Ruby syntax error: {cause}")).rule("syntax")
}
