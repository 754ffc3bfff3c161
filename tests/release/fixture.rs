//! A small release to start from, and reading tarballs with the tar and flate2 crates alone.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::support::{Project, Run};

pub const SETTINGS: &str = "name: demo\nblobstore:\n  provider: local\n  options:\n    blobstore_path: ../store\n";

/// The job `web`, which needs the package `app`, with a local blobstore beside the folder.
pub fn release() -> Project {
    let project = Project::new();
    project.file("config/final.yml", SETTINGS).file("config/blobs.yml", "--- {}\n").file("LICENSE", "MIT\n");
    project.file(".gitignore", "blobs\n.dev_builds\ndev_releases\n");
    project.file(
        "jobs/web/spec",
        "name: web\ntemplates: {run.erb: bin/run}\npackages: [app]\nproperties:\n  port: {default: 80}\n",
    );
    project.file("jobs/web/monit", "").file("jobs/web/templates/run.erb", "serve <%= p('port') %>\n");
    project.package("app", "files: ['app/**/*']").file("src/app/main.c", "int main;\n");
    project
}

pub trait Release {
    fn package(&self, name: &str, spec: &str) -> &Self;
    /// Adds a blob through the command.
    fn blob(&self, name: &str, content: impl AsRef<[u8]>) -> &Self;
    /// Builds with more `arguments`, and gives the result.
    fn build(&self, arguments: &str) -> Json;
    /// The files of a package in the tarball of a build.
    fn packed(&self, built: &Json, package: &str) -> Entries;
    fn bytes(&self, built: &Json) -> Vec<u8>;
    fn git(&self, line: &str) -> String;
    fn commit(&self) -> &Self;
    fn cache(&self) -> PathBuf;
    fn remove(&self, path: impl AsRef<Path>) -> &Self;
    /// Lets the files grow old enough for the cache to trust their times.
    fn settle(&self) -> &Self {
        std::thread::sleep(Duration::from_millis(50));
        self
    }
}

impl Release for Project {
    fn package(&self, name: &str, spec: &str) -> &Self {
        self.file(&format!("packages/{name}/spec"), format!("name: {name}\n{spec}\n"));
        self.file(&format!("packages/{name}/packaging"), "set -e\n")
    }

    fn blob(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.file("../incoming", content).run_args(&["blob", "add", "../incoming", name]).succeeds();
        self
    }

    #[track_caller]
    fn build(&self, arguments: &str) -> Json {
        self.run(&format!("release build --json {arguments}")).succeeds().json()
    }

    fn packed(&self, built: &Json, package: &str) -> Entries {
        entries(&entries(&self.bytes(built))[&format!("packages/{package}.tgz")].content)
    }

    fn bytes(&self, built: &Json) -> Vec<u8> {
        fs::read(self.path(built["tarball"].as_str().unwrap())).unwrap()
    }

    #[track_caller]
    fn git(&self, line: &str) -> String {
        let mut git = self.command("git");
        git.env("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z").env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
        Run::of(git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(line.split(' ')))
            .succeeds()
            .stdout
    }

    fn commit(&self) -> &Self {
        for line in ["init -q", "add -A", "commit -q --allow-empty -m change"] {
            self.git(line);
        }
        self
    }

    fn cache(&self) -> PathBuf {
        self.home().join(".cache/boshpack")
    }

    fn remove(&self, path: impl AsRef<Path>) -> &Self {
        fs::remove_dir_all(self.path(&path)).or_else(|_| fs::remove_file(self.path(&path))).unwrap();
        self
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub mode: u32,
    pub content: Vec<u8>,
    pub link: Option<String>,
}

pub type Entries = BTreeMap<String, Entry>;

pub fn gunzip(bytes: &[u8]) -> Vec<u8> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return bytes.to_vec();
    }
    let mut plain = Vec::new();
    flate2::read::MultiGzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

/// All but the folders, without a leading `./`.
pub fn entries(tarball: &[u8]) -> Entries {
    let plain = gunzip(tarball);
    let mut archive = tar::Archive::new(&plain[..]);
    let each = archive.entries().unwrap().map(Result::unwrap).filter(|entry| !entry.header().entry_type().is_dir());
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    each.map(|mut entry| {
        let (path, link) = (text(&entry.path_bytes()), entry.link_name_bytes().map(|target| text(&target)));
        let mut content = Vec::new();
        entry.read_to_end(&mut content).unwrap();
        (
            path.strip_prefix("./").unwrap_or(&path).to_owned(),
            Entry { mode: entry.header().mode().unwrap(), content, link },
        )
    })
    .collect()
}

/// A plain tar, with names exactly as given.
pub fn tar_of<'a>(entries: impl IntoIterator<Item = (&'a String, &'a Entry)>) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, entry) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_mode(entry.mode);
        header.set_size(entry.content.len() as u64);
        if let Some(target) = &entry.link {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        header.set_cksum();
        builder.append(&header, &entry.content[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn plain(content: impl Into<Vec<u8>>) -> Entry {
    Entry { mode: 0o644, content: content.into(), link: None }
}

pub fn names(entries: &Entries) -> Vec<&str> {
    entries.keys().map(String::as_str).collect()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Bytes that do not compress, the same for each `seed`.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut bytes = vec![0; size];
    for piece in bytes.chunks_mut(8) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        piece.copy_from_slice(&state.to_le_bytes()[..piece.len()]);
    }
    bytes
}

/// One field of the job or package `name` in a build's result.
pub fn field<'a>(built: &'a Json, name: &str, key: &str) -> &'a str {
    let all = ["jobs", "packages"].into_iter().flat_map(|kind| built[kind].as_array().unwrap());
    all.into_iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no {name} in {built:#}"))[key]
        .as_str()
        .unwrap()
}

/// Every file below `folder`.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}
