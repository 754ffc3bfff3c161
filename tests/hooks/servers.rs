//! What real servers need in a test: ports, certificates, and an end when the test ends.
#![allow(dead_code, reason = "the cluster tests and the benchmark use only a part of this")]

use std::ffi::OsStr;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// Polls until `check` succeeds. The limit is only there to end a broken test, so it is long.
#[track_caller]
pub fn eventually<T>(mut check: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        match check() {
            Ok(value) => return value,
            Err(state) => assert!(Instant::now() < deadline, "{state}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(|| if holds() { Ok(()) } else { Err(format!("it never happened that {what}")) });
}

pub fn on_path(program: &str) -> PathBuf {
    let mut paths = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>().into_iter();
    let found = paths.find_map(|folder| Some(folder.join(program)).filter(|path| path.exists()));
    found.unwrap_or_else(|| panic!("{program} is not on PATH: scripts/install-cluster-parts installs it"))
}

/// A port below the range that the kernel hands out, so that it stays free while its server is down.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || 12_000 + (std::process::id() % 100 * 200 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000;
    let mut ports = std::iter::repeat_with(|| u16::try_from(next()).unwrap());
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// Writes `ca.pem`, and a `cert.pem` and `key.pem` that serve for 127.0.0.1 and for a client.
pub fn write_certificates(folder: &Path) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = ["127.0.0.1", "master.cfcr.internal"].map(String::from);
    let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
    fs::write(folder.join("ca.pem"), authority.pem()).unwrap();
    fs::write(folder.join("cert.pem"), certificate.pem()).unwrap();
    fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
}

/// A shell that runs `cleanup` once this process lets go of it, even by being killed.
pub struct Guard(Child);

impl Guard {
    fn new(start: &str, cleanup: &str, command: impl FnOnce(&mut Command) -> &mut Command) -> Guard {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("trap '' INT TERM; {start}\nread -r _; {cleanup}"), "sh"]).stdin(Stdio::piped());
        Guard(command(&mut shell).spawn().unwrap())
    }

    /// Runs a server in `folder`, with its output in `PROGRAM.log` there.
    pub fn server(folder: &Path, program: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Guard {
        let log = fs::File::options().create(true).append(true).open(folder.join(format!("{program}.log"))).unwrap();
        Guard::new("\"$@\" &", "kill -KILL $!; wait", |shell| {
            shell.arg(on_path(program)).args(arguments).current_dir(folder).env_clear();
            shell.stdout(log.try_clone().unwrap()).stderr(log)
        })
    }

    /// A new folder, which is removed.
    pub fn folder() -> (PathBuf, Guard) {
        let folder = tempfile::tempdir().unwrap().keep();
        let guard =
            Guard::new("", "rm -rf \"$1\"", |shell| shell.arg(&folder).stdout(Stdio::null()).stderr(Stdio::null()));
        (folder, guard)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes the shell's stdin.
        let _ = self.0.wait();
    }
}
