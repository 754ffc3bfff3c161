//! Follows a page of the manual as a reader would.
//!
//! A block that comes after a path in backticks and a colon is written to that path. A `console` block is run: each
//! command must print the lines below it in order, where `…` is any text, and must fail only if they start with an error. One
//! that ends in `^C` is interrupted once it has printed them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BOSHPACK, Project, REPOSITORY};

/// `bash` gives a shell to run a command in. Returns how many were run.
pub fn follow(page: &str, project: &Project, bash: impl Fn() -> Command, skips: impl Fn(&str) -> bool) -> usize {
    fs::write(project.home().join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n").unwrap();
    let page = fs::read_to_string(Path::new(REPOSITORY).join(page)).unwrap();
    let page = page.replace(" /tmp/", &format!(" {}/", project.home().display()));
    let (mut folder, mut commands) = (project.root(), 0);
    let parts: Vec<_> = page.split("```").collect();
    for [prose, block] in parts.as_chunks().0 {
        let (language, text) = block.split_once('\n').unwrap();
        if language == "console" {
            for step in format!("\n{text}").split("\n$ ").skip(1) {
                let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
                if let Some(name) = line.strip_prefix("cd ") {
                    folder.push(name);
                } else if !skips(line) {
                    run(bash(), line, shown, &folder, project.home().join("printed"));
                    commands += 1;
                }
            }
        } else if let Some((_, name)) = prose.trim_end().strip_suffix("`:").and_then(|rest| rest.rsplit_once('`')) {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), text).unwrap();
        }
    }
    commands
}

fn run(mut bash: Command, line: &str, shown: &str, folder: &Path, log: PathBuf) {
    let path = format!("{}:{}", Path::new(BOSHPACK).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let file = File::create(&log).unwrap();
    bash.env("PATH", path).args(["-c", &format!("cd \"$0\" && {line}")]).arg(folder);
    let mut child = bash.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
    let printed = || fs::read_to_string(&log).unwrap();
    let until_interrupt = shown.trim_end().strip_suffix("^C");
    if let Some(shown) = until_interrupt {
        let start = Instant::now();
        while !shows(&printed(), shown) && child.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 180 {
            std::thread::sleep(Duration::from_millis(50));
        }
        if child.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        }
    }
    let code = child.wait().unwrap().code();
    assert_eq!(code, Some(shown.starts_with("error").into()), "$ {line}\n{}", printed());
    assert!(shows(&printed(), until_interrupt.unwrap_or(shown)), "$ {line}\n{}\nThe page has:\n{shown}", printed());
}

fn shows(printed: &str, shown: &str) -> bool {
    let mut lines = printed.lines();
    shown.lines().filter(|line| *line != "…").all(|wanted| {
        let pattern = wanted.split('…').map(fancy_regex::escape).collect::<Vec<_>>().join(".*");
        let pattern = fancy_regex::Regex::new(&format!("^{pattern}$")).unwrap();
        lines.any(|line| pattern.is_match(line).unwrap())
    })
}
