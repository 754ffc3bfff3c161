//! Access tokens for Google: from a service account's key, a user's login, or the VM.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64_URL;
use reqwest::RequestBuilder;
use serde_json::{Value as Json, json};

use crate::fault::OrCannot;
use crate::release::storage::blobstore::credentials::{Expiring, METADATA_TIMEOUT, variable};
use crate::release::storage::blobstore::http;
use crate::release::storage::blobstore::transfer::{Attempt, Transfer, TransferFailure};

const SCOPE: &str = "https://www.googleapis.com/auth/devstorage.full_control";
const TOKEN_SERVICE: &str = "https://oauth2.googleapis.com/token";
const VM_METADATA_HOST: &str = "169.254.169.254";

/// Google takes no token that is valid for longer.
const LIFETIME: Duration = Duration::from_secs(3600);

pub enum TokenSource {
    /// The text of a key file.
    JsonKey(String),
    ApplicationDefault,
}

impl TokenSource {
    pub fn fetch(&self, transfer: &Transfer) -> Attempt<Expiring<String>> {
        if let Self::JsonKey(text) = self {
            return of_key_file(transfer, text.as_bytes(), "'json_key'");
        }
        let of_gcloud = env::home_dir().map(|home| home.join(".config/gcloud/application_default_credentials.json"));
        // A file that is named and missing is a mistake, and must not lead to acting as the VM.
        let named = variable(&["GOOGLE_APPLICATION_CREDENTIALS"]).map(PathBuf::from);
        match named.or(of_gcloud.filter(|file| file.exists())) {
            Some(file) => of_key_file(transfer, &fs::read(&file).or_cannot("read", &file)?, &file.to_string_lossy()),
            None => of_vm(transfer),
        }
    }
}

/// Messages call the file `origin`, and quote nothing of it but its type.
fn of_key_file(transfer: &Transfer, text: &[u8], origin: &str) -> Attempt<Expiring<String>> {
    let file: Json =
        serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)).unwrap_or_default();
    let unusable = || TransferFailure::lasting(format!("{origin} is not a usable key"));
    let field = |name: &str| file[name].as_str().ok_or_else(unusable);
    match file["type"].as_str() {
        Some("service_account") | None => self_signed(&file).ok_or_else(unusable),
        Some("authorized_user") => {
            let fields = [
                ("grant_type", "refresh_token"),
                ("client_id", field("client_id")?),
                ("client_secret", field("client_secret")?),
                ("refresh_token", field("refresh_token")?),
            ];
            let request = http::form_request(field("token_uri").unwrap_or(TOKEN_SERVICE), &fields)?;
            granted(transfer, request).map_err(|failure| failure.within(&format!("{origin} gave no token")))
        }
        Some(kind) => Err(TransferFailure::lasting(format!(
            "{origin} holds credentials of the type '{}', which is not supported; use a 'service_account' key, or \
             the 'authorized_user' that `gcloud auth application-default login` writes",
            kind.escape_debug()
        ))),
    }
}

/// Google takes a token that a service account has signed itself, which saves asking for one.
fn self_signed(file: &Json) -> Option<Expiring<String>> {
    let der = pem::parse(file["private_key"].as_str()?).ok()?.into_contents();
    let key = RsaKeyPair::from_pkcs8(&der).or_else(|_| RsaKeyPair::from_der(&der)).ok()?;
    let (account, now) = (file["client_email"].as_str()?, SystemTime::now());
    let issued = now.duration_since(UNIX_EPOCH).ok()?.as_secs();
    let header = json!({ "alg": "RS256", "typ": "JWT", "kid": file["private_key_id"] });
    let claims =
        json!({ "iss": account, "sub": account, "scope": SCOPE, "iat": issued, "exp": issued + LIFETIME.as_secs() });
    let message = format!("{}.{}", BASE64_URL.encode(header.to_string()), BASE64_URL.encode(claims.to_string()));
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature).ok()?;
    Some(Expiring { value: format!("{message}.{}", BASE64_URL.encode(signature)), expires: Some(now + LIFETIME) })
}

fn of_vm(transfer: &Transfer) -> Attempt<Expiring<String>> {
    let host = variable(&["GCE_METADATA_HOST"]).unwrap_or_else(|| VM_METADATA_HOST.to_owned());
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    let request = http::client()?.get(url).header("metadata-flavor", "Google").timeout(METADATA_TIMEOUT);
    let step = "there are no Google credentials in GOOGLE_APPLICATION_CREDENTIALS, gcloud's settings or the VM";
    granted(transfer, request).map_err(|failure| failure.within(step))
}

fn granted(transfer: &Transfer, request: RequestBuilder) -> Attempt<Expiring<String>> {
    let answer: Json = serde_json::from_str(&http::fetch_text(transfer, request)?).unwrap_or_default();
    let token =
        answer["access_token"].as_str().ok_or_else(|| TransferFailure::lasting("the answer has no 'access_token'"))?;
    let lifetime = answer["expires_in"].as_u64().map_or(LIFETIME, Duration::from_secs);
    Ok(Expiring { value: token.to_owned(), expires: SystemTime::now().checked_add(lifetime) })
}
