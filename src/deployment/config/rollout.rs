//! The part of an `update` block that says how fast a group's instances are updated.

use serde::{Deserialize, Serialize};

use crate::yaml::Node;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rollout {
    canaries: Count,
    max_in_flight: Count,
    pub canary_watch: WatchTime,
    pub update_watch: WatchTime,
    /// Whether the groups before and after this one wait for it.
    pub is_serial: bool,
    /// Whether a first deploy starts all AZs at once.
    pub starts_azs_together: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Count {
    Instances(usize),
    Percent(usize),
}

/// In milliseconds: when a director first looks at an instance, and when it gives up.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WatchTime {
    pub least: u64,
    pub most: u64,
}

impl Default for Rollout {
    fn default() -> Self {
        let (one, watch) = (Count::Instances(1), WatchTime { least: 1000, most: 10_000 });
        Self {
            canaries: one,
            max_in_flight: one,
            canary_watch: watch,
            update_watch: watch,
            is_serial: true,
            starts_azs_together: false,
        }
    }
}

impl Rollout {
    /// With the keys of `block` laid over it. `Update::read` reports those that make no sense.
    pub(super) fn overlaid(self, block: &Node) -> Self {
        let text = |key| block.get(key).and_then(Node::text);
        Self {
            canaries: text("canaries").and_then(Count::parse).unwrap_or(self.canaries),
            max_in_flight: text("max_in_flight").and_then(Count::parse).unwrap_or(self.max_in_flight),
            canary_watch: text("canary_watch_time").and_then(WatchTime::parse).unwrap_or(self.canary_watch),
            update_watch: text("update_watch_time").and_then(WatchTime::parse).unwrap_or(self.update_watch),
            is_serial: block.get("serial").and_then(Node::as_bool).unwrap_or(self.is_serial),
            starts_azs_together: text("initial_deploy_az_update_strategy")
                .map_or(self.starts_azs_together, |strategy| strategy == "parallel"),
        }
    }

    /// How many of `updated` instances go first.
    pub fn canaries(&self, updated: usize) -> usize {
        self.canaries.of(updated)
    }

    pub fn max_in_flight(&self, updated: usize) -> usize {
        self.max_in_flight.of(updated).max(1)
    }
}

impl Count {
    fn parse(text: &str) -> Option<Self> {
        match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Self::Percent),
            None => text.parse().ok().map(Self::Instances),
        }
    }

    fn of(self, all: usize) -> usize {
        match self {
            Self::Instances(count) => count.min(all),
            Self::Percent(percent) => percent.min(100) * all / 100,
        }
    }
}

impl WatchTime {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (least, most) = text.split_once('-').unwrap_or((text, text));
        Some(Self { least: least.trim().parse().ok()?, most: most.trim().parse().ok()? })
    }
}
