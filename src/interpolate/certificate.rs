//! X.509 certificates with the fields that bosh gives them.

use aws_lc_rs::rsa::KeySize;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, DnValue, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, SanType,
};
use time::{Duration, OffsetDateTime};

use super::keys::{RsaKey, to_pem};
use crate::fault::{Fault, Faults, Result};
use crate::yaml::Node;

pub(super) const OPTIONS: &[&str] = &[
    "common_name",
    "organization",
    "alternative_names",
    "is_ca",
    "ca",
    "extended_key_usage",
    "duration",
    "key_length",
];

/// A thousand years. X.509 has four digits for the year.
const MAX_DAYS: i128 = 365_000;

/// A certificate's options, checked.
pub(super) struct CertificateRequest {
    params: CertificateParams,
    days: i64,
    pub key_size: KeySize,
    pub is_ca: bool,
}

/// A certificate and that of its signer, in PEM.
pub(super) struct Issued {
    pub certificate: String,
    pub ca: String,
}

impl CertificateRequest {
    /// `for_config_server` allows what only CredHub knows.
    pub fn read(options: &Node, for_config_server: bool) -> Result<Self> {
        let text = |key: &str| options.get(key).map_or(Ok(""), |value| value.want_text(&format!("'{key}'")));
        let is_ca = options.get("is_ca").map_or(Ok(false), |value| value.want_bool("'is_ca'"))?;
        let mut params = CertificateParams::default();
        params.use_authority_key_identifier_extension = true;
        params.distinguished_name = DistinguishedName::new();
        let organization = Some(text("organization")?).filter(|name| !name.is_empty()).unwrap_or("Cloud Foundry");
        for (field, value) in [
            (DnType::CountryName, "US"),
            (DnType::OrganizationName, organization),
            (DnType::CommonName, text("common_name")?),
        ] {
            if !value.is_empty() {
                let value = value.try_into().map_or_else(|_| value.into(), DnValue::PrintableString);
                params.distinguished_name.push(field, value);
            }
        }
        if is_ca {
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        } else {
            params.is_ca = IsCa::ExplicitNoCa;
            params.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
            params.subject_alt_names = Faults::gather(options.list_at("alternative_names")?.iter().map(alternative))?;
            params.subject_alt_names.sort_by_key(|name| matches!(name, SanType::IpAddress(_)));
            let usages = options.list_at("extended_key_usage")?.iter();
            params.extended_key_usages = Faults::gather(usages.map(|node| usage(node, for_config_server)))?;
            if params.extended_key_usages.is_empty() {
                params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
            }
        }
        let key_size = match options.get("key_length").map(|bits| (bits, bits.as_int())) {
            Some((_, Some(2048))) => KeySize::Rsa2048,
            None | Some((_, Some(0 | 3072))) => KeySize::Rsa3072,
            Some((_, Some(4096))) => KeySize::Rsa4096,
            Some((bits, _)) => return Err(Fault::new("'key_length' must be 2048, 3072 or 4096").at(&bits.at).into()),
        };
        let days = match options.get("duration").map(|days| (days, days.as_int())) {
            None | Some((_, Some(..=0))) => 365,
            Some((_, Some(days @ ..=MAX_DAYS))) => days as i64,
            Some((days, _)) => {
                return Err(Fault::new(format!("'duration' must be at most {MAX_DAYS} days")).at(&days.at).into());
            }
        };
        Ok(Self { params, days, key_size, is_ca })
    }

    /// Has `authority` sign the certificate, or has it sign itself.
    pub fn issue(
        mut self,
        key: &RsaKey,
        authority: Option<&Authority>,
        serial: &[u8],
        now: OffsetDateTime,
    ) -> Result<Issued> {
        self.params.serial_number = Some(serial.to_vec().into());
        (self.params.not_before, self.params.not_after) = (now, now + Duration::days(self.days));
        let signed = match authority {
            Some(authority) => self.params.signed_by(key.signer()?, &authority.issuer),
            None => self.params.self_signed(key.signer()?),
        };
        let signed = signed.map_err(|error| Fault::new(format!("signing failed: {error}")))?;
        let certificate = to_pem("CERTIFICATE", signed.der());
        Ok(Issued { ca: authority.map_or(&certificate, |authority| &authority.pem).clone(), certificate })
    }
}

fn alternative(node: &Node) -> Result<SanType> {
    let name = node.want_text("an alternative name")?;
    let typed = name.parse().map(SanType::IpAddress).or_else(|_| name.try_into().map(SanType::DnsName));
    typed.map_err(|_| Fault::new("an alternative name must be ASCII").at(&node.at).help("write it in Punycode").into())
}

fn usage(node: &Node, for_config_server: bool) -> Result<ExtendedKeyUsagePurpose> {
    match node.text() {
        Some("client_auth") => Ok(ExtendedKeyUsagePurpose::ClientAuth),
        Some("server_auth") => Ok(ExtendedKeyUsagePurpose::ServerAuth),
        Some("code_signing") if for_config_server => Ok(ExtendedKeyUsagePurpose::CodeSigning),
        Some("email_protection") if for_config_server => Ok(ExtendedKeyUsagePurpose::EmailProtection),
        Some("timestamping") if for_config_server => Ok(ExtendedKeyUsagePurpose::TimeStamping),
        _ => Err(Fault::new("an extended key usage must be client_auth or server_auth").at(&node.at).into()),
    }
}

/// A CA that can sign.
pub(super) struct Authority<'k> {
    issuer: Issuer<'static, &'k KeyPair>,
    pem: String,
}

fn unusable(authority: &Node, part: &str) -> Faults {
    Fault::new(format!("its CA has no usable '{part}' in PEM")).at(&authority.at).into()
}

impl<'k> Authority<'k> {
    /// The private key in the value of the variable that an option `ca` names.
    pub fn key(value: &Node) -> Result<KeyPair> {
        let text = value.get("private_key").and_then(Node::as_str);
        text.and_then(|text| KeyPair::from_pem(text).ok()).ok_or_else(|| unusable(value, "private_key"))
    }

    /// Reads the certificate in that value, which must be that of `key`.
    pub fn read(value: &Node, key: &'k KeyPair) -> Result<Self> {
        let unusable = |part| unusable(value, part);
        let text = value.get("certificate").and_then(Node::as_str).unwrap_or_default();
        let der = pem::parse(text).map_err(|_| unusable("certificate"))?.into_contents();
        let issuer = Issuer::from_ca_cert_der(&der.as_slice().into(), key).map_err(|_| unusable("certificate"))?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&der).map_err(|_| unusable("certificate"))?;
        if parsed.public_key().subject_public_key.as_ref() != issuer.key().public_key_raw() {
            return Err(Fault::new("its CA's private key is not that of the CA's certificate").at(&value.at).into());
        }
        Ok(Self { issuer, pem: to_pem("CERTIFICATE", &der) })
    }
}
