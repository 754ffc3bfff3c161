//! Decides what a drain does with each pod, by the rules of `kubectl drain`.

use std::collections::HashMap;

use super::api::{Api, Error};
use super::objects::Pod;
use crate::error::Result;
use crate::steps::kubernetes::KubernetesDrain;

const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

pub enum Verdict {
    Evict,
    Skip,
    Refuse(String),
}

pub struct Classifier<'a> {
    api: &'a Api,
    settings: &'a KubernetesDrain,
    /// Whether each DaemonSet exists, by its path.
    daemon_sets: HashMap<String, bool>,
}

impl<'a> Classifier<'a> {
    pub fn new(api: &'a Api, settings: &'a KubernetesDrain) -> Classifier<'a> {
        Classifier { api, settings, daemon_sets: HashMap::new() }
    }

    pub async fn classify(&mut self, pod: &Pod) -> Result<Verdict> {
        let refuse = |reason: &str| Ok(Verdict::Refuse(reason.to_owned()));
        let daemon_set = pod.controller().filter(|owner| owner.kind == "DaemonSet" && owner.api_version == "apps/v1");
        if let Some(owner) = daemon_set.filter(|_| !pod.is_finished()) {
            match self.daemon_set_exists(&pod.metadata.namespace, &owner.name).await {
                Ok(true) if self.settings.ignore_daemonsets => return Ok(Verdict::Skip),
                Ok(true) => return refuse("belongs to a DaemonSet, and ignore-daemonsets is off"),
                Ok(false) if self.settings.force => {}
                Ok(false) => return refuse("belongs to a DaemonSet that no longer exists, and force is off"),
                Err(Error::Unreachable(reason)) => return Err(reason),
                Err(error) => return refuse(&format!("has a DaemonSet that cannot be read: {}", String::from(error))),
            }
        }
        if pod.metadata.annotations.contains_key(MIRROR_ANNOTATION) {
            Ok(Verdict::Skip)
        } else if pod.is_finished() {
            Ok(Verdict::Evict)
        } else if !self.settings.delete_emptydir_data && pod.spec.volumes.iter().any(|it| it.empty_dir.is_some()) {
            refuse("has an emptyDir volume, and delete-emptydir-data is off")
        } else if !self.settings.force && pod.controller().is_none() {
            refuse("has no controller to replace it, and force is off")
        } else {
            Ok(Verdict::Evict)
        }
    }

    async fn daemon_set_exists(&mut self, namespace: &str, name: &str) -> std::result::Result<bool, Error> {
        // A node may not read DaemonSets, and takes the pod's word for it.
        if self.settings.selector.is_none() {
            return Ok(true);
        }
        let path = format!("/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}");
        if let Some(&exists) = self.daemon_sets.get(&path) {
            return Ok(exists);
        }
        let exists = match self.api.get(&path).await {
            Ok(()) => true,
            Err(error) if error.has_code(404) => false,
            Err(error) => return Err(error),
        };
        self.daemon_sets.insert(path, exists);
        Ok(exists)
    }
}
