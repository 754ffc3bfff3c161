//! A package as its author writes it: the spec, its patterns and downloads, and the scripts.

mod download;
mod glob;
mod matcher;
mod script;
mod spec;

pub use download::{Download, DownloadOptions, Mirror, packaging_that_fetches, web_address};
pub use glob::Glob;
pub use matcher::{Matcher, matches_among};
pub use script::{is_powershell, saved_on_windows};
pub use spec::{FilePattern, LOCK_FILE, PACKAGING, PRE_PACKAGING, PackageSpec};
