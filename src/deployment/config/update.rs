//! The `update` block of a manifest or an instance group.

use super::fields::Fields;
use super::rollout::{Rollout, WatchTime};
use crate::fault::{Fault, Rule};
use crate::yaml::Node;

const KEYS: &str = "canaries max_in_flight canary_watch_time update_watch_time serial vm_strategy \
    initial_deploy_az_update_strategy";

const COUNTS: [&str; 2] = ["canaries", "max_in_flight"];
const WATCH_TIMES: [&str; 2] = ["canary_watch_time", "update_watch_time"];

/// The part of the block that bears on a plan.
#[derive(Clone, Copy, Default)]
pub struct Update {
    /// Whether a new VM is made before the old one goes, as under `create-swap-delete`.
    pub swaps_vms: bool,
    pub rollout: Rollout,
}

impl Update {
    /// A group's block lays its keys over `of_manifest`. The manifest's own, which has none, must be whole.
    pub(super) fn read(parent: &mut Fields, of_manifest: Option<Self>) -> Self {
        let inherited = of_manifest.unwrap_or_default();
        let Some(block) = parent.node.get("update") else { return inherited };
        let Some(mut fields) = Fields::of(block, "'update'", KEYS, parent.faults) else { return inherited };
        if of_manifest.is_none() {
            COUNTS.into_iter().chain(WATCH_TIMES).for_each(|key| fields.expect(&[key]));
        }
        for key in WATCH_TIMES {
            fields.expect_value(key, "a number of milliseconds or a rising range, such as 1000-30000", is_watch_time);
        }
        // A director accepts the manifest, and reads these only when it has an instance to update.
        for key in COUNTS {
            let is_text = |value: &Node| value.text().is_some() && value.as_bool().is_none();
            fields.expect_value(key, "a number or a percentage", is_text);
            if let Some(value) = block.get(key).filter(|value| is_text(value) && !is_count(value)) {
                let message = format!("'{key}' is not a whole number or a percentage, so updating an instance fails");
                fields.faults.push(Fault::warning(message).at(&value.at).rule(Rule::InvalidCount));
            }
        }
        fields.expect_flag("serial");
        for (key, choices) in [
            ("vm_strategy", ["delete-create", "create-swap-delete"]),
            ("initial_deploy_az_update_strategy", ["serial", "parallel"]),
        ] {
            fields.expect_value(key, &choices.join(" or "), |value| {
                value.text().is_some_and(|text| choices.contains(&text))
            });
        }
        let strategy = block.get("vm_strategy").and_then(Node::text);
        let swaps_vms = strategy.map_or(inherited.swaps_vms, |strategy| strategy == "create-swap-delete");
        Self { swaps_vms, rollout: inherited.rollout.overlaid(block) }
    }
}

fn is_count(value: &Node) -> bool {
    let text = value.text().unwrap_or_default();
    match text.strip_suffix('%') {
        Some(percentage) => percentage.parse::<u64>().is_ok(),
        None => value.as_int().is_some() || text.parse::<i64>().is_ok(),
    }
}

pub(super) fn is_watch_time(value: &Node) -> bool {
    match value.text().and_then(WatchTime::parse) {
        Some(time) => time.least <= time.most,
        None => value.as_int().is_some_and(|number| number >= 0),
    }
}
