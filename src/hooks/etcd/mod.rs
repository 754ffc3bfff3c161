//! The steps that keep an etcd cluster whole while BOSH adds, restarts and removes its members one at a time.

mod cluster;
mod drain;
mod join;
mod lost;
mod quota;
mod ready;
