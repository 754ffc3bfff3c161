//! Reads and writes the objects of a bucket. S3 and the XML API of GCS take the same requests for that.

use std::io::{self, Cursor, Read, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Crc;
use md5::{Digest as _, Md5};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_LENGTH, CONTENT_RANGE, HeaderMap, RANGE};
use reqwest::{Client, Method, Request, RequestBuilder, Response, StatusCode};

use super::http;
use super::provider::Upload;
use super::transfer::{Attempt, FailureKind, Transfer, TransferFailure};
use crate::release::model::{Hasher, Sha256, Tap, digest, sha256};

/// S3 and GCS both take at most this many parts, and none but the last under 5 MiB.
const MAX_PARTS: u64 = 10_000;
pub const LEAST_PART_BYTES: u64 = 5 << 20;

/// A signature covers the URL with all but these characters escaped.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// How one object is cut up.
#[derive(Clone, Copy)]
pub struct Parts {
    pub bytes: u64,
    pub at_once: usize,
}

impl Parts {
    /// With five transfers, these hold about 50 MB in memory.
    pub const DEFAULT: Self = Self { bytes: LEAST_PART_BYTES, at_once: 2 };
}

/// What the server is given to check an upload by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checksum {
    None,
    Crc32,
    Md5,
}

pub struct Bucket {
    pub client: Client,
    /// An object's URL is this, a slash and its key.
    pub url: String,
    /// For the request that makes an object.
    pub creation_headers: HeaderMap,
    /// For every request.
    pub common_headers: HeaderMap,
    /// Without these, an object is read in one request.
    pub download_parts: Option<Parts>,
    /// Without these, an object of any size is sent in one request.
    pub upload_parts: Option<Parts>,
    pub object_checksum: Checksum,
    pub part_checksum: Checksum,
}

/// Adds credentials to a request whose body has the given digest.
pub type Authorize<'a> = &'a (dyn Fn(&mut Request, &Sha256) -> Attempt<()> + Sync);

/// One object, and the credentials to reach it with.
pub struct BucketObject<'a> {
    bucket: &'a Bucket,
    transfer: &'a Transfer<'a>,
    authorize: Authorize<'a>,
    key: &'a str,
    url: String,
}

/// A part that the server has.
struct SentPart {
    number: u64,
    etag: String,
    checksum: Option<String>,
}

impl Bucket {
    /// The key is used as it is, with any slash at its start or beside another.
    pub fn object<'a>(
        &'a self,
        transfer: &'a Transfer,
        key: &'a str,
        authorize: Authorize<'a>,
    ) -> Attempt<BucketObject<'a>> {
        // A URL cannot keep these.
        if key.split('/').any(|name| name == "." || name == "..") {
            return Err(TransferFailure::lasting(format!(
                "'{key}' cannot be the name of an object: it has a '.' or '..'"
            )));
        }
        let names: Vec<String> = key.split('/').map(|name| utf8_percent_encode(name, ESCAPED).to_string()).collect();
        Ok(BucketObject { bucket: self, transfer, authorize, key, url: format!("{}/{}", self.url, names.join("/")) })
    }
}

impl BucketObject<'_> {
    pub fn get(&self, out: &mut dyn Write) -> Attempt<()> {
        let Some(Parts { bytes, at_once }) = self.bucket.download_parts else {
            return self.read_range(0..u64::MAX, out);
        };
        let head = self.transfer.attempts(|| self.send(self.request(Method::HEAD, ""), Vec::new()))?;
        let size = head.headers().get(CONTENT_LENGTH).and_then(|size| size.to_str().ok()?.parse::<u64>().ok());
        let size = size.ok_or_else(|| TransferFailure::lasting("the blobstore does not give the object's size"))?;
        let mut starts = (0..size).step_by(bytes as usize).peekable();
        while starts.peek().is_some() {
            let read_part = |start: u64| {
                let mut part = Vec::new();
                self.read_range(start..size.min(start.saturating_add(bytes)), &mut part).map(|()| part)
            };
            for part in side_by_side(starts.by_ref().take(at_once), read_part)? {
                out.write_all(&part)?;
            }
        }
        Ok(())
    }

    /// After a dropped connection, it goes on from where it was.
    fn read_range(&self, range: Range<u64>, out: &mut dyn Write) -> Attempt<()> {
        let mut next = range.start;
        self.transfer.attempts(|| {
            let mut request = self.request(Method::GET, "");
            if range.end < u64::MAX {
                request = request.header(RANGE, format!("bytes={next}-{}", range.end - 1));
            } else if next > 0 {
                request = request.header(RANGE, format!("bytes={next}-"));
            }
            let response = self.send(request, Vec::new())?;
            // A server may ignore the range and send the whole object.
            let is_range =
                response.status() == StatusCode::PARTIAL_CONTENT || response.headers().contains_key(CONTENT_RANGE);
            let mut window = Window { out, position: if is_range { next } else { 0 }, wanted: next..range.end };
            let copied = http::copy_body(self.transfer, response, &mut window);
            next = window.position.clamp(next, range.end);
            copied
        })
    }

    pub fn put(&self, upload: &Upload) -> Attempt<()> {
        match self.bucket.upload_parts {
            Some(parts) if upload.size > parts.bytes => self.put_in_parts(upload, parts),
            _ => {
                let request = || self.request(Method::PUT, "").headers(self.bucket.creation_headers.clone());
                self.send_content(request, upload, self.bucket.object_checksum).map(drop)
            }
        }
    }

    fn put_in_parts(&self, upload: &Upload, parts: Parts) -> Attempt<()> {
        let started = self.transfer.attempts(|| {
            let mut request = self.request(Method::POST, "?uploads=").headers(self.bucket.creation_headers.clone());
            if self.bucket.part_checksum == Checksum::Crc32 {
                request = request.header("x-amz-checksum-algorithm", "CRC32");
            }
            http::body_text(self.transfer, self.send(request, Vec::new())?)
        })?;
        let id = http::xml_text(&started, "UploadId");
        let id = id.ok_or_else(|| TransferFailure::lasting("the blobstore did not start an upload in parts"))?;
        let query = format!("uploadId={}", utf8_percent_encode(&id, ESCAPED));
        let outcome = self.send_parts(&query, upload, parts).and_then(|sent| self.complete(&query, &sent));
        if outcome.is_err() {
            // The bucket would otherwise keep the parts, and charge for them.
            let _ = self.send(self.request(Method::DELETE, &format!("?{query}")), Vec::new());
        }
        outcome
    }

    fn send_parts(&self, query: &str, upload: &Upload, parts: Parts) -> Attempt<Vec<SentPart>> {
        let part_bytes = parts.bytes.max(upload.size.div_ceil(MAX_PARTS));
        let count = upload.size.div_ceil(part_bytes);
        // The content, and the numbers of the parts still to be cut from it.
        let queue = Mutex::new(((upload.open)()?, 1..count + 1));
        let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let take_part = || -> Attempt<Option<(u64, Arc<[u8]>)>> {
            let (content, numbers) = &mut *lock();
            let Some(number) = numbers.next() else { return Ok(None) };
            let mut part = vec![0; part_bytes.min(upload.size - (number - 1) * part_bytes) as usize];
            content.read_exact(&mut part)?;
            Ok(Some((number, part.into())))
        };
        let send_until_done = || {
            let mut sent = Vec::new();
            while let Some((number, part)) = take_part()? {
                sent.push(self.send_part(query, number, &part)?);
            }
            Ok(sent)
        };
        let senders = 0..count.min(parts.at_once as u64);
        // One sender's failure leaves the others nothing to take.
        let sent = side_by_side(senders, |_| send_until_done().inspect_err(|_| lock().1 = 0..0))?;
        let mut sent: Vec<SentPart> = sent.into_iter().flatten().collect();
        sent.sort_by_key(|part| part.number);
        Ok(sent)
    }

    fn send_part(&self, query: &str, number: u64, part: &Arc<[u8]>) -> Attempt<SentPart> {
        let upload = Upload { size: part.len() as u64, open: &|| Ok(Box::new(Cursor::new(part.clone()))) };
        let request = || self.request(Method::PUT, &format!("?partNumber={number}&{query}"));
        let (response, checksum) = self.send_content(request, &upload, self.bucket.part_checksum)?;
        let etag = response.headers().get("etag").and_then(|etag| etag.to_str().ok());
        let etag = etag.ok_or_else(|| TransferFailure::lasting("the blobstore gave a part no ETag"))?;
        Ok(SentPart { number, etag: etag.to_owned(), checksum })
    }

    fn complete(&self, query: &str, parts: &[SentPart]) -> Attempt<()> {
        let mut list = String::from("<CompleteMultipartUpload>");
        for SentPart { number, etag, checksum } in parts {
            let etag = etag.replace('&', "&amp;").replace('<', "&lt;");
            list += &format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag>");
            if let (Some(checksum), Checksum::Crc32) = (checksum, self.bucket.part_checksum) {
                list += &format!("<ChecksumCRC32>{checksum}</ChecksumCRC32>");
            }
            list += "</Part>";
        }
        list += "</CompleteMultipartUpload>";
        self.transfer.attempts(|| {
            let response = self.send(self.request(Method::POST, &format!("?{query}")), list.clone().into_bytes())?;
            // S3 sends the status 200 before it knows the outcome.
            match http::stated_reason(&http::body_text(self.transfer, response)?) {
                Some(reason) => {
                    Err(TransferFailure::passing(format!("the blobstore could not join the parts: {reason}")))
                }
                None => Ok(()),
            }
        })
    }

    /// A signature needs `query` sorted by name.
    fn request(&self, method: Method, query: &str) -> RequestBuilder {
        self.bucket.client.request(method, format!("{}{query}", self.url)).headers(self.bucket.common_headers.clone())
    }

    fn send(&self, mut request: RequestBuilder, body: Vec<u8>) -> Attempt<Response> {
        let digest = sha256(&body);
        if !body.is_empty() {
            request = request.body(body);
        }
        let mut request = request.build()?;
        if request.method() == Method::POST && request.body().is_none() {
            // GCS refuses a POST of no stated length.
            request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        }
        (self.authorize)(&mut request, &digest)?;
        self.successful(http::send(self.transfer, &self.bucket.client, request)?)
    }

    /// Gives the answer, and the checksum that went with the content.
    fn send_content(
        &self,
        request: impl Fn() -> RequestBuilder,
        upload: &Upload,
        checksum: Checksum,
    ) -> Attempt<(Response, Option<String>)> {
        let (digest, header) = digest_and_checksum(upload, checksum)?;
        let response = self.transfer.attempts(|| {
            let mut request = request().header(CONTENT_LENGTH, upload.size);
            if let Some((name, value)) = &header {
                request = request.header(*name, value);
            }
            let mut request = request.build()?;
            (self.authorize)(&mut request, &digest)?;
            self.successful(http::send_content(self.transfer, &self.bucket.client, request, (upload.open)()?)?)
        })?;
        Ok((response, header.map(|(_, value)| value)))
    }

    fn successful(&self, response: Response) -> Attempt<Response> {
        let region =
            response.headers().get("x-amz-bucket-region").and_then(|name| name.to_str().ok().map(str::to_owned));
        http::successful(self.transfer, response).map_err(|TransferFailure { cause, kind }| {
            let cause = match (kind, region) {
                (FailureKind::NoSuchObject, _) => format!("the blobstore has no object '{}': {cause}", self.key),
                (FailureKind::Denied, _) => {
                    format!("access to '{}' is denied; check the credentials: {cause}", self.key)
                }
                (FailureKind::Lasting, Some(region)) => format!("{cause} (the bucket's region is {region})"),
                _ => cause,
            };
            TransferFailure { cause, kind }
        })
    }
}

/// The SHA-256 that a signature covers, and the header that carries `checksum`.
fn digest_and_checksum(upload: &Upload, checksum: Checksum) -> Attempt<(Sha256, Option<(&'static str, String)>)> {
    let (mut hasher, mut crc, mut md5) = (Hasher::default(), Crc::new(), Md5::new());
    let content = Tap((upload.open)()?, |bytes: &[u8]| {
        hasher.update(bytes);
        match checksum {
            Checksum::None => {}
            Checksum::Crc32 => crc.update(bytes),
            Checksum::Md5 => md5.update(bytes),
        }
    });
    digest::copy(content, upload.size, io::sink())?;
    let header = match checksum {
        Checksum::None => None,
        Checksum::Crc32 => Some(("x-amz-checksum-crc32", BASE64.encode(crc.sum().to_be_bytes()))),
        Checksum::Md5 => Some(("content-md5", BASE64.encode(md5.finalize()))),
    };
    Ok((hasher.finish().sha256, header))
}

/// Does `work` for each number on a thread of its own, and gives the results in order.
fn side_by_side<T: Send>(
    numbers: impl Iterator<Item = u64>,
    work: impl Fn(u64) -> Attempt<T> + Sync,
) -> Attempt<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let threads = numbers.map(|number| thread::Builder::new().spawn_scoped(scope, move || work(number)));
        let threads = threads.collect::<io::Result<Vec<_>>>()?;
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Passes on only the `wanted` bytes of an object.
struct Window<'a> {
    out: &'a mut dyn Write,
    /// Where in the object the next byte is from.
    position: u64,
    wanted: Range<u64>,
}

impl Write for Window<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let within = |offset: u64| offset.saturating_sub(self.position).min(bytes.len() as u64) as usize;
        self.out.write_all(&bytes[within(self.wanted.start)..within(self.wanted.end)])?;
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
