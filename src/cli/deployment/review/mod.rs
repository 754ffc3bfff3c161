//! The result of `deployment diff`, for people: an `outline` of it, written as `text` or as `markdown`.

mod folding;
mod markdown;
mod outline;
mod text;

use super::difference;
use crate::cli::Output;
use crate::deployment::diff::{Difference, Redaction};
use crate::fault::Result;
use outline::Outline;

#[derive(clap::Args)]
pub(super) struct ReviewArgs {
    /// Which supplied values to hide in changed lines
    #[arg(long, value_name = "LEVEL", default_value = "all")]
    redact: Level,
    /// The same as --redact none
    #[arg(long, conflicts_with = "redact")]
    no_redact: bool,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Print every changed line of a file, however many there are
    #[arg(long)]
    all_lines: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Level {
    /// Every value from a manifest, an ops file or a variable
    All,
    /// The values of variables, and of properties that a spec marks secret
    Secrets,
    /// Nothing
    None,
}

impl ReviewArgs {
    pub fn redaction(&self) -> Redaction {
        match self.redact {
            _ if self.no_redact => Redaction::Nothing,
            Level::All => Redaction::All,
            Level::Secrets => Redaction::Secrets,
            Level::None => Redaction::Nothing,
        }
    }

    pub fn print(&self, difference: &Difference, output: &Output) -> Result<()> {
        let for_people = || {
            let outline = Outline::new(difference, self.all_lines || self.redaction() == Redaction::Nothing);
            if self.markdown { markdown::write(&outline) } else { text::write(&outline) }
        };
        output.result(|| difference::as_json(difference), for_people)
    }
}
