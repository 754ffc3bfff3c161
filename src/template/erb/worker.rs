//! A running Ruby worker, and what it has been sent.

use std::collections::HashMap;
use std::sync::Arc;

use super::marshal::Marshal;
use super::process::{Mode, Process};
use super::template::Template;
use crate::fault::Fault;
use crate::template::{Context, Link};
use crate::yaml::Value;

/// Holding the `Arc`s keeps their addresses, which are the ids, unique.
pub(super) struct Worker {
    pub process: Process,
    templates: HashMap<usize, Arc<Template>>,
    links: HashMap<usize, Arc<Link>>,
}

fn id<T>(shared: &Arc<T>) -> usize {
    Arc::as_ptr(shared).addr()
}

impl Worker {
    pub fn start(mode: Mode) -> Result<Self, Fault> {
        Ok(Self { process: Process::start(mode)?, templates: HashMap::new(), links: HashMap::new() })
    }

    pub fn has_compiled(&self, template: &Arc<Template>) -> bool {
        self.templates.contains_key(&id(template))
    }

    /// A link or a template is sent whole the first time, and by its id after that.
    pub fn request(
        &mut self,
        templates: &[&Arc<Template>],
        context: Context,
        inputs: &[Vec<u8>; 3],
    ) -> Result<(), Fault> {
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
                request.array(5).number(id(template)).text(&template.source.file.file);
                template.add_code_to(&mut request);
                request.text(template.words()).value(&template.traces().only_reads.into());
            }
        }
        self.process.send(request)
    }
}
