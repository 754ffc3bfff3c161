//! A conversation with `agent.sh` in one container. Entering a container is slow, so a command does it once for each,
//! and nothing that it says there is in any process's arguments.

pub mod monit;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;

use crate::fault::{Fault, Faults, Result};

const SCRIPT: &str = include_str!("agent.sh");

/// What the engine is to run. It reads the script from stdin.
pub const PROGRAM: [&str; 4] = ["/bin/bash", "-c", r#"IFS= read -r -d '' script; eval "$script""#, "agent"];

/// The status of a request whose output is [`Excerpt`]s.
const EXPLAINED: u8 = 100;

pub struct Agent {
    /// What messages call the container.
    name: String,
    engine: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

/// Part of the agent's account of a failed step.
pub struct Excerpt {
    /// The job or package, if it is about one.
    pub owner: String,
    /// Where the text is from. One with no text says what went wrong.
    pub heading: String,
    pub text: String,
}

impl Agent {
    /// `command` must run [`PROGRAM`] with its stdin open.
    pub fn start(name: &str, command: &mut Command) -> Result<Self> {
        // In a group of its own, it outlives a Ctrl-C for long enough to drain.
        let piped = command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let unreachable = |cause: String| Fault::new(format!("cannot enter {name}: {cause}"));
        let mut engine = piped.spawn().map_err(|error| unreachable(error.to_string()))?;
        let (requests, replies) =
            engine.stdin.take().zip(engine.stdout.take()).ok_or_else(|| unreachable("there is no pipe".into()))?;
        let mut agent = Self { name: name.to_owned(), engine, requests, replies: BufReader::new(replies) };
        write!(agent.requests, "{SCRIPT}\0").map_err(|error| agent.lost(&error))?;
        Ok(agent)
    }

    /// Calls one of the script's functions, and gives its output.
    pub fn call(&mut self, words: &[&str]) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.call_into(words, &mut output).map(|()| output)
    }

    pub fn call_into(&mut self, words: &[&str], output: &mut dyn Write) -> Result<()> {
        self.request(words, 0, &mut io::empty(), output).map(drop)
    }

    pub fn send(&mut self, words: &[&str], size: u64, mut input: impl Read) -> Result<()> {
        self.request(words, size, &mut input, &mut io::sink()).map(drop)
    }

    /// Runs something of the release's, and gives the account of its failure. There is none if it worked.
    pub fn attempt(&mut self, words: &[&str]) -> Result<Vec<Excerpt>> {
        self.request(words, 0, &mut io::empty(), &mut io::sink())
    }

    fn request(
        &mut self,
        words: &[&str],
        size: u64,
        input: &mut dyn Read,
        out: &mut dyn Write,
    ) -> Result<Vec<Excerpt>> {
        let mut failure = Vec::new();
        let status = self.exchange(words, size, input).and_then(|(status, size)| {
            let out = if status == 0 { out } else { &mut failure };
            copy_exactly(&mut self.replies, size, out).map(|()| status)
        });
        let failure = String::from_utf8_lossy(&failure);
        match status.map_err(|error| self.lost(&error))? {
            0 => Ok(Vec::new()),
            EXPLAINED => {
                let fields: Vec<_> = failure.split('\0').map(|field| field.trim_end().to_owned()).collect();
                let (excerpts, _) = fields.as_chunks();
                Ok(excerpts.iter().cloned().map(|[owner, heading, text]| Excerpt { owner, heading, text }).collect())
            }
            _ => {
                let fault = Fault::new(format!("the step '{}' failed in {}", words[0], self.name));
                Err(fault.note(failure.trim()).into())
            }
        }
    }

    /// Sends a request, and reads the status and size of its reply.
    fn exchange(&mut self, words: &[&str], size: u64, input: &mut dyn Read) -> io::Result<(u8, u64)> {
        let ended: String = words.iter().map(|word| word.replace('\0', "") + "\0").collect();
        self.requests.write_all(format!("{} {size}\n{ended}", words.len()).as_bytes())?;
        copy_exactly(input, size, &mut self.requests)?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let numbers = line.trim().split_once(' ').and_then(|(status, size)| status.parse().ok().zip(size.parse().ok()));
        numbers.ok_or_else(|| io::Error::other("it does not answer"))
    }

    fn lost(&mut self, error: &io::Error) -> Faults {
        let _ = self.engine.kill();
        let mut said = String::new();
        let _ = self.engine.stderr.take().map(|mut stderr| stderr.read_to_string(&mut said));
        let _ = self.engine.wait();
        let cause = if said.trim().is_empty() { error.to_string() } else { said.trim().to_owned() };
        Fault::new(format!("cannot reach {}", self.name)).note(cause).into()
    }

    /// Ends the conversation. The engine takes a moment to tidy up, which the result can wait for.
    pub fn close(self) -> thread::JoinHandle<()> {
        let Self { mut engine, .. } = self;
        thread::spawn(move || drop(engine.wait()))
    }
}

fn copy_exactly(from: &mut dyn Read, size: u64, to: &mut dyn Write) -> io::Result<()> {
    if io::copy(&mut from.take(size), to)? == size { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
