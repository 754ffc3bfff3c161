//! Reads `config/hooks.yml` with the very types that the hooks read it with on a VM.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::launchers::{STEPS_FILE, launched};
use crate::fault::{Fault, Faults, Position, Rule};
use crate::job::definition::Job;
use crate::job::spec::GUARD;
use crate::job::template::JobTemplate;
use crate::steps::hook::Hook;
use crate::steps::plan::{self, Plan, Step};
use crate::yaml::{self, Node};

/// Each faulty step costs one more reading of the file.
const MOST_FAULTY_STEPS: usize = 100;

impl Job {
    /// The faults of a `hooks.yml` that has no tags. They are the same on every VM, so they stop the build.
    pub(in crate::job) fn check_static_steps(&self) -> Faults {
        let Some(template) = self.steps_template().filter(|template| template.is_static()) else {
            return Faults::new();
        };
        let source = &template.source;
        self.step_faults(template, &source.content, &source.file).map(|fault| source.quote(fault))
    }

    /// The faults of the job's `hooks.yml` as rendered, at the lines of that file.
    pub fn check_rendered_steps(&self, content: &[u8]) -> Faults {
        let is_reported = self.faults.iter().any(|fault| fault.rule == Some(Rule::Hooks));
        match self.steps_template() {
            Some(template) if !is_reported => self.step_faults(template, content, &Position::file(STEPS_FILE)),
            _ => Faults::new(),
        }
    }

    /// A job that bosh could have built may use the file's name for something else.
    fn steps_template(&self) -> Option<&JobTemplate> {
        let template = self.templates.iter().rfind(|template| template.destination == STEPS_FILE);
        template.filter(|_| self.is_compiled() || self.was_compiled())
    }

    /// A job that is read from its compiled files has the launchers among its templates.
    fn launches(&self, hook: Hook) -> bool {
        let launcher = format!("templates/{GUARD}/bin/{}", hook.name());
        launched(&self.spec).any(|name| name == hook.name()) || self.files.contains_key(&launcher)
    }

    fn step_faults(&self, template: &JobTemplate, content: &[u8], file: &Position) -> Faults {
        let document = yaml::parse(content, file);
        let mut faults = document.as_ref().map(|document| self.unlisted_hooks(document)).unwrap_or_default();
        if Hook::ALL.into_iter().any(|hook| self.launches(hook)) {
            let public = String::from_utf8_lossy(&template.source.content);
            match (document, file.text(content)) {
                (Ok(document), Ok(text)) => {
                    faults.extend(refusals(&document, text).map(|error| fault_of(&error, file, &public)))
                }
                (Err(invalid), _) => faults.extend(invalid),
                (_, Err(fault)) => faults.push(fault),
            }
        }
        faults.map(|fault| fault.rule(Rule::Hooks))
    }

    fn unlisted_hooks(&self, document: &Node) -> Faults {
        let mut faults = Faults::new();
        for hook in Hook::ALL.into_iter().filter(|hook| !self.launches(*hook)) {
            let Some((key, steps)) = document.as_map().and_then(|entries| entries.entry(hook.name())) else { continue };
            if steps.as_list().is_some_and(|steps| !steps.is_empty()) {
                let fault =
                    Fault::new(format!("the spec does not list the hook '{}', so these steps never run", hook.name()));
                faults.push(fault.at(&key.at).help("add it under 'hooks' in the spec"));
            }
        }
        if let Some((key, _)) = document.as_map().and_then(|entries| entries.entry("postpone-if"))
            && !self.launches(Hook::PostDeploy)
        {
            let fault = Fault::new("the spec does not list the hook 'post-deploy', so postponed steps never run");
            faults.push(fault.at(&key.at).help("add it under 'hooks' in the spec"));
        }
        faults
    }
}

fn fault_of(error: &serde_yaml::Error, file: &Position, public: &str) -> Fault {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let at = error.location().map_or(file.clone(), |place| file.moved(place.line(), place.column()));
    Fault::new(plan::without_value(message, public)).at(&at).note("the hook fails on this, and so does the deploy")
}

/// The hooks stop at the first mistake. This goes on to find one in each step.
fn refusals(document: &Node, text: &str) -> impl Iterator<Item = serde_yaml::Error> {
    let Err(first) = Plan::<Vec<Step>>::parse(text) else { return Vec::new().into_iter() };
    let (first_message, mut errors) = (first.to_string(), vec![first]);
    for hook in Hook::ALL {
        let count = document.get(hook.name()).and_then(Node::as_list).map_or(0, <[Node]>::len);
        let mut passed = 0;
        while passed < count && errors.len() < MOST_FAULTY_STEPS {
            let Err(error) = StepsAfter { hook, passed: &mut passed }.deserialize(plan::reader(text)) else { break };
            if error.to_string() != first_message {
                errors.push(error);
            }
            passed += 1;
        }
    }
    errors.into_iter()
}

/// Reads the steps of one hook, after the first few. It counts on as each is read.
struct StepsAfter<'a> {
    hook: Hook,
    passed: &'a mut usize,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct OneStep {
    #[serde(with = "serde_yaml::with::singleton_map_recursive")]
    _step: Step,
}

impl<'de> DeserializeSeed<'de> for StepsAfter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for StepsAfter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of steps")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut hooks: A) -> Result<(), A::Error> {
        while let Some(name) = hooks.next_key::<String>()? {
            if name == self.hook.name() {
                hooks.next_value_seed(StepsAfter { hook: self.hook, passed: self.passed })?;
            } else {
                hooks.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut steps: A) -> Result<(), A::Error> {
        for _ in 0..*self.passed {
            steps.next_element::<IgnoredAny>()?;
        }
        while steps.next_element::<OneStep>()?.is_some() {
            *self.passed += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_editor_schema_is_that_of_the_types() {
        let mut schema = schemars::schema_for!(Plan<Vec<Step>>);
        schema.insert("title".to_owned(), "A job's config/hooks.yml".into());
        let (schema, path) =
            (format!("{:#}\n", schema.as_value()), concat!(env!("CARGO_MANIFEST_DIR"), "/schemas/hooks.json"));
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            std::fs::write(path, &schema).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == schema, "run this test with UPDATE_GOLDEN=1");
    }
}
