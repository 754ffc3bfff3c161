//! Brings a Node's labels and taints into line with the job's, and leaves everyone else's alone.
//!
//! A kubelet sets them only when it first registers. Annotations record which are the job's, so that one dropped from
//! the manifest can be removed.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::cordon;
use super::objects::Node;
use crate::steps::kubernetes::Taint;

const OUR_LABELS: &str = "boshpack/labels";
const OUR_TAINTS: &str = "boshpack/taints";

fn recorded<'a>(node: &'a Node, annotation: &str) -> Vec<&'a str> {
    node.metadata.annotations.get(annotation).map(|list| list.split_terminator(',').collect()).unwrap_or_default()
}

pub fn set_labels(node: &Node, wanted: &BTreeMap<String, String>) -> Option<Value> {
    let (ours, names) = (recorded(node, OUR_LABELS), Vec::from_iter(wanted.keys().map(String::as_str)));
    let mut changes: Map<_, _> = ours.iter().map(|&name| (name.to_owned(), Value::Null)).collect();
    changes.extend(wanted.iter().map(|(name, value)| (name.clone(), json!(value))));
    let in_line = ours == names && wanted.iter().all(|(name, value)| node.metadata.labels.get(name) == Some(value));
    (!in_line).then(|| json!({"metadata": {"labels": changes, "annotations": {OUR_LABELS: names.join(",")}}}))
}

pub fn set_taints(node: &Node, wanted: &[Taint]) -> Option<Value> {
    let identity = |taint: &Taint| format!("{}:{}", taint.key, taint.effect);
    let (ours, names) = (recorded(node, OUR_TAINTS), Vec::from_iter(wanted.iter().map(identity)));
    let is_foreign = |taint: &&Taint| !ours.contains(&identity(taint).as_str()) && !names.contains(&identity(taint));
    let taints: Vec<_> = node.spec.taints.iter().filter(is_foreign).chain(wanted).collect();
    let in_line = ours == names && wanted.iter().all(|taint| node.spec.taints.contains(taint));
    (!in_line).then(|| json!({"metadata": {"annotations": {OUR_TAINTS: names.join(",")}}, "spec": {"taints": taints}}))
}

/// Carries an operator's labels and cordon over from the Node that this instance had under another name.
pub fn inherit(node: &Node, earlier: &Node) -> Option<Value> {
    let ours = recorded(earlier, OUR_LABELS);
    // Kubernetes' own labels describe the old VM, apart from these two families, which only people set.
    let is_operators = |name: &str| {
        let families = ["node-role.kubernetes.io/", "node-restriction.kubernetes.io/"];
        !ours.contains(&name) && (!name.contains("kubernetes.io/") || families.iter().any(|it| name.contains(it)))
    };
    let labels = earlier.metadata.labels.iter();
    let labels: BTreeMap<_, _> =
        labels.filter(|(name, _)| is_operators(name) && !node.metadata.labels.contains_key(*name)).collect();
    let mut patch = json!({"metadata": {"labels": labels}});
    if cordon::is_operators(earlier) {
        patch["spec"] = json!({"unschedulable": true});
    }
    (!labels.is_empty() || cordon::is_operators(earlier)).then_some(patch)
}
