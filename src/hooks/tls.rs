//! The TLS settings of a client.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::error::Result;
use crate::steps::values::Tls;

/// What a client checks a server with, and shows it.
pub struct Pems {
    /// Without one, the system's roots.
    pub ca: Option<Vec<u8>>,
    pub certificate: Option<Vec<u8>>,
    pub key: Option<Vec<u8>>,
    pub server_name: Option<String>,
    pub insecure: bool,
}

/// An error names the setting and not the path, since a likely mistake is to give the secret in place of its file.
pub fn read(setting: &str, path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| format!("cannot read the file that `{setting}` names: {error}"))
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>> {
    let parsed: std::result::Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    parsed.map_err(|_| format!("the {what} is not PEM"))
}

impl Pems {
    pub fn read(tls: &Tls) -> Result<Pems> {
        let optional = |setting, path: Option<&Path>| path.map(|path| read(setting, path)).transpose();
        Ok(Pems {
            ca: optional("ca", tls.ca.as_deref())?,
            certificate: optional("certificate", tls.certificate.as_deref())?,
            key: optional("key", tls.key.as_deref())?,
            server_name: tls.server_name.clone(),
            insecure: tls.insecure,
        })
    }

    /// A client that is not `encrypted` needs no roots, which the system may lack.
    pub fn client_config(&self, encrypted: bool) -> Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        match &self.ca {
            Some(pem) => drop(roots.add_parsable_certificates(certificates(pem, "CA")?)),
            None if self.insecure || !encrypted => {}
            None => drop(roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs)),
        }
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far smaller and quicker to build")]
        let provider = rustls::crypto::ring::default_provider();
        let any_certificate = AnyCertificate(provider.signature_verification_algorithms);
        let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?.with_root_certificates(roots);
        let mut config = match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let key =
                    PrivateKeyDer::from_pem_slice(key).map_err(|_| "the client's key is not a PEM private key")?;
                let config = builder.with_client_auth_cert(certificates(certificate, "client's certificate")?, key);
                config.map_err(|error| format!("cannot use the client's certificate: {error}"))?
            }
            _ => return Err("a client's certificate and its key must be given together".to_owned()),
        };
        if self.insecure {
            config.dangerous().set_certificate_verifier(Arc::new(any_certificate));
        }
        Ok(config)
    }
}

/// What `insecure` asks for. The server must still hold the key of the certificate that it shows.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
