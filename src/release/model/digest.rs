//! Digests as BOSH writes them, and working them out while bytes go past.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Read, Write};

use sha2::Digest as _;

pub type Sha256 = [u8; 32];

pub fn sha256(bytes: impl AsRef<[u8]>) -> Sha256 {
    sha2::Sha256::digest(bytes).into()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Digest {
    Sha1([u8; 20]),
    Sha256(Sha256),
    Sha512([u8; 64]),
}

impl Digest {
    /// Reads bare SHA-1 hex or `ALGORITHM:HEX`. Of several joined by `;`, it takes the strongest.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parts(text).filter_map(|(algorithm, hex)| Self::from_hex(algorithm, hex)).max()
    }

    /// As [`Self::parse`], with bosh's refusals: of an algorithm that comes twice, and of a strongest digest that is
    /// malformed, which no weaker one makes up for.
    pub fn parse_strictly(text: &str) -> Option<Self> {
        let mut by_algorithm = HashMap::new();
        for (algorithm, hex) in Self::parts(text) {
            if by_algorithm.insert(algorithm, hex).is_some() {
                return None;
            }
        }
        let strongest = ["sha512", "sha256", "sha1"].into_iter().find(|name| by_algorithm.contains_key(name))?;
        Self::from_hex(strongest, by_algorithm[strongest])
    }

    /// Each algorithm, with its hex.
    fn parts(text: &str) -> impl Iterator<Item = (&str, &str)> {
        text.split(';').filter(|part| !part.is_empty()).map(|part| part.split_once(':').unwrap_or(("sha1", part)))
    }

    pub fn from_hex(algorithm: &str, hex: &str) -> Option<Self> {
        let bytes = hex::decode(hex).ok()?;
        match algorithm {
            "sha1" => bytes.try_into().ok().map(Self::Sha1),
            "sha256" => bytes.try_into().ok().map(Self::Sha256),
            "sha512" => bytes.try_into().ok().map(Self::Sha512),
            _ => None,
        }
    }

    pub fn algorithm(&self) -> &'static str {
        match self {
            Self::Sha1(_) => "sha1",
            Self::Sha256(_) => "sha256",
            Self::Sha512(_) => "sha512",
        }
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Sha1(bytes) => bytes,
            Self::Sha256(bytes) => bytes,
            Self::Sha512(bytes) => bytes,
        }
    }

    pub fn hex(&self) -> String {
        hex::encode(self.bytes())
    }

    pub fn as_sha256(&self) -> Option<Sha256> {
        if let Self::Sha256(bytes) = self { Some(*bytes) } else { None }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sha1(_) => f.write_str(&self.hex()),
            _ => write!(f, "{}:{}", self.algorithm(), self.hex()),
        }
    }
}

/// Works out a stream's SHA-256, and its digest of whichever other kind is to be checked.
#[derive(Default)]
pub struct Hasher {
    sha256: sha2::Sha256,
    sha1: Option<sha1::Sha1>,
    sha512: Option<sha2::Sha512>,
}

pub struct Hashed {
    pub sha256: Sha256,
    /// Of the kind that the hasher was asked to check, or else the SHA-256 again.
    pub digest: Digest,
}

impl Hasher {
    pub fn checking(expected: Option<&Digest>) -> Self {
        Self {
            sha256: sha2::Sha256::new(),
            sha1: matches!(expected, Some(Digest::Sha1(_))).then(sha1::Sha1::new),
            sha512: matches!(expected, Some(Digest::Sha512(_))).then(sha2::Sha512::new),
        }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.sha256.update(bytes);
        self.sha1.iter_mut().for_each(|hasher| hasher.update(bytes));
        self.sha512.iter_mut().for_each(|hasher| hasher.update(bytes));
    }

    pub fn finish(self) -> Hashed {
        let sha256 = self.sha256.finalize().into();
        let digest = match (self.sha1, self.sha512) {
            (Some(hasher), _) => Digest::Sha1(hasher.finalize().into()),
            (_, Some(hasher)) => Digest::Sha512(hasher.finalize().into()),
            _ => Digest::Sha256(sha256),
        };
        Hashed { sha256, digest }
    }
}

/// Shows a function every byte that is read or written through it.
pub struct Tap<T, F>(pub T, pub F);

impl<R: Read, F: FnMut(&[u8])> Read for Tap<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(&buffer[..count]);
        Ok(count)
    }
}

impl<W: Write, F: FnMut(&[u8])> Write for Tap<W, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.0.write(bytes)?;
        self.1(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// `io::copy` with a buffer that suits a stream of about `size` bytes.
pub fn copy(source: impl Read, size: u64, mut out: impl Write) -> io::Result<u64> {
    io::copy(&mut io::BufReader::with_capacity(size.clamp(8 << 10, 256 << 10) as usize, source), &mut out)
}
