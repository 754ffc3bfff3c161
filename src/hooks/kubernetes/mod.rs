//! The steps that take a Kubernetes node out of service and put it back.

mod api;
mod classify;
mod cordon;
mod drain;
mod evacuation;
mod evict;
mod kubeconfig;
mod labels;
mod objects;
mod ready;
mod volumes;
