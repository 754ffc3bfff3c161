//! A whole deployment with no director: its manifest, the instances and links that follow from it, and their files.
//!
//! [`Documents`] are interpolated and read into a [`Configuration`]. With [`Releases`] that becomes a [`Deployment`],
//! whose instances are planned and whose jobs have their properties and links, ready to render or to compare.

mod assemble;
mod blueprint;
mod certificates;
mod config;
pub mod diff;
mod dns;
mod documents;
mod hosts;
mod instance_check;
mod links;
pub mod live;
mod output_folder;
mod packages;
mod plan;
mod properties;
mod releases;
mod render;
mod selection;
mod tally;
mod unit;

pub use assemble::{Deployment, DeploymentScope};
pub use blueprint::{Blueprint, RenderedJob};
pub use config::{InstanceState, Rollout, WatchTime, as_check_counts};
pub use documents::{DeploymentState, Documents};
pub use hosts::Hosts;
pub use output_folder::OutputFolder;
pub use plan::Running;
pub use releases::Releases;
pub use selection::Selection;
pub use unit::Unit;
