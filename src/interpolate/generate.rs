//! Makes values for the variables that a manifest declares: passwords, certificates, and RSA and SSH keys.

use std::cell::OnceCell;
use std::sync::LazyLock;

use aws_lc_rs::rsa::KeySize;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use time::OffsetDateTime;

use super::certificate::{self, Authority, CertificateRequest, Issued};
use super::keys::{RsaKey, random_bytes};
use super::stand_ins::Recipe;
use crate::fault::{Fault, Faults, Position, Result};
use crate::yaml::Node;

const PASSWORD_ALPHABET: &[u8; 36] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const MAX_PASSWORD_LENGTH: i128 = 4096;

static STAND_IN_KEY: LazyLock<Result<RsaKey>> = LazyLock::new(RsaKey::stand_in);
static STARTED: LazyLock<OffsetDateTime> = LazyLock::new(OffsetDateTime::now_utc);

pub(super) enum Generator {
    /// Checks options and notes the keys that they call for. The keys and certificates that it gives are empty.
    Rehearsal(Vec<KeySize>),
    /// Makes secrets, from keys prepared for the purpose.
    Secrets(Vec<(KeySize, RsaKey)>),
    /// Makes values that are well formed and not secret. It passes over options that only CredHub knows.
    StandIns {
        /// Whether each variable's copy of the shared key is altered, so that a diff tells them apart.
        marks_keys: bool,
    },
}

impl Generator {
    pub fn rehearsal() -> Self {
        Self::Rehearsal(Vec::new())
    }

    pub fn makes_stand_ins(&self) -> bool {
        matches!(self, Self::StandIns { .. })
    }

    /// A generator of secrets that holds the keys which this rehearsal called for.
    pub fn prepared(self) -> Result<Self> {
        let Self::Rehearsal(sizes) = self else { return Ok(self) };
        let keys = sizes.into_par_iter().with_max_len(1).map(|size| Ok((size, RsaKey::generate(size)?)));
        keys.collect::<Result<_>>().map(Self::Secrets)
    }

    /// A value, or none for a type that only an operator can supply. A stand-in follows from `name`.
    pub fn generate(&mut self, name: &str, Recipe { kind, options, authority, .. }: &Recipe) -> Result<Option<Node>> {
        let at = &kind.at;
        let value = match kind.want_text("'type'")? {
            "password" => Node::string(self.password(name, options)?, at),
            "certificate" => {
                let (Issued { ca, certificate }, key) = self.certificate(name, options, authority.as_ref())?;
                let key = self.marked(key, name);
                fields([("ca", ca), ("certificate", certificate), ("private_key", key.private_pem)], at)
            }
            "rsa" => {
                let key = self.key(KeySize::Rsa2048).map(|key| self.marked(key, name))?;
                fields([("private_key", key.private_pem), ("public_key", key.public_pem)], at)
            }
            "ssh" => {
                let key = self.key(KeySize::Rsa2048).map(|key| self.marked(key, name))?;
                let (public, fingerprint) = (key.authorized_key(), key.ssh_fingerprint());
                let private = key.private_pem;
                fields([("private_key", private), ("public_key", public), ("public_key_fingerprint", fingerprint)], at)
            }
            "user" if self.makes_stand_ins() => {
                let part = |key| Ok::<_, Faults>((key, self.password(&format!("{name}.{key}"), options)?));
                fields([part("username")?, part("password")?, part("password_hash")?], at)
            }
            "value" | "json" if self.makes_stand_ins() => return Ok(None),
            other => {
                let fault = Fault::new(format!("unknown type '{other}'")).at(at);
                return Err(fault.help("the types are password, certificate, rsa and ssh").into());
            }
        };
        Ok(Some(value))
    }

    fn allow_only(&self, options: &Node, known: &[&str]) -> Result<()> {
        if !options.is_null() {
            options.want_map("'options'")?;
        }
        if self.makes_stand_ins() {
            return Ok(());
        }
        let note = format!("a vars store knows {}; other options need a config server", known.join(", "));
        options.unknown_keys("its options", known).strict().map(|fault| fault.note(&note)).or(())
    }

    fn password(&self, name: &str, options: &Node) -> Result<String> {
        self.allow_only(options, &["length"])?;
        let length = match options.get("length").map(|length| (length, length.as_int())) {
            None | Some((_, Some(0))) => 20,
            Some((_, Some(length @ 1..=MAX_PASSWORD_LENGTH))) => length as usize,
            Some((length, _)) => {
                let fault = Fault::new(format!("'length' must be a number from 1 to {MAX_PASSWORD_LENGTH}"));
                return Err(fault.at(&length.at).into());
            }
        };
        let mut password = String::new();
        while password.len() < length {
            // Dropping the bytes past the last whole run of the alphabet keeps each character equally likely.
            let fair = self.entropy(&format!("{name} {password}"))?.into_iter().filter(|byte| *byte < 252);
            password.extend(fair.map(|byte| char::from(PASSWORD_ALPHABET[usize::from(byte) % 36])));
        }
        password.truncate(length);
        Ok(password)
    }

    fn certificate(&mut self, name: &str, options: &Node, authority: Option<&Node>) -> Result<(Issued, RsaKey)> {
        self.allow_only(options, certificate::OPTIONS)?;
        let request = CertificateRequest::read(options, self.makes_stand_ins())?;
        match options.get("ca") {
            // A config server may hold a CA that the manifest does not declare.
            _ if self.makes_stand_ins() => {}
            Some(ca) if authority.is_none() => {
                let fault = Fault::new(format!("its CA '{}' has no value", ca.key_text())).at(&ca.at);
                return Err(fault.help("declare a CA above the certificates that it signs").into());
            }
            None if !request.is_ca => return Err(Fault::new("its options need 'ca' or 'is_ca: true'").into()),
            _ => {}
        }
        let key = self.key(request.key_size)?;
        let own_key = OnceCell::new();
        let with_own_key = |authority| {
            Authority::read(
                authority,
                own_key.get_or_init(|| Authority::key(authority)).as_ref().map_err(Faults::clone)?,
            )
        };
        let authority = match self {
            Self::Rehearsal(_) => return Ok((Issued { certificate: String::new(), ca: String::new() }, key)),
            Self::Secrets(_) => authority.map(with_own_key).transpose()?,
            // A stand-in CA signs with the shared key, and one that was given with its own.
            Self::StandIns { .. } => authority.and_then(|authority| {
                Authority::read(authority, key.signer().ok()?).or_else(|_| with_own_key(authority)).ok()
            }),
        };
        Ok((request.issue(&key, authority.as_ref(), &self.entropy(name)?[..16], *STARTED)?, key))
    }

    fn key(&mut self, size: KeySize) -> Result<RsaKey> {
        match self {
            Self::Rehearsal(sizes) => {
                sizes.push(size);
                Ok(RsaKey::default())
            }
            Self::Secrets(keys) => match keys.iter().rposition(|(prepared, _)| *prepared == size) {
                Some(index) => Ok(keys.remove(index).1),
                None => RsaKey::generate(size),
            },
            Self::StandIns { .. } => STAND_IN_KEY.clone(),
        }
    }

    fn marked(&self, key: RsaKey, name: &str) -> RsaKey {
        if let Self::StandIns { marks_keys: true } = self { key.marked(&Sha256::digest(name)[..16]) } else { key }
    }

    /// Random bytes, or for a stand-in, bytes that follow from `seed`.
    fn entropy(&self, seed: &str) -> Result<[u8; 32]> {
        if self.makes_stand_ins() { Ok(Sha256::digest(seed).into()) } else { random_bytes() }
    }
}

fn fields<const N: usize>(fields: [(&str, String); N], at: &Position) -> Node {
    Node::map(fields.into_iter().map(|(key, text)| (Node::string(key, at), Node::string(text, at))).collect(), at)
}
