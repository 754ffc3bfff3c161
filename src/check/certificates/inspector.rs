//! Judges the certificates in values, and tells each fault once however many values have it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use memchr::memmem;
use time::{Duration, OffsetDateTime};
use x509_parser::prelude::X509Certificate;

use super::material::{Material, has_signed, holds_public_key};
use super::roles::purpose;
use crate::fault::{Fault, Faults, Position, Rule};
use crate::yaml::{Map, Value};

/// As long as a director warns of its own certificates.
const NOTICE: Duration = Duration::days(30);

/// How many CAs of one name are tried, and how many certificates of a chain. Rotation leaves two or three.
const MOST_TRIED: usize = 8;

pub struct Inspector {
    now: OffsetDateTime,
    /// The private key of certificates that are made up, in PKCS#8, which holds its other forms.
    made_up_key: Vec<u8>,
    /// By text. There is none for what is made up.
    read: HashMap<String, Option<Rc<Material>>>,
    /// The certificates whose dates were judged, and by address the pairs of values that were compared.
    dated: HashSet<Vec<u8>>,
    compared: HashSet<(Comparison, *const Material, *const Material)>,
    pub faults: Faults,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Comparison {
    Key,
    Authority,
}

/// What a value is called, as in `variable 'tls.ca'`, and where it is.
#[derive(Clone)]
pub struct Holder<'a> {
    pub kind: &'static str,
    pub name: String,
    pub at: &'a Position,
}

impl Holder<'_> {
    fn part(&self, key: impl std::fmt::Display) -> Self {
        let name = if self.name.is_empty() { key.to_string() } else { format!("{}.{key}", self.name) };
        Self { name, ..*self }
    }
}

impl std::fmt::Display for Holder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} '{}'", self.kind, self.name)
    }
}

impl Inspector {
    /// It passes over `made_up_key`, which is in PEM, and over each certificate that has it.
    pub fn new(made_up_key: &str) -> Self {
        Self {
            now: OffsetDateTime::now_utc(),
            made_up_key: Material::read(made_up_key).key.map(|key| key.der().to_vec()).unwrap_or_default(),
            read: HashMap::new(),
            dated: HashSet::new(),
            compared: HashSet::new(),
            faults: Faults::new(),
        }
    }

    /// Looks at all that is in `value`. `position_of` may know a better place for a part, by its dotted name.
    pub fn inspect<'a>(
        &mut self,
        holder: &Holder<'a>,
        value: &Value,
        position_of: &dyn Fn(&str) -> Option<&'a Position>,
    ) {
        let part = |key: &dyn std::fmt::Display| {
            let part = holder.part(key);
            Holder { at: position_of(&part.name).unwrap_or(part.at), ..part }
        };
        match value {
            Value::List(items) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| may_hold_pem(item)) {
                    self.inspect(&part(&index), item, position_of);
                }
            }
            Value::Map(entries) => {
                for (key, item) in entries.iter().filter(|(_, item)| may_hold_pem(item)) {
                    self.inspect(&part(key), item, position_of);
                }
                self.match_entries(entries, &|key| part(&key));
            }
            _ => {
                if let Some(material) = self.material(value) {
                    self.check_dates(holder, &material);
                    self.compare(Comparison::Key, (holder, &material), (holder, &material));
                }
            }
        }
    }

    /// Checks that the certificate `signed` comes from `authority`.
    pub fn inspect_signer(&mut self, signed: (&Holder, &Value), authority: (&Holder, &Value)) {
        if let Some((certificate, ca)) = self.material(signed.1).zip(self.material(authority.1)) {
            self.compare(Comparison::Authority, (signed.0, &certificate), (authority.0, &ca));
        }
    }

    fn material(&mut self, value: &Value) -> Option<Rc<Material>> {
        let text = value.as_str().filter(|_| may_hold_pem(value))?;
        if let Some(known) = self.read.get(text) {
            return known.clone();
        }
        let material = Material::read(text);
        let is_made_up = material.key.as_ref().is_some_and(|key| memmem::find(&self.made_up_key, key.der()).is_some())
            || material.certificates().iter().any(|certificate| holds_public_key(&self.made_up_key, certificate));
        self.read.entry(text.to_owned()).or_insert((!is_made_up).then(|| Rc::new(material))).clone()
    }

    /// Compares each certificate with the key and the CA that are named as its own.
    fn match_entries<'a>(&mut self, entries: &Map, part: &dyn Fn(&str) -> Holder<'a>) {
        let (mut certificates, mut keys) = (indexmap::IndexMap::<_, Vec<_>>::new(), HashMap::new());
        for (name, value) in entries {
            match self.material(value) {
                Some(found) if found.has_certificate() => {
                    certificates.entry(purpose(name)).or_default().push((part(name), found))
                }
                Some(found) if found.key.is_some() => drop(keys.insert(purpose(name), (part(name), found))),
                _ => {}
            }
        }
        for (purpose, found) in &certificates {
            // Of `certificate` and `chain`, the names do not say which is for the key.
            let [(holder, certificate)] = &found[..] else { continue };
            if let Some((key_holder, key)) = keys.get(purpose) {
                self.compare(Comparison::Key, (holder, certificate), (key_holder, key));
            }
            let of_authority = [&purpose[..], &["ca".to_owned()]].concat();
            if let Some([(ca_holder, ca)]) = certificates.get(&of_authority).map(Vec::as_slice) {
                self.compare(Comparison::Authority, (holder, certificate), (ca_holder, ca));
            }
        }
    }

    fn check_dates(&mut self, holder: &Holder, material: &Material) {
        let certificates = material.certificates();
        for (number, certificate) in (1..).zip(&certificates) {
            let validity = certificate.validity();
            let (start, end) = (validity.not_before.to_datetime(), validity.not_after.to_datetime());
            let (rule, state) = match () {
                _ if end < self.now => (Rule::ExpiredCertificate, format!("expired on {}", end.date())),
                // Clocks differ, and a certificate may just have been made.
                _ if start > self.now + Duration::HOUR => {
                    (Rule::ExpiredCertificate, format!("is not valid until {}", start.date()))
                }
                _ if end < self.now + NOTICE => (Rule::ExpiringCertificate, format!("expires on {}", end.date())),
                _ => continue,
            };
            if self.dated.insert(certificate.signature_value.data.to_vec()) {
                let which =
                    if certificates.len() == 1 { "the certificate".into() } else { format!("certificate {number}") };
                self.faults.push(Fault::warning(format!("{which} in {holder} {state}")).at(holder.at).rule(rule));
            }
        }
    }

    fn compare(&mut self, how: Comparison, (holder, own): (&Holder, &Rc<Material>), other: (&Holder, &Rc<Material>)) {
        let (other_holder, other) = other;
        if !self.compared.insert((how, Rc::as_ptr(own), Rc::as_ptr(other))) {
            return;
        }
        let chain = own.certificates();
        let chain = &chain[..chain.len().min(MOST_TRIED)];
        let fault = match (how, &other.key) {
            _ if chain.is_empty() => return,
            (Comparison::Key, Some(key)) if chain.iter().all(|certificate| key.is_foreign_to(certificate)) => {
                Fault::warning(format!("the certificate in {holder} does not match the key in {other_holder}"))
            }
            (Comparison::Authority, _) if !is_trusted(chain, &other.certificates()) => {
                Fault::warning(format!("the certificate in {holder} is not signed by the CA in {other_holder}"))
            }
            _ => return,
        };
        self.faults.push(fault.at(holder.at).rule(Rule::CertificateMismatch));
    }
}

fn may_hold_pem(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Map(_)) || value.as_str().is_some_and(|text| text.contains("-----BEGIN "))
}

/// Whether a certificate of the chain is one of the authorities, or is signed by one.
fn is_trusted(chain: &[X509Certificate], authorities: &[X509Certificate]) -> bool {
    let is_from_one = |certificate: &X509Certificate| {
        let issuer = certificate.issuer().to_string();
        let named = authorities.iter().filter(|authority| authority.subject().to_string() == issuer);
        authorities.iter().any(|authority| authority.signature_value == certificate.signature_value)
            || named.take(MOST_TRIED).any(|authority| has_signed(authority, certificate))
    };
    authorities.is_empty() || chain.iter().any(is_from_one)
}
