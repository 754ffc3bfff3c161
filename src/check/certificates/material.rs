//! The certificates and private keys in a text.

use memchr::memmem;
use rcgen::KeyPair;
use x509_parser::error::X509Error;
use x509_parser::prelude::X509Certificate;
use x509_parser::public_key::PublicKey;

#[derive(Default)]
pub(super) struct Material {
    /// In DER. A chain starts with the certificate that it is for.
    certificates: Vec<Vec<u8>>,
    pub key: Option<PrivateKey>,
}

impl Material {
    /// What cannot be read is left out, since it may be in a form that the job knows.
    pub fn read(text: &str) -> Self {
        let mut material = Self::default();
        for (start, _) in text.match_indices("-----BEGIN ") {
            let rest = &text[start..];
            let length = rest[1..].find("-----BEGIN ").map_or(rest.len(), |next| next + 1);
            let Ok(block) = pem::parse(&rest[..length]) else { continue };
            match block.tag() {
                "CERTIFICATE" | "X509 CERTIFICATE" => material.certificates.push(block.into_contents()),
                // A key with headers is encrypted.
                "PRIVATE KEY" | "RSA PRIVATE KEY" | "EC PRIVATE KEY" if block.headers().iter().next().is_none() => {
                    material.key.get_or_insert(PrivateKey(block));
                }
                _ => {}
            }
        }
        material
    }

    pub fn certificates(&self) -> Vec<X509Certificate<'_>> {
        self.certificates.iter().filter_map(|der| Some(x509_parser::parse_x509_certificate(der).ok()?.1)).collect()
    }

    pub fn has_certificate(&self) -> bool {
        !self.certificates.is_empty()
    }
}

pub(super) struct PrivateKey(pem::Pem);

impl PrivateKey {
    pub fn der(&self) -> &[u8] {
        self.0.contents()
    }

    /// Whether it is surely not the key of `certificate`.
    pub fn is_foreign_to(&self, certificate: &X509Certificate) -> bool {
        // Most keys hold their public half, and finding it there is far quicker than checking the key.
        if holds_public_key(self.der(), certificate) {
            return false;
        }
        match KeyPair::from_pem(&pem::encode(&self.0)) {
            Ok(pair) => pair.public_key_raw() != certificate.public_key().subject_public_key.as_ref(),
            // It may be too short for the library, but it would hold its modulus.
            Err(_) => self.0.tag() == "RSA PRIVATE KEY",
        }
    }
}

pub(super) fn holds_public_key(private_key: &[u8], certificate: &X509Certificate) -> bool {
    let info = certificate.public_key();
    let parsed = info.parsed();
    let public = if let Ok(PublicKey::RSA(key)) = &parsed { key.modulus } else { info.subject_public_key.as_ref() };
    memmem::find(private_key, public).is_some()
}

/// Whether `authority`, which has the name of its issuer, signed `certificate`. An algorithm that cannot be checked
/// leaves that name to go by.
pub(super) fn has_signed(authority: &X509Certificate, certificate: &X509Certificate) -> bool {
    let is_checkable = !matches!(authority.public_key().parsed(), Ok(PublicKey::RSA(key)) if key.key_size() < 2048);
    !is_checkable
        || certificate.verify_signature(Some(authority.public_key())) != Err(X509Error::SignatureVerificationError)
}
