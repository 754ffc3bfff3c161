//! The `update` block of a manifest or an instance group.

use super::fields::Fields;

const KEYS: &str = "canaries max_in_flight canary_watch_time update_watch_time serial vm_strategy \
    initial_deploy_az_update_strategy";

pub(super) fn check(parent: &mut Fields) {
    if let Some(update) = parent.node.get("update") {
        Fields::of(update, "'update'", KEYS, parent.faults);
    }
}
