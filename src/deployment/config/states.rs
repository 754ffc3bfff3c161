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

pub struct InstanceStates {
    of_group: Option<InstanceState>,
    by_index: HashMap<usize, InstanceState>,
    /// Whether any is for an instance's id, which only a director knows.
    pub names_ids: bool,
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
        let mut states = Self { of_group, by_index: HashMap::new(), names_ids: false };
        for (key, value) in listed.into_iter().flat_map(Mapping::iter) {
            // The director looks an index up as a string, so one that is not in quotes picks nothing.
            match (key.as_str().map(str::parse), state(value)) {
                (Some(Ok(index)), Some(state)) => drop(states.by_index.insert(index, state)),
                (Some(Err(_)), _) => states.names_ids = true,
                _ => {}
            }
        }
        states
    }

    /// None leaves the instance in the state that it has.
    pub fn of(&self, index: usize) -> Option<InstanceState> {
        self.by_index.get(&index).copied().or(self.of_group)
    }
}
