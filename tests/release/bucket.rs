//! A real S3 server on loopback, behind a relay that records requests and can spoil answers.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::Project;

pub const KEYS: &str = "access_key_id: tester, secret_access_key: hunter2";

#[derive(Clone, Copy)]
pub enum Answer {
    AsGiven,
    /// The connection drops halfway through the answer.
    CutShort,
    /// The connection drops before the server has the request.
    Dropped,
    WrongBytes,
    Forbidden,
    /// S3's answer to an expired token, which repeats the token.
    Expired,
}

/// Chooses an answer from a request's head, in lower case.
type Rule = Box<dyn FnMut(&str) -> Answer + Send>;

struct Relay {
    rule: Rule,
    heads: Vec<String>,
}

pub struct Bucket {
    server: Child,
    relay: Arc<Mutex<Relay>>,
    pub port: u16,
    data: Project,
}

impl Bucket {
    /// A server with the bucket `blobs`. A `private` one checks signatures against `KEYS`.
    pub fn start(private: bool) -> Self {
        let data = Project::new();
        std::fs::create_dir(data.path("blobs")).unwrap();
        let mut rclone = data.command("rclone");
        rclone.args(["serve", "s3", ".", "--addr", "127.0.0.1:0", "--dir-cache-time", "0s"]);
        rclone.args(private.then_some("--auth-key=tester,hunter2"));
        let mut server = rclone.stderr(Stdio::piped()).spawn().expect("rclone on PATH");
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let port = |line: String| line.split_once("http://127.0.0.1:")?.1.split('/').next()?.parse::<u16>().ok();
        let upstream = log.find_map(port).expect("rclone says where it listens");
        thread::spawn(move || log.count());

        let relay = Arc::new(Mutex::new(Relay { rule: Box::new(|_| Answer::AsGiven), heads: Vec::new() }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let bucket = Self { server, relay: relay.clone(), port: listener.local_addr().unwrap().port(), data };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let relay = relay.clone();
                thread::spawn(move || pass_on(client, upstream, &relay));
            }
        });
        bucket
    }

    pub fn folder(&self) -> PathBuf {
        self.data.path("blobs")
    }

    /// Points a release here, with more options in its private file.
    pub fn serve(&self, project: &Project, private: &str) {
        let options =
            format!("bucket_name: blobs, host: 127.0.0.1, port: {}, use_ssl: false, region: us-east-1", self.port);
        project.file("config/final.yml", format!("name: demo\nblobstore: {{provider: s3, options: {{{options}}}}}\n"));
        project.file("config/private.yml", format!("blobstore: {{options: {{{private}}}}}\n"));
    }

    pub fn answer(&self, rule: impl FnMut(&str) -> Answer + Send + 'static) {
        self.relay.lock().unwrap().rule = Box::new(rule);
    }

    /// Gives `answer` to the next `count` requests that hold `words`.
    pub fn spoil(&self, words: &'static str, mut count: usize, answer: Answer) {
        self.answer(move |head| {
            let spoilt = head.contains(words) && count > 0;
            count -= usize::from(spoilt);
            if spoilt { answer } else { Answer::AsGiven }
        });
    }

    /// How many requests have held `words`, in lower case.
    pub fn requests(&self, words: &str) -> usize {
        self.relay.lock().unwrap().heads.iter().filter(|head| head.contains(words)).count()
    }
}

impl Drop for Bucket {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

/// Relays one request, and closes the connection.
fn pass_on(mut client: TcpStream, upstream: u16, relay: &Mutex<Relay>) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let lines: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let head = lines.join("\n").to_lowercase();
    if head.contains("expect: 100-continue") {
        client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let answer = {
        let mut relay = relay.lock().unwrap();
        relay.heads.push(head.clone());
        (relay.rule)(&head)
    };
    match answer {
        Answer::Dropped => return Ok(()),
        Answer::Expired => {
            let body = "<Error><Code>ExpiredToken</Code><Message>Expired.</Message><Token-0>hunter2</Token-0></Error>";
            return write!(client, "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n{body}");
        }
        Answer::Forbidden => {
            return client.write_all(b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
        }
        _ => {}
    }
    let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
    server.write_all(&[(lines.join("\r\n") + "\r\nConnection: close\r\n\r\n").into_bytes(), body].concat())?;
    let mut response = Vec::new();
    server.read_to_end(&mut response)?;
    // rclone sends the range that was asked for, but with 200 where S3 gives 206.
    if head.contains("\nrange: ") && response.starts_with(b"HTTP/1.1 200") {
        response[11] = b'6';
    }
    match answer {
        Answer::CutShort => response.truncate(response.len() / 2),
        Answer::WrongBytes => *response.last_mut().unwrap() ^= 1,
        _ => {}
    }
    client.write_all(&response)
}
