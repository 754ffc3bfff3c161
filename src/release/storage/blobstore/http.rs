//! HTTP requests that say when they are kept waiting, and give up on a connection that has fallen silent.

use std::error::Error;
use std::io::{self, Read, Write};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use reqwest::header::HeaderValue;
use reqwest::{Body, Client, Request, RequestBuilder, Response, StatusCode, Url};
use tokio::runtime::{Builder, Runtime};

use super::transfer::{Attempt, FailureKind, Transfer, TransferFailure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A connection that stays silent for this long has failed. There is no limit on a whole request.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

/// Silence is reported after one of these, and then after every sixth.
const TICK: Duration = Duration::from_secs(5);

/// Errors and credentials are read into memory.
const MAX_TEXT_BYTES: usize = 1 << 20;
const CHUNK_BYTES: u64 = 256 << 10;

static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(rayon::current_num_threads()).enable_all().build());

/// A URL may hold credentials, so no failure names one.
impl From<reqwest::Error> for TransferFailure {
    fn from(error: reqwest::Error) -> Self {
        let is_malformed = error.is_builder();
        let error = error.without_url();
        // The telling part, such as "connection refused", is at the end of the chain of causes.
        let mut cause = error.to_string();
        for deeper in std::iter::successors(error.source(), |error| (*error).source()).map(ToString::to_string) {
            if !cause.contains(&deeper) {
                cause = format!("{cause}: {deeper}");
            }
        }
        if is_malformed { Self::lasting(cause) } else { Self::passing(cause) }
    }
}

pub fn new_client(verifies_peer: bool) -> Attempt<Client> {
    let builder = Client::builder().user_agent("boshpack").connect_timeout(CONNECT_TIMEOUT);
    Ok(builder.tls_danger_accept_invalid_certs(!verifies_peer).build()?)
}

/// The client for all but a bucket that has settings of its own.
pub fn client() -> Attempt<&'static Client> {
    static CLIENT: LazyLock<Attempt<Client>> = LazyLock::new(|| new_client(true));
    CLIENT.as_ref().map_err(TransferFailure::clone)
}

/// `text` as the value of a header. It may be a secret, so a failure calls it `what`.
pub fn header_value(what: &str, text: &str) -> Attempt<HeaderValue> {
    HeaderValue::from_str(text).map_err(|_| TransferFailure::lasting(format!("{what} must be one line of text")))
}

/// Waits for `work`. While a request's body goes out, it keeps setting `is_sending`.
fn wait<T>(transfer: &Transfer, is_sending: &AtomicBool, work: impl Future<Output = reqwest::Result<T>>) -> Attempt<T> {
    RUNTIME.as_ref().map_err(TransferFailure::lasting)?.block_on(async {
        let mut work = pin!(work);
        let mut silent_ticks = 0;
        loop {
            if let Ok(outcome) = tokio::time::timeout(TICK, &mut work).await {
                return Ok(outcome?);
            }
            silent_ticks = if is_sending.swap(false, Ordering::Relaxed) { 0 } else { silent_ticks + 1 };
            if TICK * silent_ticks >= LONGEST_SILENCE {
                return Err(TransferFailure::passing(format!(
                    "the server was silent for {} s",
                    LONGEST_SILENCE.as_secs()
                )));
            }
            if silent_ticks % 6 == 1 {
                transfer.report_silence(TICK * silent_ticks);
            }
        }
    })
}

/// Gives the answer, whatever its status.
pub fn send(transfer: &Transfer, client: &Client, request: Request) -> Attempt<Response> {
    wait(transfer, &AtomicBool::new(false), async { client.execute(request).await })
}

/// As [`send`], streaming `content` as the body. The request's headers give its length.
pub fn send_content(
    transfer: &Transfer,
    client: &Client,
    mut request: Request,
    mut content: impl Read + Send + 'static,
) -> Attempt<Response> {
    let is_sending = Arc::new(AtomicBool::new(false));
    let (progress, meter) = (is_sending.clone(), transfer.meter.clone());
    let chunks = std::iter::from_fn(move || {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
        let read = content.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk);
        progress.store(true, Ordering::Relaxed);
        meter(chunk.len() as u64);
        if matches!(read, Ok(0)) { None } else { Some(read.map(|_| chunk)) }
    });
    *request.body_mut() = Some(Body::wrap_stream(futures_util::stream::iter(chunks)));
    wait(transfer, &is_sending, async { client.execute(request).await })
}

pub fn copy_body(transfer: &Transfer, mut response: Response, out: &mut dyn Write) -> Attempt<()> {
    while let Some(chunk) = wait(transfer, &AtomicBool::new(false), response.chunk())? {
        out.write_all(&chunk)?;
    }
    Ok(())
}

pub fn body_text(transfer: &Transfer, mut response: Response) -> Attempt<String> {
    let mut bytes = Vec::new();
    while bytes.len() < MAX_TEXT_BYTES
        && let Some(chunk) = wait(transfer, &AtomicBool::new(false), response.chunk())?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The text of the first element called `name`, if `xml` is XML and has one.
pub fn xml_text(xml: &str, name: &str) -> Option<String> {
    let document = roxmltree::Document::parse(xml.trim_start()).ok()?;
    let element = document.descendants().find(|node| node.tag_name().name() == name)?;
    element.text().map(str::to_owned)
}

/// The code and message of an error from Amazon or Google. The rest of it repeats the request, tokens included.
pub fn stated_reason(body: &str) -> Option<String> {
    let reason = match xml_text(body, "Code") {
        Some(code) => format!("{code}: {}", xml_text(body, "Message").unwrap_or_default()),
        None => serde_json::from_str::<serde_json::Value>(body).ok()?["error"].as_str()?.to_owned(),
    };
    Some(reason.chars().filter(|c| !c.is_control()).take(300).collect())
}

/// Turns an answer that is no success into a failure.
pub fn successful(transfer: &Transfer, response: Response) -> Attempt<Response> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = body_text(transfer, response).unwrap_or_default();
    // Amazon sends these with the status 400.
    let is_passing = matches!(xml_text(&body, "Code").as_deref(), Some("RequestTimeout" | "Throttling" | "BadDigest"));
    let kind = match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => FailureKind::Denied,
        StatusCode::NOT_FOUND => FailureKind::NoSuchObject,
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => FailureKind::Passing,
        StatusCode::NOT_IMPLEMENTED => FailureKind::Lasting,
        _ if is_passing || status.is_server_error() => FailureKind::Passing,
        _ => FailureKind::Lasting,
    };
    let answer = format!("the server answered {} ({})", status.canonical_reason().unwrap_or("oddly"), status.as_u16());
    let cause = match stated_reason(&body) {
        Some(reason) => format!("{answer}: {reason}"),
        None => answer,
    };
    Err(TransferFailure { cause, kind })
}

/// The body of a successful answer to `request`.
pub fn fetch_text(transfer: &Transfer, request: RequestBuilder) -> Attempt<String> {
    let (client, request) = request.build_split();
    body_text(transfer, successful(transfer, send(transfer, &client, request?)?)?)
}

/// A POST of a form, as token services take them.
pub fn form_request(url: &str, fields: &[(&str, &str)]) -> Attempt<RequestBuilder> {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    Ok(client()?.post(url).header("content-type", "application/x-www-form-urlencoded").body(body))
}

fn get(transfer: &Transfer, url: &Url) -> Attempt<Response> {
    let client = client()?;
    successful(transfer, send(transfer, client, client.get(url.clone()).build()?)?)
}

pub fn fetch_url(transfer: &Transfer, url: &Url, out: &mut dyn Write) -> Attempt<()> {
    copy_body(transfer, get(transfer, url)?, out)
}

/// The body of an answer, for code that must pull its input.
pub struct BodyReader<'a> {
    transfer: &'a Transfer<'a>,
    response: Response,
    chunk: io::Cursor<Vec<u8>>,
    /// Why a read failed. Whatever was reading cannot tell whether trying again would help.
    pub failure: Option<TransferFailure>,
}

impl<'a> BodyReader<'a> {
    pub fn open(transfer: &'a Transfer<'a>, url: &Url) -> Attempt<Self> {
        Ok(Self { transfer, response: get(transfer, url)?, chunk: io::Cursor::default(), failure: None })
    }
}

impl Read for BodyReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(failure) = &self.failure {
                return Err(io::Error::other(failure.cause.clone()));
            }
            let count = self.chunk.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            match wait(self.transfer, &AtomicBool::new(false), self.response.chunk()) {
                Ok(Some(chunk)) => self.chunk = io::Cursor::new(chunk.into()),
                Ok(None) => return Ok(0),
                Err(failure) => self.failure = Some(failure),
            }
        }
    }
}
