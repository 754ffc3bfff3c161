//! Gets keys from their source: a command, the security token service, a container or a VM.

use std::fs;
use std::process::{Command, Stdio};

use reqwest::RequestBuilder;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::credentials::{KeySource, Role};
use super::endpoint;
use super::signature::{self, Keys};
use crate::fault::OrCannot;
use crate::release::model::sha256;
use crate::release::storage::blobstore::credentials::{Expiring, METADATA_TIMEOUT, variable};
use crate::release::storage::blobstore::http;
use crate::release::storage::blobstore::transfer::{Attempt, FailureKind, Transfer, TransferFailure};

pub fn fetch(transfer: &Transfer, source: &KeySource, region: &str) -> Attempt<Expiring<Keys>> {
    let (keys, step) = match source {
        KeySource::Given(keys) => return Ok(Expiring { value: keys.clone(), expires: None }),
        KeySource::Process(command) => (of_process(command), "the profile's credential_process gave no keys".into()),
        KeySource::AssumedRole(role, source) => {
            let own_keys = fetch(transfer, source, region)?.value;
            (assume(transfer, role, &own_keys, region), format!("cannot assume the role {}", role.arn))
        }
        KeySource::WebIdentity(role, token_file) => {
            (of_web_identity(transfer, role, token_file, region), format!("cannot assume the role {}", role.arn))
        }
        KeySource::Container(url) => (of_container(transfer, url), "the container gave no keys".into()),
        KeySource::Vm(url) => {
            (of_vm(transfer, url), "there are no AWS credentials in the environment, a profile or the VM".into())
        }
    };
    keys.map_err(|failure| match failure.kind {
        FailureKind::Passing => failure.within(&step),
        _ => TransferFailure::lasting(failure.within(&step).cause),
    })
}

/// Every source gives the same fields, in XML or in JSON.
fn from_fields(field: impl Fn(&str) -> Option<String>) -> Attempt<Expiring<Keys>> {
    let required =
        |name: &str| field(name).ok_or_else(|| TransferFailure::lasting(format!("the answer has no '{name}'")));
    let token = field("SessionToken").or_else(|| field("Token"));
    let keys = Keys { id: required("AccessKeyId")?, secret: required("SecretAccessKey")?, token };
    let expires = field("Expiration").and_then(|time| OffsetDateTime::parse(&time, &Rfc3339).ok());
    Ok(Expiring { value: keys, expires: expires.map(Into::into) })
}

fn from_json(text: &[u8]) -> Attempt<Expiring<Keys>> {
    let fields: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
    from_fields(|name| fields[name].as_str().map(str::to_owned))
}

fn of_process(command: &str) -> Attempt<Expiring<Keys>> {
    // It may have to ask the user something.
    let output = Command::new("sh").args(["-c", command]).stdin(Stdio::inherit()).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(TransferFailure::lasting(output.status));
    }
    from_json(&output.stdout)
}

fn role_request(action: &str, role: &Role, token: Option<&str>, region: &str) -> Attempt<RequestBuilder> {
    let session_name = role.session_name.as_deref().unwrap_or("boshpack");
    let mut fields =
        vec![("Action", action), ("Version", "2011-06-15"), ("RoleArn", &role.arn), ("RoleSessionName", session_name)];
    fields.extend(role.external_id.as_deref().map(|id| ("ExternalId", id)));
    fields.extend(token.map(|token| ("WebIdentityToken", token)));
    http::form_request(&endpoint::token_service(region), &fields)
}

fn assume(transfer: &Transfer, role: &Role, own_keys: &Keys, region: &str) -> Attempt<Expiring<Keys>> {
    let (client, request) = role_request("AssumeRole", role, None, region)?.build_split();
    let mut request = request?;
    let body = sha256(request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default());
    signature::sign(&mut request, &body, own_keys, region, "sts")?;
    let answer = http::fetch_text(transfer, RequestBuilder::from_parts(client, request))?;
    from_fields(|name| http::xml_text(&answer, name))
}

fn of_web_identity(transfer: &Transfer, role: &Role, token_file: &str, region: &str) -> Attempt<Expiring<Keys>> {
    let token = fs::read_to_string(token_file).or_cannot("read", token_file)?;
    let request = role_request("AssumeRoleWithWebIdentity", role, Some(token.trim()), region)?;
    let answer = http::fetch_text(transfer, request)?;
    from_fields(|name| http::xml_text(&answer, name))
}

fn of_container(transfer: &Transfer, url: &str) -> Attempt<Expiring<Keys>> {
    let token = match variable(&["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"]) {
        Some(file) => Some(fs::read_to_string(&file).or_cannot("read", &file)?),
        None => variable(&["AWS_CONTAINER_AUTHORIZATION_TOKEN"]),
    };
    let mut request = http::client()?.get(url);
    if let Some(token) = token {
        request = request.header("authorization", token.trim());
    }
    from_json(http::fetch_text(transfer, request)?.as_bytes())
}

fn of_vm(transfer: &Transfer, url: &str) -> Attempt<Expiring<Keys>> {
    let client = http::client()?;
    let session = client.put(format!("{url}/latest/api/token")).header("x-aws-ec2-metadata-token-ttl-seconds", "300");
    // The first version of the service has no tokens, and a token may not reach a container.
    let token = http::fetch_text(transfer, session.header("content-length", 0).timeout(METADATA_TIMEOUT)).ok();
    let get = |role: &str| {
        let mut request = client.get(format!("{url}/latest/meta-data/iam/security-credentials/{role}"));
        if let Some(token) = &token {
            request = request.header("x-aws-ec2-metadata-token", token.trim());
        }
        http::fetch_text(transfer, request.timeout(METADATA_TIMEOUT))
    };
    let roles = get("")?;
    from_json(get(roles.lines().next().unwrap_or_default())?.as_bytes())
}
