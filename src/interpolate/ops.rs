//! Ops files: lists of `replace`, `remove` and `test` operations on a document.

use std::path::PathBuf;
use std::sync::Arc;

use super::substituter::size;
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::{self, Draft, Miss, Node, Pointer};

/// How large a run of ops files may be, in values and steps.
const MAX_SIZE: usize = 1_000_000;

/// A step that may make a map or a list costs as much memory as this many values.
const OPTIONAL_STEP_SIZE: usize = 5;

/// The operations of any number of ops files, in order.
#[derive(Clone, Default)]
pub struct Operations {
    operations: Vec<Arc<Operation>>,
    size: usize,
}

struct Operation {
    kind: OperationKind,
    path: Pointer,
    at: Position,
    /// What the author wants said if the operation fails.
    advice: Option<String>,
}

enum OperationKind {
    Replace(Node),
    Remove,
    TestValue(Node),
    TestAbsent,
}

impl Operations {
    /// Reads each file. `faults` gets their errors and warnings.
    pub fn read(paths: &[PathBuf], faults: &mut Faults) -> Self {
        let mut operations = Self::default();
        for path in paths {
            let added = yaml::read_authored(path, faults).and_then(|document| operations.add(&document));
            faults.keep(added);
            if operations.size > MAX_SIZE {
                break;
            }
        }
        operations
    }

    /// Appends the operations of one ops file.
    pub fn add(&mut self, document: &Node) -> Result<()> {
        let nodes = if document.is_null() { &[] } else { document.want_list("an ops file")? };
        let mut faults = Faults::new();
        for node in nodes {
            let Some(operation) = faults.keep(Operation::read(node)) else { continue };
            self.size += operation.size();
            if self.size > MAX_SIZE {
                let message = format!("the ops files are over the limit of {MAX_SIZE} values and steps");
                faults.push(Fault::new(message).at(&operation.at));
                break;
            }
            self.operations.push(Arc::new(operation));
        }
        faults.or(())
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        self.operations.extend(later.operations);
        Self { size: self.size + later.size, ..self }
    }

    /// Applies each operation in turn, going on past those that fail.
    pub fn apply(&self, document: Node, faults: &mut Faults) -> Node {
        let mut draft = Draft::new(document);
        for operation in &self.operations {
            if let Err(Miss { mut fault, .. }) = operation.apply(&mut draft) {
                let verb = match operation.kind {
                    OperationKind::Replace(_) => "cannot replace",
                    OperationKind::Remove => "cannot remove",
                    OperationKind::TestValue(_) | OperationKind::TestAbsent => "failed test of",
                };
                fault.message = format!("{verb} '{}': {}", operation.path.text(), fault.message);
                fault.notes.extend(operation.advice.clone());
                faults.push(fault.at(&operation.at));
            }
        }
        draft.finish()
    }
}

impl Operation {
    fn read(node: &Node) -> Result<Self> {
        let type_name = node.text_at("type", "an operation")?;
        let text = node.text_at("path", "an operation")?;
        let at = node.get("path").unwrap_or(node).at.clone();
        let path = Pointer::parse(text).map_err(|faults| faults.map(|fault| fault.at(&at)))?;
        let refusal = |what: &str| Fault::new(format!("the '{type_name}' of '{text}' {what}")).at(&node.at);
        let absent = node.get("absent").map(|absent| absent.want_bool("'absent'")).transpose()?;
        let kind = match (type_name, node.get("value").cloned(), absent) {
            ("replace", Some(value), _) => OperationKind::Replace(value),
            ("replace", None, _) => {
                return Err(refusal("has no value")
                    .help("null counts as no value: use 'remove' to unset a key")
                    .into());
            }
            ("remove", None, _) => OperationKind::Remove,
            ("remove", Some(_), _) => return Err(refusal("must not have a value").into()),
            ("test", _, Some(true)) => OperationKind::TestAbsent,
            ("test", None, None) => return Err(refusal("needs 'value' or 'absent'").into()),
            ("test", value, _) => OperationKind::TestValue(value.unwrap_or_default()),
            _ => {
                let fault = Fault::new(format!("unknown operation type '{type_name}'")).at(&node.at);
                return Err(fault.help("the types are replace, remove and test").into());
            }
        };
        Ok(Self { kind, path, at, advice: node.get("error").and_then(Node::text).map(str::to_owned) })
    }

    fn size(&self) -> usize {
        let value = match &self.kind {
            OperationKind::Replace(value) | OperationKind::TestValue(value) => size(value),
            OperationKind::Remove | OperationKind::TestAbsent => 0,
        };
        let optional = self.path.optional_step_count();
        let text = self.path.text().len() + self.advice.as_ref().map_or(0, String::len);
        value + text / 64 + (self.path.step_count() - optional) + optional * OPTIONAL_STEP_SIZE
    }

    fn apply(&self, draft: &mut Draft) -> std::result::Result<(), Miss> {
        match &self.kind {
            OperationKind::Replace(value) => draft.replace(&self.path, value.clone()),
            OperationKind::Remove => draft.remove(&self.path),
            OperationKind::TestValue(value) if draft.find(&self.path)? == *value => Ok(()),
            OperationKind::TestValue(_) => Err(Fault::new("the document has another value there").into()),
            OperationKind::TestAbsent => match draft.find(&self.path) {
                Ok(_) => Err(Fault::new("it should be absent, and is there").into()),
                Err(miss) if miss.lacks_only_last_step() => Ok(()),
                Err(miss) => Err(miss),
            },
        }
    }
}
