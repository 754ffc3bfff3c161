//! ERB is Ruby, so small workers on the user's own Ruby render it. A few processes serve a whole command.

mod marshal;
mod mention;
mod pieces;
mod pool;
mod process;
mod reply;
mod ruby;
mod scan;
mod script;
mod sharing;
mod template;
mod tracer;
mod worker;

pub use mention::{Mention, MentionKind};
pub use ruby::{JobSpec, Ruby};
pub use sharing::share_state;
pub use template::Template;
