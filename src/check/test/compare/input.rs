//! What both versions are rendered with, as parts that can be set and removed one at a time.

use std::collections::BTreeMap;

use crate::check::test::suite::{Test, TestInputs};
use crate::fault::Position;
use crate::job;
use crate::template::handlebars::json;
use crate::yaml::{Mapping, Node, route};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part {
    Property(String),
    Link(String),
    Instance,
}

impl Part {
    pub fn name(&self) -> String {
        match self {
            Self::Property(name) => format!("property '{name}'"),
            Self::Link(name) => format!("link '{name}'"),
            Self::Instance => "the instance".to_owned(),
        }
    }

    pub fn value_in<'a>(&self, inputs: &'a TestInputs) -> Option<&'a Node> {
        let found = match self {
            Self::Property(name) => job::find_supplied(&inputs.props, name).ok().flatten(),
            Self::Link(name) => inputs.links.get(name),
            Self::Instance => Some(&inputs.instance),
        };
        found.filter(|node| !node.is_null())
    }
}

#[derive(Clone, Default)]
pub(super) struct Input(pub BTreeMap<Part, Node>);

impl Input {
    pub fn of_test<'a>(test: &Test, parts: impl Iterator<Item = &'a Part>) -> Self {
        Self(parts.filter_map(|part| Some((part.clone(), part.value_in(&test.inputs)?.clone()))).collect())
    }

    /// A copy in which `part` has this value, or none.
    pub fn with(&self, part: &Part, value: Option<&Node>) -> Self {
        let mut changed = self.clone();
        match value {
            Some(value) => changed.0.insert(part.clone(), value.clone()),
            None => changed.0.remove(part),
        };
        changed
    }

    pub fn to_test_inputs(&self) -> TestInputs {
        let at = Position::default();
        let under = |value, key: &str| Node::map(Mapping::from_iter([(Node::string(key, &at), value)]), &at);
        let mut inputs = TestInputs::default();
        for (part, value) in &self.0 {
            match part {
                Part::Property(name) => inputs.props.deep_merge(name.rsplit('.').fold(value.clone(), under)),
                Part::Link(name) => inputs.links.deep_merge(under(value.clone(), name)),
                Part::Instance => inputs.instance = value.clone(),
            }
        }
        inputs
    }

    /// As the keys of a test, a line each.
    pub fn written(&self) -> String {
        let TestInputs { props, links, instance, .. } = self.to_test_inputs();
        let given = [("props", props), ("links", links), ("instance", instance)]
            .into_iter()
            .filter(|(_, node)| !node.is_null());
        given.map(|(key, node)| format!("{key}: {}", json(&route::as_written(&node)))).collect::<Vec<_>>().join("\n")
    }
}
