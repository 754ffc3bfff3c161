//! Progress bars, which only a terminal gets.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::fixture::{Release, noise, release};
use crate::support::{BOSHPACK, Project};

/// All that a command writes to stderr when that is a terminal.
fn shown_on_terminal(project: &Project, line: &str) -> String {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap();
    let terminal = File::options().write(true).open(OsStr::from_bytes(name.as_bytes())).unwrap();
    let mut command = project.command(BOSHPACK);
    command.args(line.split(' ')).env("TERM", "xterm").stdout(std::process::Stdio::null()).stderr(terminal);
    let mut child = command.spawn().unwrap();
    drop(command);
    // Linux ends the reading with an error, once nothing has the terminal open.
    let mut shown = Vec::new();
    let _ = File::from(screen).read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    String::from_utf8_lossy(&shown).into_owned()
}

#[track_caller]
fn assert_has_bar(shown: &str, task: &str) {
    let is_bar = |line: &str| line.contains(task) && line.contains("] ") && line.contains("/2.00 MiB");
    assert!(shown.split(['\r', '\n']).any(is_bar), "no bar for {task:?} in {shown:?}");
}

#[test]
fn packing_and_transfers_have_bars_unless_quiet_or_piped() {
    let project = release();
    project.blob("app/a", noise(1, 2 << 20));
    assert_has_bar(&shown_on_terminal(&project, "release build"), "Packing package app");
    assert_has_bar(&shown_on_terminal(&project, "blob upload"), "Uploading blob 'app/a'");
    assert_has_bar(&shown_on_terminal(project.remove("blobs"), "blob sync"), "Downloading blob 'app/a'");
    assert_eq!(shown_on_terminal(project.remove("blobs"), "blob sync --quiet"), "");
    project.remove("blobs").run("blob sync").succeeds().never_shows("MiB");
}
