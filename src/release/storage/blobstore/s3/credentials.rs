//! Chooses where `env_or_profile` gets its keys, in the order of Amazon's own library.

use super::profile::{self, Profile, Profiles};
use super::signature::Keys;
use crate::fault::{Fault, Faults, Result};
use crate::release::storage::blobstore::credentials::variable;

/// Where a container finds its keys, when it is given only a path.
const CONTAINER_HOST: &str = "http://169.254.170.2";
const VM_METADATA: &str = "http://169.254.169.254";

pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    pub external_id: Option<String>,
}

impl Role {
    pub fn new(arn: &str) -> Self {
        Self { arn: arn.to_owned(), session_name: None, external_id: None }
    }
}

pub enum KeySource {
    Given(Keys),
    /// A command that prints them.
    Process(String),
    /// A role, and the source of the keys that may assume it.
    AssumedRole(Role, Box<KeySource>),
    /// A role, and the file of the token that may assume it.
    WebIdentity(Role, String),
    /// The URL that gives a container's keys.
    Container(String),
    /// The URL of a VM's metadata service.
    Vm(String),
}

impl KeySource {
    pub fn from_environment(profiles: &Profiles) -> Result<Self> {
        if let Some(source) = Self::in_variables()? {
            return Ok(source);
        }
        // A profile that is named and missing is a mistake, and must not lead to acting as someone else.
        let name = profile::chosen_name();
        let profile = match &name {
            Some(name) => Some(profiles.named(name)?),
            None => profiles.current(),
        };
        if let Some(token_file) = variable(&["AWS_WEB_IDENTITY_TOKEN_FILE"]) {
            let arn = variable(&["AWS_ROLE_ARN"]);
            let arn = arn.ok_or_else(|| Fault::new("AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not"))?;
            let role = Role { session_name: variable(&["AWS_ROLE_SESSION_NAME"]), ..Role::new(&arn) };
            return Ok(Self::WebIdentity(role, token_file));
        }
        match profile {
            Some(profile) => Self::of_profile(name.as_deref().unwrap_or("default"), profile, profiles, &[]),
            None => Self::of_machine(),
        }
    }

    fn in_variables() -> Result<Option<Self>> {
        let id = variable(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"]);
        let secret = variable(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"]);
        match (id, secret) {
            (Some(id), Some(secret)) => {
                Ok(Some(Self::Given(Keys { id, secret, token: variable(&["AWS_SESSION_TOKEN"]) })))
            }
            (None, None) => Ok(None),
            _ => Err(Fault::new("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set").into()),
        }
    }

    /// `dependents` are the profiles whose `source_profile` led here.
    fn of_profile(name: &str, profile: &Profile, profiles: &Profiles, dependents: &[&str]) -> Result<Self> {
        let fault = |is: &str| Fault::new(format!("the AWS profile '{name}' {is}"));
        let setting = |key: &str| profile.get(key).cloned();
        let own_keys = match (setting("aws_access_key_id"), setting("aws_secret_access_key")) {
            (Some(id), Some(secret)) => Some(Keys { id, secret, token: setting("aws_session_token") }),
            (None, None) => None,
            _ => return Err(fault("has only one of 'aws_access_key_id' and 'aws_secret_access_key'").into()),
        };
        // A profile that serves as a source gives its own keys, and not its role's.
        if let (Some(keys), false) = (&own_keys, dependents.is_empty()) {
            return Ok(Self::Given(keys.clone()));
        }
        if dependents.contains(&name) {
            return Err(fault("is its own 'source_profile', and has no keys").into());
        }
        let unsupported = |what: &str| -> Faults {
            let help = "export its keys first: eval \"$(aws configure export-credentials --format env)\"";
            fault(&format!("uses {what}, which is not supported")).help(help).into()
        };
        let role = setting("role_arn").map(|arn| Role {
            arn,
            session_name: setting("role_session_name"),
            external_id: setting("external_id"),
        });
        if role.is_some() && profile.contains_key("mfa_serial") {
            return Err(unsupported("'mfa_serial'"));
        }

        let source = if let Some(other) = profile.get("source_profile") {
            Self::of_profile(other, profiles.named(other)?, profiles, &[dependents, &[name]].concat())?
        } else if let Some(keys) = own_keys {
            Self::Given(keys)
        } else if let Some(kind) = profile.get("credential_source") {
            let source = match kind.as_str() {
                "Environment" => Self::in_variables()?,
                "EcsContainer" => Self::of_container(),
                "Ec2InstanceMetadata" => Some(Self::of_vm()?),
                _ => None,
            };
            source.ok_or_else(|| fault("has a 'credential_source' that gives no keys here"))?
        } else if let Some(token_file) = setting("web_identity_token_file") {
            let role = role.ok_or_else(|| fault("has 'web_identity_token_file' but no 'role_arn'"))?;
            return Ok(Self::WebIdentity(role, token_file));
        } else if profile.keys().any(|key| key.starts_with("sso_") || key == "login_session") {
            return Err(unsupported("single sign-on"));
        } else if let Some(command) = setting("credential_process") {
            Self::Process(command)
        } else {
            Self::of_machine()?
        };
        Ok(match role {
            Some(role) => Self::AssumedRole(role, Box::new(source)),
            None => source,
        })
    }

    fn of_machine() -> Result<Self> {
        Self::of_container().map_or_else(Self::of_vm, Ok)
    }

    fn of_container() -> Option<Self> {
        let relative =
            variable(&["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"]).map(|path| format!("{CONTAINER_HOST}{path}"));
        relative.or_else(|| variable(&["AWS_CONTAINER_CREDENTIALS_FULL_URI"])).map(Self::Container)
    }

    fn of_vm() -> Result<Self> {
        if variable(&["AWS_EC2_METADATA_DISABLED"]).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            let fault = Fault::new("there are no AWS credentials in the environment or in a profile");
            return Err(fault.help("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE").into());
        }
        let url = variable(&["AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_METADATA_ENDPOINT"]);
        Ok(Self::Vm(url.as_deref().unwrap_or(VM_METADATA).trim_end_matches('/').to_owned()))
    }
}
