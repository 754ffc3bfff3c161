//! The blobstore that a team shares, and every other transfer over a network.

mod bucket;
mod client;
mod credentials;
mod gcs;
mod http;
mod local;
mod options;
mod provider;
mod s3;
mod transfer;

pub use client::Blobstore;
pub use http::{BodyReader, fetch_url};
pub use transfer::{Attempt, Direction, Transfer, TransferFailure, in_parallel};
