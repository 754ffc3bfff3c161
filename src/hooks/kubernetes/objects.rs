//! The few fields of Nodes and Pods that the steps read. Leaving out the rest keeps the binary and its memory small.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::steps::kubernetes::Taint;

#[derive(Clone, Deserialize)]
pub struct Object<Spec: Default, State: Default> {
    pub metadata: Metadata,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: State,
}

pub type Node = Object<NodeSpec, NodeStatus>;
pub type Pod = Object<PodSpec, PodStatus>;

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub owner_references: Vec<Owner>,
    pub finalizers: Vec<String>,
    pub managed_fields: Vec<FieldManager>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
}

/// A client that has written to the object, and whether it was the one to set `spec.unschedulable`.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct FieldManager {
    pub manager: String,
    #[serde(rename = "fieldsV1")]
    fields: ManagedFields,
}

#[derive(Clone, Default, Deserialize)]
struct ManagedFields {
    #[serde(rename = "f:spec", default)]
    spec: ManagedSpec,
}

#[derive(Clone, Default, Deserialize)]
struct ManagedSpec {
    #[serde(rename = "f:unschedulable")]
    unschedulable: Option<IgnoredAny>,
}

impl FieldManager {
    pub fn set_unschedulable(&self) -> bool {
        self.fields.spec.unschedulable.is_some()
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NodeStatus {
    pub conditions: Vec<Condition>,
    pub volumes_in_use: Vec<String>,
    pub volumes_attached: Vec<AttachedVolume>,
}

#[derive(Clone, Deserialize)]
pub struct AttachedVolume {
    pub name: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    last_heartbeat_time: Option<String>,
}

impl Condition {
    /// In seconds since 1970, by the kubelet's clock.
    pub fn heartbeat(&self) -> Option<i64> {
        let time = humantime::parse_rfc3339(self.last_heartbeat_time.as_ref()?).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs().cast_signed())
    }
}

impl Node {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn path(&self) -> String {
        format!("/api/v1/nodes/{}", self.name())
    }

    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    pub fn has_condition(&self, kind: &str, status: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition.status == status)
    }

    /// Makes the server refuse `patch` if the Node has changed since it was read.
    pub fn if_unchanged(&self, mut patch: Value) -> Value {
        patch["metadata"]["resourceVersion"] = self.metadata.resource_version.as_str().into();
        patch
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PodSpec {
    pub volumes: Vec<Volume>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    pub empty_dir: Option<IgnoredAny>,
    persistent_volume_claim: Option<IgnoredAny>,
    ephemeral: Option<IgnoredAny>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    phase: String,
}

impl Pod {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.metadata.namespace, self.metadata.name)
    }

    pub fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods/{}", self.metadata.namespace, self.metadata.name)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// How many of its volumes may be disks attached to the node.
    pub fn claims(&self) -> usize {
        let volumes = self.spec.volumes.iter();
        volumes.filter(|volume| volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some()).count()
    }
}

/// The server's account of why it refused a request.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub code: u16,
    pub message: String,
    details: StatusDetails,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusDetails {
    causes: Vec<StatusCause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StatusCause {
    reason: String,
    message: String,
}

impl Status {
    /// The body may be a load balancer's page, and no object.
    pub fn of(code: u16, body: String) -> Status {
        let status = serde_json::from_str(&body).unwrap_or(Status { message: body, ..Status::default() });
        Status { code, ..status }
    }

    /// The message of its cause of that kind.
    pub fn cause(&self, reason: &str) -> Option<&str> {
        Some(&self.details.causes.iter().find(|cause| cause.reason == reason)?.message)
    }
}
