//! ERB is Ruby, so a small worker on the user's own Ruby renders it. One process serves a whole command.

mod marshal;
mod mention;
mod process;
mod reply;
mod ruby;
mod scan;
mod template;

pub use mention::{Mention, MentionKind};
pub use ruby::{JobSpec, Ruby};
pub use template::Template;
