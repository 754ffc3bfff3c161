//! A job's native hooks: the `launchers` that the agent runs, and the check of the `steps` that those lead to.

mod launchers;
mod steps;

pub use launchers::{STEPS_FILE, hooks_package};
pub(super) use launchers::{check_spec, launchers, no_release_name, release_of_package};
