//! The `state` and `instance_states` of an instance group.

use std::collections::HashMap;

use super::fields::{Fields, refused};
use crate::yaml::{Mapping, Node};

/// What a manifest asks to be done with an instance, whatever else changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstanceState {
    Started,
    Stopped,
    /// Stopped, and with no VM.
    Detached,
    Restart,
    Recreate,
}

#[derive(Default)]
pub struct InstanceStates {
    of_group: Option<InstanceState>,
    /// By index or id.
    of_instances: HashMap<String, InstanceState>,
}

impl InstanceStates {
    pub(super) fn read(fields: &mut Fields) -> Self {
        let listed = fields.map("instance_states").and_then(Node::as_map);
        let mut state = |node: &Node| match node.text() {
            Some("started") => Some(InstanceState::Started),
            Some("stopped") => Some(InstanceState::Stopped),
            Some("detached") => Some(InstanceState::Detached),
            Some("restart") => Some(InstanceState::Restart),
            Some("recreate") => Some(InstanceState::Recreate),
            _ => {
                fields
                    .faults
                    .push(refused("this state is not started, stopped, detached, restart or recreate", &node.at));
                None
            }
        };
        let of_group = fields.node.get("state").and_then(&mut state);
        let mut of_instances = HashMap::new();
        for (key, value) in listed.into_iter().flat_map(Mapping::iter) {
            // The director looks an index up as a string, so one that is not in quotes picks nothing.
            of_instances.extend(key.as_str().map(str::to_owned).zip(state(value)));
        }
        Self { of_group, of_instances }
    }

    /// None leaves the instance in the state that it has.
    pub fn of(&self, id: &str, index: usize) -> Option<InstanceState> {
        self.of_instances.get(id).copied().or(self.of_index(index)).or(self.of_group)
    }

    pub fn of_index(&self, index: usize) -> Option<InstanceState> {
        self.of_instances.get(&index.to_string()).copied()
    }

    /// Whether any is for an instance's id, which only a director knows.
    pub fn names_ids(&self) -> bool {
        self.of_instances.keys().any(|key| key.parse::<usize>().is_err())
    }
}
