//! Amazon's Signature Version 4, in a request's headers.

use aws_lc_rs::hmac;
use reqwest::Request;
use time::OffsetDateTime;

use crate::release::model::{Sha256, sha256};
use crate::release::storage::blobstore::http::header_value;
use crate::release::storage::blobstore::transfer::Attempt;

#[derive(Clone)]
pub struct Keys {
    pub id: String,
    pub secret: String,
    /// Temporary keys have one.
    pub token: Option<String>,
}

/// The request's path and query must be escaped and sorted as the signature wants them.
pub fn sign(request: &mut Request, body: &Sha256, keys: &Keys, region: &str, service: &str) -> Attempt<()> {
    let now = OffsetDateTime::now_utc();
    let date = format!("{:04}{:02}{:02}", now.year(), u8::from(now.month()), now.day());
    let time = format!("{date}T{:02}{:02}{:02}Z", now.hour(), now.minute(), now.second());
    let (url, body) = (request.url().clone(), hex::encode(body));
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();

    let headers = request.headers_mut();
    // A user name in the URL has become such a header.
    headers.remove("authorization");
    headers.insert("x-amz-date", header_value("the time", &time)?);
    headers.insert("x-amz-content-sha256", header_value("the digest", &body)?);
    if let Some(token) = &keys.token {
        headers.insert("x-amz-security-token", header_value("the session token", token)?);
    }
    let mut signed = vec![("host", format!("{}{port}", url.host_str().unwrap_or_default()))];
    for (name, value) in request.headers() {
        let words: Vec<&str> = value.to_str().unwrap_or_default().split_whitespace().collect();
        signed.push((name.as_str(), words.join(" ")));
    }
    signed.sort();
    let names = signed.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let lines: String = signed.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let canonical = [request.method().as_str(), url.path(), url.query().unwrap_or_default(), &lines, &names, &body];

    let scope = [&date, region, service, "aws4_request"];
    let message =
        format!("AWS4-HMAC-SHA256\n{time}\n{}\n{}", scope.join("/"), hex::encode(sha256(canonical.join("\n"))));
    // Each part of the scope derives a key from the one before, and the last key signs the message.
    let mut signature = format!("AWS4{}", keys.secret).into_bytes();
    for text in scope.into_iter().chain([&*message]) {
        signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &signature), text.as_bytes()).as_ref().to_vec();
    }
    let authorization = format!(
        "AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={names}, Signature={}",
        keys.id,
        scope.join("/"),
        hex::encode(signature)
    );
    request.headers_mut().insert("authorization", header_value("the access key's id", &authorization)?);
    Ok(())
}
