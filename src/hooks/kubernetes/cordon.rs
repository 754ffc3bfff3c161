//! Cordons a Node in a way that can be told from an operator's cordon, and so be undone without undoing theirs.

use serde_json::{Value, json};

use super::api::FIELD_MANAGER;
use super::objects::Node;

const MARK: &str = "boshpack/cordoned";

/// The mark alone would outlive a `kubectl uncordon`, and claim the operator's next cordon as ours.
fn is_ours(node: &Node) -> bool {
    let mut managers = node.metadata.managed_fields.iter();
    node.metadata.annotations.contains_key(MARK)
        && !managers.any(|entry| entry.set_unschedulable() && entry.manager != FIELD_MANAGER)
}

pub fn is_operators(node: &Node) -> bool {
    node.spec.unschedulable && !is_ours(node)
}

pub fn cordon(node: &Node) -> Option<Value> {
    (!node.spec.unschedulable)
        .then(|| json!({"metadata": {"annotations": {MARK: "true"}}, "spec": {"unschedulable": true}}))
}

pub fn uncordon(node: &Node) -> Option<Value> {
    let mut patch = json!({"metadata": {"annotations": {MARK: null}}});
    if is_ours(node) {
        patch["spec"] = json!({"unschedulable": null});
    }
    node.metadata.annotations.contains_key(MARK).then_some(patch)
}
