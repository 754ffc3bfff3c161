//! A whole deployment with no director: its manifest, the instances and links that follow from it, and their files.

pub mod config;
pub mod dns;
pub mod interpolate;
pub mod plan;
