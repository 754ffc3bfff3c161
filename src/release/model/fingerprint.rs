//! bosh's recipe for the fingerprint of a job, a package or a licence.

use std::cmp::Ordering;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha1::Digest;

use super::digest::{Hasher, Sha256, sha256};
use crate::job::BundleFiles;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileMode {
    Plain,
    Executable,
    Symlink,
    /// bosh leaves out the modes of licence files and of a package's two scripts.
    Ignored,
}

impl FileMode {
    pub fn of_file(executable: bool) -> Self {
        if executable { Self::Executable } else { Self::Plain }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Plain => "100644",
            Self::Executable => "100755",
            Self::Symlink => "symlink",
            Self::Ignored => "",
        }
    }
}

/// One file's part in a fingerprint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FingerprintedFile {
    pub path: PathBuf,
    pub digest: Sha256,
    pub mode: FileMode,
}

/// The order of whole paths as bytes. `Path`'s own order goes folder by folder, which differs.
pub fn path_order(left: &Path, right: &Path) -> Ordering {
    left.as_os_str().as_bytes().cmp(right.as_os_str().as_bytes())
}

/// `members` are in [`path_order`].
pub fn fingerprint(members: &[FingerprintedFile], dependencies: &[String]) -> String {
    let mut hasher = Hasher::default();
    let mut text = b"v2".to_vec();
    for member in members {
        let mut digits = [0; 64];
        hex::encode_to_slice(member.digest, &mut digits).expect("32 bytes make 64 digits");
        for part in [member.path.as_os_str().as_bytes(), b"sha256:", &digits, member.mode.text().as_bytes()] {
            text.extend_from_slice(part);
        }
        hasher.update(&text);
        text.clear();
    }
    let mut dependencies = dependencies.to_vec();
    dependencies.sort();
    text.extend(dependencies.join(",").bytes());
    hasher.update(&text);
    hex::encode(hasher.finish().sha256)
}

pub fn job_members(files: &BundleFiles) -> Vec<FingerprintedFile> {
    let members = files.iter().map(|(path, file)| FingerprintedFile {
        path: path.into(),
        digest: sha256(&file.content),
        mode: FileMode::of_file(file.executable),
    });
    members.collect()
}

/// The fingerprint of the job whose bundle holds `files`.
pub fn job_fingerprint(files: &BundleFiles) -> String {
    fingerprint(&job_members(files), &[])
}

/// Whether `files` give a recorded fingerprint, which older versions of bosh made with SHA-1 throughout.
pub fn job_has_fingerprint(files: &BundleFiles, recorded: &str) -> bool {
    let sha1 = |bytes: &[u8]| hex::encode(sha1::Sha1::digest(bytes));
    let members = files
        .iter()
        .map(|(path, file)| format!("{path}{}{}", sha1(&file.content), FileMode::of_file(file.executable).text()));
    recorded == job_fingerprint(files) || recorded == sha1(format!("v2{}", members.collect::<String>()).as_bytes())
}
