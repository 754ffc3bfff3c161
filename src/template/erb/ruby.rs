//! Has the worker render and outline templates, and starts a new one when it dies.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;

use super::marshal::Marshal;
use super::mention::Mention;
use super::process::{Process, Reply};
use super::reply::{fault_of, mentions_of, syntax_fault};
use super::template::Template;
use crate::fault::{Fault, Faults, Kind, Result};
use crate::template::redact::Redactor;
use crate::template::{Context, Link, Source};
use crate::yaml::Value;

#[derive(Default)]
pub struct Ruby {
    state: Mutex<State>,
}

/// What rendering needs to know of a job's spec.
#[derive(Clone, Copy)]
pub struct JobSpec<'a> {
    /// Its words are no secret.
    pub source: &'a Source,
    /// The properties that only Handlebars works out. ERB would read a wrong value, so it is stopped.
    pub computed: &'a [&'a str],
}

#[derive(Default)]
struct State {
    worker: Option<Worker>,
    /// Templates that ran out of time. Waiting for one again, on each of 500 instances, would tell nobody more.
    endless: Vec<(Arc<Template>, Fault)>,
    notices: IndexSet<String>,
}

/// A running worker and what it has been sent. Holding the `Arc`s keeps their addresses, which are the ids, unique.
struct Worker {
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
        let _ = self.state().worker();
    }

    /// Renders the templates of one job in order, as a director does.
    pub fn render(&self, templates: &[&Arc<Template>], context: Context, spec: JobSpec) -> Vec<Result<Vec<u8>>> {
        let computed = Value::list(spec.computed.iter().map(|name| (*name).into()));
        let inputs = [context.properties, context.spec, &computed].map(Marshal::of);
        let (mut state, mut results) = (self.state(), Vec::new());
        while let remaining @ [next, ..] = &templates[results.len()..] {
            if let Some(fault) = state.earlier_timeout(next) {
                results.push(Err(fault.clone().into()));
                continue;
            }
            let count = remaining.iter().take_while(|template| state.earlier_timeout(template).is_none()).count();
            let batch = &remaining[..count];
            if let Err(fault) = state.worker().and_then(|worker| worker.request(batch, context, &inputs)) {
                state.worker = None;
                results.resize(templates.len(), Err(fault.into()));
                break;
            }
            for template in batch {
                results.push(state.result(template, context, spec.source));
                if state.worker.is_none() {
                    break;
                }
            }
        }
        results
    }

    /// For each template, the mentions that take Ruby's parser to find, or its syntax error. The outer fault is
    /// Ruby's own failure.
    pub fn outline(&self, templates: &[&Template]) -> Result<Vec<Result<Vec<Mention>>>> {
        let mut request = Marshal::new();
        request.array(2).text("outline").array(templates.len());
        for template in templates {
            request.bytes(&template.code);
        }
        let mut state = self.state();
        state.worker()?.process.send(request)?;
        let mut outlines = Vec::new();
        for template in templates {
            let reply = state.receive()?;
            outlines.push(match reply.kind {
                b'O' => Ok(mentions_of(&reply)),
                _ => Err(template.source.locate_at_line(syntax_fault(&reply), reply.line).into()),
            });
        }
        Ok(outlines)
    }

    /// Where this Ruby may have given other bytes than a current director's.
    pub fn notices(&self) -> Faults {
        let help = "set BOSHPACK_RUBY to a Ruby 4.0 to see exactly what a current director writes";
        self.state().notices.iter().map(|notice| Fault::warning(notice).help(help)).collect()
    }
}

impl State {
    fn worker(&mut self) -> std::result::Result<&mut Worker, Fault> {
        let worker = match self.worker.take() {
            Some(worker) => worker,
            None => Worker { process: Process::start()?, templates: HashMap::new(), links: HashMap::new() },
        };
        Ok(self.worker.insert(worker))
    }

    fn earlier_timeout(&self, template: &Arc<Template>) -> Option<&Fault> {
        self.endless.iter().find(|(known, _)| Arc::ptr_eq(known, template)).map(|(_, fault)| fault)
    }

    fn receive(&mut self) -> std::result::Result<Reply, Fault> {
        self.worker()?.process.receive().inspect_err(|_| self.worker = None)
    }

    /// Reads replies until the template's last, which is its output.
    fn result(&mut self, template: &Arc<Template>, context: Context, spec: &Source) -> Result<Vec<u8>> {
        let redactor =
            LazyCell::new(|| Redactor::of(context, &[&template.source.content, &template.code, &spec.content]));
        let mut faults = Faults::new();
        while self.worker.is_some() {
            let (fault, line) = match self.receive() {
                Ok(Reply { kind: b'O', content, .. }) => return faults.or(content),
                Ok(Reply { kind: b'N', content, .. }) => {
                    self.notices.insert(String::from_utf8_lossy(&content).into_owned());
                    continue;
                }
                Ok(reply) => (fault_of(&reply, &redactor), reply.line),
                // That is no fault of this template's.
                Err(fault) if fault.kind == Kind::NoRuby => return Err(fault.into()),
                Err(fault) => (fault, 0),
            };
            let fault = template.source.locate_at_line(fault, line);
            if fault.kind == Kind::OutOfTime {
                self.endless.push((template.clone(), fault.clone()));
            }
            faults.push(fault);
        }
        Err(faults)
    }
}

impl Worker {
    /// A link or a template is sent whole the first time, and by its id after that.
    fn request(
        &mut self,
        templates: &[&Arc<Template>],
        context: Context,
        inputs: &[Vec<u8>; 3],
    ) -> std::result::Result<(), Fault> {
        let mut request = Marshal::new();
        request.array(6).text("render").bytes(&inputs[0]).bytes(&inputs[1]).bytes(&inputs[2]);
        request.array(context.links.len());
        for (name, link) in context.links {
            if self.links.insert(id(link), link.clone()).is_some() {
                request.array(2).text(name).number(id(link));
            } else {
                let az_ids = link.dns.as_ref().and_then(|dns| dns.az_ids.clone());
                let head = Value::list([link.fields(), link.address.clone(), az_ids.into()]);
                request.array(4).text(name).number(id(link));
                request.bytes(&Marshal::of(&head)).bytes(&Marshal::of(&link.instances));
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
