//! Ops files: lists of `replace`, `remove` and `test` operations on a document.

use std::path::Path;

use super::pointer::{Miss, Pointer};
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::{self, Node};

#[derive(Clone)]
pub struct OpsFile(Vec<Operation>);

#[derive(Clone)]
struct Operation {
    action: Action,
    path: Pointer,
    at: Position,
    /// What the author wants said if the operation fails.
    advice: Option<String>,
}

#[derive(Clone)]
enum Action {
    Replace(Node),
    Remove,
    TestValue(Node),
    TestAbsent,
}

impl OpsFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_document(&yaml::read(path)?)
    }

    pub fn from_document(document: &Node) -> Result<Self> {
        let operations = if document.is_null() { &[] } else { document.want_list("an ops file")? };
        Faults::gather(operations.iter().map(Operation::read)).map(Self)
    }

    /// Applies each operation in turn, going on past those that fail.
    pub fn apply(&self, document: &mut Node, faults: &mut Faults) {
        for operation in &self.0 {
            if let Err(Miss { mut fault, .. }) = operation.apply(document) {
                let verb = match operation.action {
                    Action::Replace(_) => "cannot replace",
                    Action::Remove => "cannot remove",
                    Action::TestValue(_) | Action::TestAbsent => "failed test of",
                };
                fault.message = format!("{verb} '{}': {}", operation.path.text(), fault.message);
                fault.notes.extend(operation.advice.clone());
                faults.push(fault.at(&operation.at));
            }
        }
    }
}

impl Operation {
    fn read(node: &Node) -> Result<Self> {
        let kind = node.text_at("type", "an operation")?;
        let text = node.text_at("path", "an operation")?;
        let at = node.get("path").unwrap_or(node).at.clone();
        let path = Pointer::parse(text).map_err(|faults| faults.map(|fault| fault.at(&at)))?;
        let refusal = |what: &str| Fault::new(format!("the '{kind}' of '{text}' {what}")).at(&node.at);
        let absent = node.get("absent").map(|absent| absent.want_bool("'absent'")).transpose()?;
        let action = match (kind, node.get("value").cloned(), absent) {
            ("replace", Some(value), _) => Action::Replace(value),
            ("replace", None, _) => {
                return Err(refusal("has no value")
                    .help("null counts as no value: use 'remove' to unset a key")
                    .into());
            }
            ("remove", None, _) => Action::Remove,
            ("remove", Some(_), _) => return Err(refusal("must not have a value").into()),
            ("test", _, Some(true)) => Action::TestAbsent,
            ("test", None, None) => return Err(refusal("needs 'value' or 'absent'").into()),
            ("test", value, _) => Action::TestValue(value.unwrap_or_default()),
            _ => {
                let fault = Fault::new(format!("unknown operation type '{kind}'")).at(&node.at);
                return Err(fault.help("the types are replace, remove and test").into());
            }
        };
        Ok(Self { action, path, at, advice: node.get("error").and_then(Node::text).map(str::to_owned) })
    }

    fn apply(&self, document: &mut Node) -> std::result::Result<(), Miss> {
        match &self.action {
            Action::Replace(value) => self.path.replace(document, value.clone()),
            Action::Remove => self.path.remove(document),
            Action::TestValue(value) if self.path.look_up(document)? == *value => Ok(()),
            Action::TestValue(_) => Err(Fault::new("the document has another value there").into()),
            Action::TestAbsent => match self.path.look_up(document) {
                Ok(_) => Err(Fault::new("it should be absent, and is there").into()),
                Err(miss) if miss.only_absent => Ok(()),
                Err(miss) => Err(miss),
            },
        }
    }
}
