//! The `release`, `package` and `blob` commands. `publish` holds the steps that three of them share.

pub mod blob;
mod build;
mod diff;
mod eject;
mod export;
mod finalize;
mod inspect;
mod list;
mod publish;
pub mod scaffold;
mod vendor;
mod verify;

pub use build::{BuildOptions, Built, build, build_recorded};
pub use diff::{ArtifactDifference, Comparison, FileDifference, OldAndNew, PropertyDifference, Uncompared, diff};
pub use eject::{EjectOptions, EjectedChange, FileAction, eject};
pub use export::export;
pub use finalize::finalize;
pub use inspect::inspect;
pub use list::list;
pub use publish::Naming;
pub use vendor::vendor;
pub use verify::verify;
