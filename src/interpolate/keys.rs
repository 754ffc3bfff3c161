//! RSA keys, in the forms that a vars store holds.

use std::sync::{Arc, OnceLock};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::Engine;
use md5::{Digest, Md5};
use x509_parser::der_parser::parse_der;

use crate::fault::{Fault, Faults, Result};

/// The key that all stand-ins share. It is no secret, and making one would take longer than the rest of a check.
pub const STAND_IN_PKCS8: &str = include_str!("stand_in_key.pem");

/// A private key and its public half, each encoded.
#[derive(Clone, Default)]
pub(super) struct RsaKey {
    /// PKCS#1 in PEM, the only form that bosh reads back.
    pub private_pem: String,
    pub public_pem: String,
    ssh_public_key: Vec<u8>,
    signer: Arc<OnceLock<Result<rcgen::KeyPair>>>,
}

impl RsaKey {
    pub fn generate(size: KeySize) -> Result<Self> {
        Self::of(&KeyPair::generate(size).map_err(failure)?)
    }

    pub fn stand_in() -> Result<Self> {
        let pkcs8 = pem::parse(STAND_IN_PKCS8).map_err(failure)?;
        Self::of(&KeyPair::from_pkcs8(pkcs8.contents()).map_err(failure)?)
    }

    fn of(pair: &KeyPair) -> Result<Self> {
        let pkcs8 = pair.as_der().map_err(failure)?;
        // PKCS#8 is a version, an algorithm and the PKCS#1 key.
        let (_, wrapper) = parse_der(pkcs8.as_ref()).map_err(failure)?;
        let pkcs1 = wrapper.as_sequence().map_err(failure)?.get(2).and_then(|field| field.as_slice().ok());
        let public = pair.public_key();
        let mut ssh_public_key = Vec::new();
        let numbers = [public.exponent(), public.modulus()].map(|number| number.big_endian_without_leading_zero());
        for field in [b"ssh-rsa", numbers[0], numbers[1]] {
            // SSH's integers are signed, so one whose top bit is set needs a zero in front.
            let padding: &[u8] = if field[0] >= 0x80 { &[0] } else { &[] };
            ssh_public_key.extend(((padding.len() + field.len()) as u32).to_be_bytes());
            ssh_public_key.extend([padding, field].concat());
        }
        Ok(Self {
            private_pem: to_pem("RSA PRIVATE KEY", pkcs1.ok_or_else(|| failure("it is not PKCS#8"))?),
            public_pem: to_pem("PUBLIC KEY", public.as_der().map_err(failure)?.as_ref()),
            ssh_public_key,
            signer: Arc::default(),
        })
    }

    /// Reading a key takes longer than signing with it, so all its copies share the work.
    pub fn signer(&self) -> Result<&rcgen::KeyPair> {
        let read = || rcgen::KeyPair::from_pem(&self.private_pem).map_err(failure);
        self.signer.get_or_init(read).as_ref().map_err(Faults::clone)
    }

    /// A key that still parses and is no longer sound: `mark` is mixed into the last number of the private key, and into
    /// the modulus of the public one.
    pub fn marked(mut self, mark: &[u8]) -> Self {
        // The low end of a number, clear of the exponent that ends a public key.
        const SPARED: usize = 8;
        let mix =
            |bytes: &mut [u8]| bytes.iter_mut().rev().skip(SPARED).zip(mark).for_each(|(byte, with)| *byte ^= with);
        for text in [&mut self.private_pem, &mut self.public_pem] {
            if let Ok(block) = pem::parse(&text) {
                let mut der = block.contents().to_vec();
                mix(&mut der);
                *text = to_pem(block.tag(), &der);
            }
        }
        mix(&mut self.ssh_public_key);
        self
    }

    pub fn authorized_key(&self) -> String {
        format!("ssh-rsa {}\n", base64::engine::general_purpose::STANDARD.encode(&self.ssh_public_key))
    }

    pub fn ssh_fingerprint(&self) -> String {
        Md5::digest(&self.ssh_public_key).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
    }
}

pub(super) fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&pem::Pem::new(label, der), pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
}

pub(super) fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| Fault::new(format!("the system gave no random bytes: {error}")))?;
    Ok(bytes)
}

fn failure(cause: impl std::fmt::Display) -> Faults {
    Fault::new(format!("cannot make an RSA key: {cause}")).into()
}
