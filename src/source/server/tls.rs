//! TLS by libpq's rules: what `sslmode` checks, and where certificates are looked for.
//!
//! PostgreSQL's manual makes certificates that a browser would refuse: self-signed ones, ones of
//! X.509 version 1, and ones that name their host only in the common name. libpq takes them, so
//! they are taken here too.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, Version};

use super::conninfo::Conninfo;
use crate::text::shown;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub fn of(info: &Conninfo) -> Result<Self> {
        use Mode::*;
        let mode = info.choice(
            "sslmode",
            &[
                ("prefer", Prefer),
                ("disable", Disable),
                ("allow", Allow),
                ("require", Require),
                ("verify-ca", VerifyCa),
                ("verify-full", VerifyFull),
            ],
        )?;
        // Anyone can get a certificate from the system's authorities, so only its name proves anything.
        if info.get("sslrootcert") == Some("system") {
            let is_strict = mode == VerifyFull || info.get("sslmode").is_none();
            ensure!(is_strict, "sslrootcert=system needs sslmode=verify-full");
            return Ok(VerifyFull);
        }
        Ok(mode)
    }
}

pub(super) fn connector(info: &Conninfo, mode: Mode) -> Result<MakeRustlsConnect> {
    // The other provider adds post-quantum key exchange, but takes minutes to build.
    #[allow(deprecated)]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier {
        roots: roots(info, mode)?,
        checks_name: mode == Mode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let versions = match info.get("ssl_min_protocol_version") {
        Some(least) if least.eq_ignore_ascii_case("TLSv1.3") => &[&rustls::version::TLS13],
        _ => rustls::ALL_VERSIONS,
    };
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_protocol_versions(versions)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match info.file("sslcert", ".postgresql/postgresql.crt") {
        None => builder.with_no_client_auth(),
        Some(certificate) => {
            let path = info.file("sslkey", ".postgresql/postgresql.key");
            let path = path.context("a client certificate needs its key; name it with sslkey")?;
            let key = PrivateKeyDer::from_pem_file(&path).ok().with_context(|| {
                format!(
                    "cannot read a key from {}; it must be PEM, with no passphrase",
                    shown(&path)
                )
            })?;
            let key = provider.key_provider.load_private_key(key)?;
            let identity = CertifiedKey::new(certificates(&certificate)?, key);
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

/// As in libpq, a root certificate that exists is checked against, whatever the mode.
fn roots(info: &Conninfo, mode: Mode) -> Result<Option<Vec<CertificateDer<'static>>>> {
    if info.get("sslrootcert") == Some("system") {
        return Ok(Some(rustls_native_certs::load_native_certs().certs));
    }
    match info.file("sslrootcert", ".postgresql/root.crt") {
        Some(path) if path.exists() || mode >= Mode::VerifyCa => certificates(&path).map(Some),
        None if mode >= Mode::VerifyCa => bail!(
            "this sslmode needs a root certificate: put it in ~/.postgresql/root.crt, \
             or give sslrootcert=FILE or sslrootcert=system"
        ),
        _ => Ok(None),
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.with_context(|| format!("cannot read the certificates in {}", shown(path)))?;
    ensure!(!all.is_empty(), "{} holds no certificate in PEM form", shown(path));
    Ok(all)
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

fn parsed(certificate: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

impl Verifier {
    /// For a certificate that webpki will not take for a server's: it must be a root itself, or
    /// be signed by one that sets no conditions on what it signs.
    fn check_directly(
        &self,
        own: &Certificate,
        roots: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Error> {
        let validity = own.tbs_certificate.validity;
        let [start, end] =
            [validity.not_before, validity.not_after].map(|t| t.to_unix_duration().as_secs());
        if !(start..=end).contains(&now.as_secs()) {
            return Err(CertificateError::Expired.into());
        }
        let signed = own.tbs_certificate.to_der().unwrap_or_default();
        let vouches = |root: Certificate| {
            let about = &root.tbs_certificate;
            let is_authority = about.extensions.is_none()
                || about
                    .get::<BasicConstraints>()
                    .ok()
                    .flatten()
                    .is_some_and(|(_, limits)| limits.ca);
            let is_free = matches!(about.get::<NameConstraints>(), Ok(None));
            let key = about.subject_public_key_info.subject_public_key.raw_bytes();
            let has_signed = || {
                let mut algorithms = self.algorithms.all.iter();
                algorithms.any(|way| {
                    way.verify_signature(key, &signed, own.signature.raw_bytes()).is_ok()
                })
            };
            root == *own
                || (is_authority
                    && is_free
                    && about.subject == own.tbs_certificate.issuer
                    && has_signed())
        };
        let is_trusted = roots.iter().filter_map(|root| parsed(root).ok()).any(vouches);
        if is_trusted { Ok(()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }

    /// The handshake's proof that the server holds its certificate's key.
    fn check_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = parsed(certificate)?.tbs_certificate;
        let key = certificate.subject_public_key_info.subject_public_key.raw_bytes();
        let of_scheme =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = of_scheme.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|way| way.verify_signature(key, message, signed.signature()).is_ok()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }
}

/// It counts only if no alternative name is of the host's kind. A `*` stands for one label.
fn has_common_name(certificate: &Certificate, host: &str) -> bool {
    let parts = certificate.tbs_certificate.subject.0.iter().flat_map(|names| names.0.iter());
    let common = parts.filter(|part| part.oid == COMMON_NAME).map(|part| part.value.value()).next();
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let mut accepted = [host].into_iter().chain(wildcard.as_deref());
    let is_address = host.parse::<std::net::IpAddr>().is_ok();
    let is_of_its_kind = |name: &GeneralName| match name {
        GeneralName::IpAddress(_) => is_address,
        GeneralName::DnsName(_) => !is_address,
        _ => false,
    };
    let alternatives = certificate.tbs_certificate.get::<SubjectAltName>();
    alternatives
        .is_ok_and(|names| names.is_none_or(|(_, names)| !names.0.iter().any(is_of_its_kind)))
        && common
            .is_some_and(|common| accepted.any(|name| name.as_bytes().eq_ignore_ascii_case(common)))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let own = parsed(certificate)?;
        let limits = own.tbs_certificate.get::<BasicConstraints>().ok().flatten();
        let is_root = roots.contains(&certificate.clone().into_owned());
        let is_old = own.tbs_certificate.version == Version::V1;
        let modern = ParsedCertificate::try_from(certificate);
        if is_old || is_root || limits.is_some_and(|(_, limits)| limits.ca) {
            self.check_directly(&own, roots, now)?;
        } else {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            let modern = modern.as_ref().map_err(Clone::clone)?;
            verify_server_cert_signed_by_trust_anchor(
                modern,
                &store,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name && !has_common_name(&own, &name.to_str()) {
            verify_server_name(&modern.map_err(|_| CertificateError::NotValidForName)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.check_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parsed(certificate)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        crypto::verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
