//! Compares two states of a deployment: what happens to each instance, and why.
//!
//! `states` plans both, and `instances` judges each instance by the reasons that `machine`, `jobs` and its rendered
//! files give. An instance is unchanged only if all that could change it was seen: `listed` and `offers` find what
//! was not. `doubt` does the same for variables with no value.
//!
//! `causes` and `excerpt` then explain one instance of each change. `lines` or `keys` finds what differs in a file,
//! `mask` hides what `secrets` says may be one, unless `provenance` proves that it is none, and `layout` fits the rest
//! on a page.

mod assumptions;
mod causes;
mod change;
mod create_env;
mod doubt;
mod excerpt;
mod instances;
mod jobs;
mod keys;
mod layout;
mod lines;
mod listed;
mod machine;
mod mask;
mod offers;
mod pair;
mod provenance;
mod secrets;
mod states;
mod supplied;

pub use change::{Action, Aspect, Change, Difference, Reason, Timing};
pub use secrets::Redaction;
pub use states::{DiffOptions, compare};
