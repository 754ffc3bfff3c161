//! Plain HTTP, for `--embed-downloads`.

use std::io::{Read, Write};

use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, Url};

use super::transfer::{CONNECT_TIMEOUT, Failure, SILENCE};

/// A URL may hold credentials, so no failure names one.
impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let passes = |status: StatusCode| status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        let lasting = error.status().is_some_and(|status| !passes(status));
        Self { lasting, ..Self::passing(&error.without_url()) }
    }
}

pub(in crate::release) fn fetch_url(url: &Url, out: &mut dyn Write) -> Result<(), Failure> {
    // The blocking client applies its timeout to each read.
    let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(SILENCE).build()?;
    let mut response = client.get(url.clone()).send().and_then(Response::error_for_status)?;
    let mut buffer = vec![0; 256 << 10];
    loop {
        match response.read(&mut buffer).map_err(|error| Failure::passing(&error))? {
            0 => return Ok(()),
            count => out.write_all(&buffer[..count])?,
        }
    }
}
