//! Packages: their specs, the files that their patterns name, their downloads and their `pre_packaging`.

mod download;
mod glob;
mod linked;
mod listing;
mod matcher;
mod pre_packaging;
mod script;
mod script_output;
mod selection;
mod spec;
mod walk;

pub use download::{Download, Mirror};
pub use glob::Glob;
pub(super) use listing::{BlobList, list, read_named_file};
pub(super) use pre_packaging::pre_package;
pub use script::{is_powershell, saved_on_windows};
pub(super) use spec::LOCK_FILE;
pub use spec::{PackageSpec, Pattern};

const PACKAGING: &str = "packaging";
pub(super) const PRE_PACKAGING: &str = "pre_packaging";

/// What becomes of packages' `downloads`.
#[derive(Clone, Debug, Default)]
pub struct Downloads {
    /// Fetch them now and put them in the release.
    pub embed: bool,
    pub mirrors: Vec<Mirror>,
}
