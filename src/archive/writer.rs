//! Writes tar entries with fixed times, owners and modes.

use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tar::{EntryType, Header};

use super::stream::{Compression, Stream};

const RECORD: usize = 512;

/// The longest name or link target that fits in a header.
const SHORT_NAME: usize = 100;

/// 2000-01-01. GNU tar warns about a time of 0, and zip, which packaging scripts run, refuses one before 1980.
const MODIFIED: u64 = 946_684_800;

/// How entries are named. Scripts that pick members out of bosh's tarballs depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryNames {
    /// `./job.MF`, as in jobs and packages.
    Dotted,
    /// `release.MF`, as in a release.
    Bare,
}

/// Entries keep the order in which they are added. Each folder gets an entry ahead of its contents.
pub struct TarWriter<W> {
    stream: Stream<W>,
    prefix: &'static [u8],
    /// The folder that the last entry was in, with its final slash.
    folder: Vec<u8>,
}

impl<W: Write + Send + 'static> TarWriter<W> {
    pub fn new(out: W, compression: Compression, names: EntryNames) -> io::Result<Self> {
        let prefix: &[u8] = if names == EntryNames::Dotted { b"./" } else { b"" };
        let mut writer = Self { stream: Stream::new(out, compression), prefix, folder: Vec::new() };
        if names == EntryNames::Dotted {
            writer.header(b"", EntryType::Directory, 0o755, 0, b"")?;
        }
        Ok(writer)
    }

    /// Adds a file of exactly `size` bytes, failing if `content` ends sooner.
    pub fn file(&mut self, path: &Path, executable: bool, size: u64, content: impl Read) -> io::Result<()> {
        let name = path.as_os_str().as_bytes();
        self.enter(name)?;
        self.header(name, EntryType::Regular, if executable { 0o755 } else { 0o644 }, size, b"")?;
        self.body(size, content)
    }

    pub fn bytes(&mut self, path: &Path, executable: bool, content: &[u8]) -> io::Result<()> {
        self.file(path, executable, content.len() as u64, content)
    }

    pub fn link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let name = path.as_os_str().as_bytes();
        self.enter(name)?;
        self.header(name, EntryType::Symlink, 0o777, 0, target.as_os_str().as_bytes())
    }

    /// Adds a folder that may have no contents to bring it in.
    pub fn folder(&mut self, path: &Path) -> io::Result<()> {
        self.enter(&[path.as_os_str().as_bytes(), b"/"].concat())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.stream.put(&[0; 2 * RECORD])?;
        self.stream.finish()
    }

    /// Adds each folder above `name` that the last entry was not in.
    fn enter(&mut self, name: &[u8]) -> io::Result<()> {
        let mut folder: &[u8] = b"";
        for (slash, _) in name.iter().enumerate().filter(|(_, byte)| **byte == b'/') {
            folder = &name[..=slash];
            if !self.folder.starts_with(folder) {
                self.header(folder, EntryType::Directory, 0o755, 0, b"")?;
            }
        }
        folder.clone_into(&mut self.folder);
        Ok(())
    }

    /// Names go in as raw bytes: the tar crate's setters would drop `./` and tidy link targets.
    fn header(&mut self, name: &[u8], kind: EntryType, mode: u32, size: u64, target: &[u8]) -> io::Result<()> {
        let name = [self.prefix, name].concat();
        for (text, long_kind) in [(target, EntryType::GNULongLink), (&name, EntryType::GNULongName)] {
            if text.len() > SHORT_NAME {
                let size = text.len() as u64 + 1;
                self.stream.put(header(b"././@LongLink", long_kind, 0o644, size, b"").as_bytes())?;
                self.body(size, text.chain(&[0][..]))?;
            }
        }
        self.stream.put(header(&name, kind, mode, size, target).as_bytes())
    }

    fn body(&mut self, size: u64, content: impl Read) -> io::Result<()> {
        self.stream.copy(content, size)?;
        self.stream.put(&[0; RECORD][..(size.next_multiple_of(RECORD as u64) - size) as usize])
    }
}

fn header(name: &[u8], kind: EntryType, mode: u32, size: u64, target: &[u8]) -> Header {
    let mut header = Header::new_gnu();
    let fields = header.as_old_mut();
    for (field, text) in [(&mut fields.name, name), (&mut fields.linkname, target)] {
        let length = text.len().min(SHORT_NAME);
        field[..length].copy_from_slice(&text[..length]);
    }
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(MODIFIED);
    header.set_size(size);
    header.set_cksum();
    header
}
