//! Compares two states of a deployment: what happens to each instance, and why.
//!
//! `states` plans both, and `instances` judges each instance by the reasons that `machine`, `jobs` and its rendered
//! files give. An instance is unchanged only if all that could change it was seen: `listed` and `offers` find what
//! was not. `causes`, `lines` and `mask` then explain one instance of each change.

mod assumptions;
mod causes;
mod change;
mod create_env;
mod instances;
mod jobs;
mod lines;
mod listed;
mod machine;
mod mask;
mod offers;
mod pair;
mod states;

pub use change::{Action, Aspect, Change, Difference, Reason};
pub use states::{DiffOptions, compare};
