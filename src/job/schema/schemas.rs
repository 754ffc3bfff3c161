//! A job's schemas, and the check of its properties against them.

use std::sync::OnceLock;

use serde_json::Value as Json;

use super::generate;
use super::keywords::DRAFT;
use super::report::Checked;
use super::validator::Validator;
use crate::fault::{Fault, Faults, Rule};
use crate::job::properties::{Origin, Properties};
use crate::job::spec::Spec;
use crate::template::Source;
use crate::yaml::{Node, Value};

#[derive(Debug, Default)]
pub(in crate::job) struct Schemas {
    /// From `schema` keys, each with its property's place in the spec's order.
    typed: Vec<(usize, Schema)>,
    required: Vec<String>,
    names: Vec<String>,
    hand_written: Option<(Source, Result<Schema, Fault>)>,
}

/// Most runs give values to few of a job's properties, so each schema is compiled when it is first needed.
#[derive(Debug)]
struct Schema {
    document: Json,
    validator: OnceLock<Result<Validator, String>>,
}

impl Schema {
    fn new(document: Json) -> Self {
        Self { document, validator: OnceLock::new() }
    }

    fn validator(&self) -> Result<&Validator, &String> {
        self.validator.get_or_init(|| Validator::new(&self.document)).as_ref()
    }
}

impl Schemas {
    pub fn new(spec: &Spec, hand_written: Option<&Source>, faults: &mut Faults) -> Self {
        let typed = spec.properties.values().enumerate().filter_map(|(index, property)| {
            let expanded = generate::expand(property.schema.as_ref()?)
                .map_err(|found| found.map(|fault| spec.source.quote(fault)));
            Some((index, Schema::new(faults.keep(expanded)?)))
        });
        Self {
            typed: typed.collect(),
            required: spec.properties.values().filter(|property| property.required).map(|p| p.name.clone()).collect(),
            names: spec.properties.keys().cloned().collect(),
            hand_written: hand_written.map(|source| (source.clone(), parse(source))),
        }
    }

    /// Why a director cannot use the hand-written schema.
    pub fn refusal(&self) -> Option<Fault> {
        self.hand_written.as_ref()?.1.as_ref().err().cloned()
    }

    fn usable_hand_written(&self) -> Option<(&Source, &Schema)> {
        self.hand_written.as_ref().and_then(|(source, parsed)| Some((source, parsed.as_ref().ok()?)))
    }

    /// The file for a compiled bundle.
    pub fn for_director(&self) -> Option<String> {
        let typed = self.typed.iter().map(|(index, schema)| (&*self.names[*index], &schema.document));
        let hand_written = self.usable_hand_written().map(|(_, schema)| &schema.document);
        generate::whole(typed, &self.required, hand_written).map(|schema| format!("{schema:#}\n"))
    }

    /// What a director would refuse of these properties. Building has checked the defaults that `schema` covers.
    pub fn check(&self, spec: &Spec, properties: &Properties, supplied: &Node) -> Faults {
        let mut faults = self.check_typed(spec, properties, supplied, |origin| matches!(origin, Origin::Supplied(_)));
        faults.extend(self.check_hand_written(spec, properties, supplied));
        faults
    }

    pub fn check_defaults(&self, spec: &Spec, defaults: &Properties) -> Faults {
        let mut faults = self.check_typed(spec, defaults, &Node::default(), |_| true);
        let is_about_a_default = |fault: &Fault| fault.rule != Some(Rule::Schema);
        faults.extend(self.check_hand_written(spec, defaults, &Node::default()).into_iter().filter(is_about_a_default));
        faults
    }

    fn check_typed(
        &self,
        spec: &Spec,
        properties: &Properties,
        supplied: &Node,
        wanted: fn(&Origin) -> bool,
    ) -> Faults {
        let mut faults = Faults::new();
        for (index, schema) in self.typed.iter().filter(|(index, _)| wanted(&properties.origins[*index])) {
            let property = &spec.properties[*index];
            match (schema.validator(), properties.values.lookup(&property.name)) {
                (Ok(validator), Some(value)) => {
                    let base: Vec<_> = property.name.split('.').collect();
                    let checked = Checked { base: &base, value, spec, properties, supplied };
                    faults.extend(validator.check(value).map(|found| checked.fault(found)));
                }
                (Ok(_), None) => {}
                (Err(cause), _) => {
                    let fault = Fault::new(format!("the schema of property '{}' is not valid: {cause}", property.name));
                    faults.push(spec.fault(fault, property.schema.as_ref().map_or(&property.at, |schema| &schema.at)));
                }
            }
        }
        faults
    }

    fn check_hand_written(&self, spec: &Spec, properties: &Properties, supplied: &Node) -> Faults {
        let Some((source, schema)) = self.usable_hand_written() else { return Faults::new() };
        let values: &Value = &properties.values;
        match schema.validator() {
            Ok(validator) => {
                let checked = Checked { base: &[], value: values, spec, properties, supplied };
                validator.check(values).map(|found| checked.fault(found)).collect()
            }
            Err(cause) => Fault::new(format!("the schema is not valid: {cause}")).at(&source.file).into(),
        }
    }
}

fn parse(source: &Source) -> Result<Schema, Fault> {
    let document: Json = serde_json::from_slice(&source.content).map_err(|error| {
        let fault = Fault::new(format!("invalid JSON: {error}"));
        let fault = if source.content.starts_with("\u{feff}".as_bytes()) {
            fault.help("save it without a byte order mark")
        } else {
            fault
        };
        source.locate(fault, &source.file.moved(error.line(), error.column()))
    })?;
    if document["$schema"].as_str().map(|draft| draft.trim_end_matches('#')) != Some(DRAFT) {
        let fault = Fault::new("a director accepts only a schema that declares draft 2020-12").at(&source.file);
        return Err(fault.help(format!(r#"add "$schema": "{DRAFT}""#)));
    }
    Ok(Schema::new(document))
}
