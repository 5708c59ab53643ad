//! TLS with no set-up: the hub makes its own certificate, and an invite says which one that is.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, ServerConfig, SignatureScheme};
use rustls_platform_verifier::Verifier;
use sha2::{Digest, Sha256};

use crate::base::files;
use crate::base::os::system;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::net::client;

pub fn sha256(bytes: &[u8]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes))
}

/// The hub's certificate and its key.
pub struct Identity {
    certificate: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
}

impl Identity {
    /// It is made at first use, and lasts as long as its file.
    pub fn of(context: &Context) -> Result<Self> {
        let path = context.state_dir().join("hub").join("identity.pem");
        let _lock = files::lock_folder_of(&path)?;
        if !path.exists() {
            let made = rcgen::generate_simple_self_signed(["mcpsel-hub".to_owned()]).map_err(Problem::new)?;
            let pem = made.cert.pem() + &made.signing_key.serialize_pem();
            files::replace(&path, pem.as_bytes(), system::flush)?;
        }
        let read =
            || Some((CertificateDer::from_pem_file(&path).ok()?, PrivateKeyDer::from_pem_file(&path).ok()?));
        let (certificate, key) = read().ok_or_else(|| {
            Problem::new(format!("{} does not hold a certificate and its key", abbreviated(&path)))
                .help("restore it, or delete it and invite every machine again")
        })?;
        Ok(Self { certificate, key })
    }

    pub fn fingerprint(&self) -> String {
        sha256(&self.certificate)
    }

    pub fn into_server_config(self) -> Result<ServerConfig> {
        let builder =
            ServerConfig::builder_with_provider(client::crypto()).with_safe_default_protocol_versions();
        let builder = builder.map_err(Problem::new)?.with_no_client_auth();
        builder.with_single_cert(vec![self.certificate], self.key).map_err(Problem::new)
    }
}

/// Trusts the certificate with this fingerprint, and otherwise what a browser would trust for the host's
/// name, as it has to behind a reverse proxy. Any other fails with `ApplicationVerificationFailure`.
pub fn client_config(context: &Context, fingerprint: &str) -> Result<ClientConfig> {
    let fingerprint = fingerprint.to_owned();
    let crypto = client::crypto();
    let verifier = PinnedCertificate {
        fingerprint,
        authorities: client::extra_authorities(context),
        crypto: crypto.clone(),
    };
    let builder = ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions();
    let builder = builder.map_err(Problem::new)?.dangerous();
    Ok(builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

#[derive(Debug)]
struct PinnedCertificate {
    fingerprint: String,
    authorities: Vec<CertificateDer<'static>>,
    crypto: Arc<CryptoProvider>,
}

impl ServerCertVerifier for PinnedCertificate {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if sha256(certificate) == self.fingerprint {
            return Ok(ServerCertVerified::assertion());
        }
        // The system's certificates are read only now, since most hubs never need them.
        Verifier::new_with_extra_roots(self.authorities.clone(), self.crypto.clone())
            .and_then(|system| system.verify_server_cert(certificate, chain, name, ocsp, now))
            .map_err(|_| CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.crypto.signature_verification_algorithms;
        verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.crypto.signature_verification_algorithms;
        verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.crypto.signature_verification_algorithms.supported_schemes()
    }
}
