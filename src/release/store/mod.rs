//! Where bytes are kept between builds: the cache on this machine, and the blobstore that a team shares.

mod archive;
mod blobstore;
mod cache;
mod cloud;
mod gcs;
mod known;
mod local;
mod options;
mod s3;
mod transfer;
mod web;

pub(super) use archive::Archive;
pub(super) use blobstore::Blobstore;
pub(super) use cache::Cache;
pub(super) use known::KnownDigests;
pub(super) use transfer::{download, in_parallel};
pub(super) use web::fetch_url;
