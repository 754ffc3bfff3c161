//! Starts the Ruby worker and exchanges messages with it, never waiting for ever.

use std::ffi::OsString;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::marshal::Marshal;
use crate::fault::{Fault, Kind};
use crate::template::failure::{MAX_OUTPUT_BYTES, TIME_LIMIT, out_of_time};

pub(super) const MEMORY_LIMIT: usize = 1 << 30;

const SCRIPTS: [(&str, &str); 4] = [
    ("libraries.rb", include_str!("worker/libraries.rb")),
    ("director.rb", include_str!("worker/director.rb")),
    ("inputs.rb", include_str!("worker/inputs.rb")),
    ("worker.rb", include_str!("worker/worker.rb")),
];

/// Loaded only when a template, a fault, lint or an old Ruby needs them.
const LAZY_SCRIPTS: [(&str, &str); 7] = [
    ("members", include_str!("worker/members.rb")),
    ("links", include_str!("worker/links.rb")),
    ("structs", include_str!("worker/structs.rb")),
    ("diagnosis", include_str!("worker/diagnosis.rb")),
    ("outline", include_str!("worker/outline.rb")),
    ("active_support", include_str!("worker/active_support.rb")),
    ("older_ruby", include_str!("worker/older_ruby.rb")),
];

const CREATE_ENV_SCRIPT: (&str, &str) = ("create_env.rb", include_str!("worker/create_env.rb"));

/// Whose renderer a worker stands for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mode {
    /// A director's, but it forgets after each job what that job's templates defined.
    #[default]
    JobsApart,
    /// A director's, in which all that a template leaves behind reaches later jobs.
    SharedState,
    CreateEnv,
}

const BOOTSTRAP: &str = r#"abort "this is Ruby #{RUBY_VERSION}" if (RUBY_VERSION.split(".").map(&:to_i) <=> [3, 1]) < 0
GC.disable # until there is much to collect, which most runs never reach
socket = IO.for_fd(STDIN.fcntl(0, 3), "r+b") # F_DUPFD, so that standard input can be closed to templates
scripts, *settings = Marshal.load(socket)
scripts.each { |name, code| eval(code, TOPLEVEL_BINDING.dup, "(boshpack)/#{name}") }
Boshpack::Worker.new(socket, *settings).serve"#;

/// The worker stops a slow template itself, and names the line. This is for one that it cannot stop.
const PATIENCE: Duration = TIME_LIMIT.saturating_add(Duration::from_secs(3));

const INSTALL_RUBY: &str = "install Ruby 3.1 or later (`apt install ruby`, `brew install ruby`), or set BOSHPACK_RUBY \
                            to one. No gems are needed, and Handlebars templates need no Ruby";

/// One answer of the worker's.
pub struct Reply {
    pub kind: u8,
    pub line: usize,
    pub content: Vec<u8>,
}

pub struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    program: OsString,
    has_answered: bool,
}

/// Whether `feature` is a library that a worker loads by itself for a template that names it.
pub(super) fn loads_on_demand(feature: &str) -> bool {
    let library = feature.split('/').next().unwrap_or_default();
    SCRIPTS[0].1.contains(&format!("\"{library}\" => %w["))
}

impl Process {
    pub(super) fn start(mode: Mode) -> Result<Self, Fault> {
        let program = std::env::var_os("BOSHPACK_RUBY").filter(|path| !path.is_empty()).unwrap_or("ruby".into());
        let started = UnixStream::pair().and_then(|(socket, theirs)| {
            socket.set_read_timeout(Some(PATIENCE))?;
            socket.set_write_timeout(Some(PATIENCE))?;
            let child = Command::new(&program)
                .args(["--disable-gems", "--disable-rubyopt", "-W0", "-EUTF-8", "-e", BOOTSTRAP])
                .stdin(OwnedFd::from(theirs))
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()?;
            Ok((child, BufReader::with_capacity(64 << 10, socket)))
        });
        let (child, socket) = started.map_err(|error| {
            Fault::new(format!("ERB templates need Ruby, and '{}' cannot be run: {error}", program.display()))
                .kind(Kind::NoRuby)
                .help(INSTALL_RUBY)
        })?;
        let mut process = Self { child, socket, program, has_answered: false };
        let mut greeting = Marshal::new();
        greeting.array(6);
        let loaded: Vec<_> =
            SCRIPTS.into_iter().chain((mode == Mode::CreateEnv).then_some(CREATE_ENV_SCRIPT)).collect();
        for scripts in [&loaded[..], &LAZY_SCRIPTS] {
            scripts
                .iter()
                .fold(greeting.array(scripts.len()), |list, (name, code)| list.array(2).text(name).text(code));
        }
        greeting.number(TIME_LIMIT.as_secs() as usize).number(MAX_OUTPUT_BYTES).number(MEMORY_LIMIT);
        greeting.value(&(mode == Mode::SharedState).into());
        process.write(&greeting.finish())?;
        Ok(process)
    }

    pub fn send(&mut self, request: Marshal) -> Result<(), Fault> {
        let body = request.finish();
        self.write(&[&(body.len() as u32).to_le_bytes()[..], &body].concat())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.socket.get_mut().write_all(bytes).map_err(|error| self.lost(&error))
    }

    pub fn receive(&mut self) -> Result<Reply, Fault> {
        let mut read = || {
            let mut header = [[0; 4]; 3];
            self.socket.read_exact(header.as_flattened_mut())?;
            let [kind, line, length] = header.map(u32::from_le_bytes);
            let mut content = vec![0; length as usize];
            self.socket.read_exact(&mut content)?;
            Ok(Reply { kind: kind as u8, line: line as usize, content })
        };
        let reply = read().map_err(|error| self.lost(&error))?;
        self.has_answered = true;
        Ok(reply)
    }

    /// Does not wait for it to end.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
    }

    fn lost(&mut self, error: &io::Error) -> Fault {
        self.kill();
        let ended = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
            return out_of_time();
        }
        // The worker closes stderr before it sees any value, so this can only be about starting up.
        let mut complaint = String::new();
        if let Some(stderr) = self.child.stderr.as_mut().filter(|_| !self.has_answered) {
            let _ = stderr.take(2000).read_to_string(&mut complaint);
        }
        match complaint.trim() {
            "" => Fault::new(format!("Ruby stopped before it had finished ({ended})")),
            complaint => Fault::new(format!("'{}' cannot render ERB: {complaint}", self.program.display()))
                .kind(Kind::NoRuby)
                .help(INSTALL_RUBY),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}
