//! Finds the branches that a rendering takes, with Ruby's own measure of coverage.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::ruby::{JobSpec, Ruby};
use super::script::script;
use super::template::Template;
use crate::fault::{Fault, Result};
use crate::template::{Branch, Context};

impl Template {
    /// A template that runs this one, and writes its branches in place of its text.
    fn tracer(&self) -> Result<&Arc<Self>> {
        let make = || {
            let script = hex::encode(script(&self.code)?);
            let (id, tracer) = (hex::encode(Sha256::digest(&script)), include_str!("tracer.rb"));
            let code = format!("<% name = '(traced {id})'; script = '{script}'\n{tracer}%>");
            let tracer = Self::new(self.source.clone(), code.into_bytes().into());
            // The worker loads the libraries that these words name.
            tracer.words.get_or_init(|| self.words().to_owned());
            Some(Arc::new(tracer))
        };
        let cannot =
            || Fault::new("the branches of a template that starts with a magic comment cannot be followed").into();
        self.tracer.get_or_init(make).as_ref().ok_or_else(cannot)
    }
}

impl Ruby {
    /// Every branch of `template`, and whether it is taken when the `earlier` templates of its job have run.
    pub fn branches(
        &self,
        earlier: &[&Arc<Template>],
        template: &Template,
        context: Context,
        spec: JobSpec,
    ) -> Result<Vec<Branch>> {
        let templates = [earlier, &[template.tracer()?]].concat();
        let written = self.render(&templates, context, spec).pop().unwrap_or(Ok(Vec::new()))?;
        let branch = |line: &str| {
            let (number, taken) = line.split_once(' ')?;
            Some(Branch { at: template.source.file.moved(number.parse().ok()?, 0), is_taken: taken == "1" })
        };
        Ok(String::from_utf8_lossy(&written).lines().filter_map(branch).collect())
    }
}
