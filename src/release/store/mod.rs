//! Where bytes are kept between builds: the cache on this machine, and the blobstore that a team shares.

mod archive;
mod blobstore;
mod bucket;
mod cache;
mod credentials;
mod gcs;
mod http;
mod known;
mod local;
mod options;
mod pre_packaged;
mod provider;
mod s3;
mod transfer;

pub(super) use archive::Archive;
pub(super) use blobstore::Blobstore;
pub(super) use cache::Cache;
pub(super) use http::fetch_url;
pub(super) use known::KnownDigests;
pub(super) use pre_packaged::PrePackaged;
pub(super) use transfer::{Attempt, Direction, Failure, Transfer, in_parallel};
