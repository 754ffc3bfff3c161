//! Has workers render and outline templates, from any number of threads.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::marshal::Marshal;
use super::mention::Mention;
use super::pool::{Lease, Pool};
use super::process::{Mode, Reply};
use super::reply::{fault_of, mentions_of, syntax_fault};
use super::template::Template;
use crate::fault::{Fault, Faults, Kind, Result};
use crate::template::redact::Redactor;
use crate::template::{Context, Source};
use crate::yaml::Value;

/// Each job starts without the methods and constants that others defined, so any worker gives it the same bytes.
#[derive(Default)]
pub struct Ruby {
    pool: Pool,
    learnt: Arc<Mutex<Learnt>>,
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
struct Learnt {
    /// Templates that ran out of time. Waiting for one again, on each of 500 instances, would tell nobody more.
    endless: Vec<(Arc<Template>, Fault)>,
    notices: BTreeSet<String>,
}

impl Ruby {
    /// Another Ruby, of one process, in which all that a template leaves behind reaches later jobs, as on a director.
    /// Its notices are this one's.
    pub fn sharing_state(&self) -> Self {
        Self { pool: Pool::new(Mode::SharedState), learnt: self.learnt.clone() }
    }

    /// One that renders as `bosh create-env` does.
    pub fn for_create_env() -> Self {
        Self { pool: Pool::new(Mode::CreateEnv), ..Self::default() }
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts so many workers now, so that they load while the caller prepares. Any failure shows when one is used.
    pub fn start_early(&self, workers: usize) {
        self.pool.grow_to(workers);
    }

    /// As [`Self::start_early`], for so many templates that some are sure to need the commonest libraries.
    pub fn warm_up(&self, workers: usize) {
        self.start_early(workers);
        self.pool.each_idle(|worker| {
            let mut request = Marshal::new();
            request.array(2).text("load").array(2).text("json").text("yaml");
            worker.process.send(request)
        });
    }

    /// Renders the templates of one job in order, as a director does.
    pub fn render(&self, templates: &[&Arc<Template>], context: Context, spec: JobSpec) -> Vec<Result<Vec<u8>>> {
        let computed = Value::list(spec.computed.iter().map(|name| (*name).into()));
        let inputs = [context.properties, context.spec, &computed].map(Marshal::of);
        let mut lease = self.pool.lease(|worker| templates.first().is_some_and(|first| worker.has_compiled(first)));
        let mut results = Vec::new();
        while let remaining @ [next, ..] = &templates[results.len()..] {
            if let Some(fault) = self.earlier_timeout(next) {
                results.push(Err(fault.into()));
                continue;
            }
            let count = remaining.iter().take_while(|template| self.earlier_timeout(template).is_none()).count();
            let batch = &remaining[..count];
            if let Err(fault) = lease.with(|worker| worker.request(batch, context, &inputs)) {
                results.resize(templates.len(), Err(fault.into()));
                break;
            }
            for template in batch {
                results.push(self.result(&mut lease, template, context, spec.source));
                if !lease.has_worker() {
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
            template.add_code_to(&mut request);
        }
        let mut lease = self.pool.lease(|_| true);
        lease.with(|worker| worker.process.send(request))?;
        let mut outlines = Vec::new();
        for template in templates {
            let reply = lease.with(|worker| worker.process.receive())?;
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
        self.learnt().notices.iter().map(|notice| Fault::warning(notice).help(help)).collect()
    }

    fn earlier_timeout(&self, template: &Arc<Template>) -> Option<Fault> {
        self.learnt().endless.iter().find(|(known, _)| Arc::ptr_eq(known, template)).map(|(_, fault)| fault.clone())
    }

    /// Reads replies until the template's last, which is its output.
    fn result(&self, lease: &mut Lease, template: &Arc<Template>, context: Context, spec: &Source) -> Result<Vec<u8>> {
        let redactor =
            LazyCell::new(|| Redactor::of(context, &[&template.source.content, &template.code, &spec.content]));
        let mut faults = Faults::new();
        while lease.has_worker() {
            let (fault, line) = match lease.with(|worker| worker.process.receive()) {
                Ok(Reply { kind: b'O', content, .. }) => return faults.or(content),
                Ok(Reply { kind: b'N', content, .. }) => {
                    self.learnt().notices.insert(String::from_utf8_lossy(&content).into_owned());
                    continue;
                }
                Ok(reply) => (fault_of(&reply, &redactor), reply.line),
                // That is no fault of this template's.
                Err(fault) if fault.kind == Kind::NoRuby => return Err(fault.into()),
                Err(fault) => (fault, 0),
            };
            let fault = template.source.locate_at_line(fault, line);
            if fault.kind == Kind::OutOfTime {
                self.learnt().endless.push((template.clone(), fault.clone()));
            }
            faults.push(fault);
        }
        Err(faults)
    }
}
