//! The credentials that the kube library does not use as kubectl does: certificates, token files and plugins.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use kube::Config;
use parking_lot::Mutex;
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use secrecy::ExposeSecret;

use super::plugin::{Issued, Plugin};

pub struct Credentials {
    certificate: Mutex<Option<Arc<CertifiedKey>>>,
    /// With the token that was last read from it.
    token_file: Option<(String, Mutex<HeaderValue>)>,
    plugin: Option<Arc<Plugin>>,
}

impl Credentials {
    /// Takes them out of `config`, and runs the plugin now, while no request's deadline is running.
    pub async fn take_from(config: &mut Config) -> Result<Credentials, String> {
        let user = &mut config.auth_info;
        let chain = pem(user.client_certificate_data.take().as_deref(), user.client_certificate.take())?;
        let key =
            pem(user.client_key_data.take().as_ref().map(|key| key.expose_secret()), user.client_key.take())?;
        let certificate = match (chain, key) {
            (Some(chain), Some(key)) => Some(certified(&chain, &key)?),
            (None, None) => None,
            _ => return Err("the kubeconfig has only one of a client certificate and its key".into()),
        };
        let token_file = match user.token_file.take().map(|path| (token_in(&path), path)) {
            Some((Ok(token), path)) => Some((path, Mutex::new(token))),
            Some((Err(why), _)) if user.token.is_none() => return Err(why),
            _ => None,
        };
        let has_others =
            certificate.is_some() || token_file.is_some() || user.token.is_some() || user.password.is_some();
        let exec = user.exec.take().filter(|_| !has_others);
        let plugin = exec.map(|exec| Plugin::shared(config.cluster_url.to_string(), exec));
        let credentials = Credentials { certificate: Mutex::new(certificate), token_file, plugin };
        credentials.present(&mut HeaderMap::new()).await?;
        Ok(credentials)
    }

    /// Readies them for one request, and gives what the plugin issued, if they are its.
    pub async fn present(&self, headers: &mut HeaderMap) -> Result<Option<Arc<Issued>>, String> {
        if let Some((path, last)) = &self.token_file {
            // It is rotated in place, and may be missing for a moment.
            let mut last = last.lock();
            *last = token_in(path).unwrap_or_else(|_| last.clone());
            headers.insert(AUTHORIZATION, last.clone());
        }
        let Some(plugin) = &self.plugin else { return Ok(None) };
        let issued = plugin.issued().await?;
        headers.extend(issued.token.clone().map(|token| (AUTHORIZATION, token)));
        self.certificate.lock().clone_from(&issued.certificate);
        Ok(Some(issued))
    }
}

impl ResolvesClientCert for Credentials {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.certificate.lock().clone()
    }

    fn has_certs(&self) -> bool {
        self.certificate.lock().is_some()
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credentials")
    }
}

fn pem(inline: Option<&str>, file: Option<String>) -> Result<Option<Vec<u8>>, String> {
    match (inline.filter(|data| !data.is_empty()), file.filter(|path| !path.is_empty())) {
        (Some(data), _) => BASE64_STANDARD
            .decode(data.split_whitespace().collect::<String>())
            .map(Some)
            .map_err(|_| "the kubeconfig's client certificate or key is not base64".into()),
        (None, Some(path)) => {
            std::fs::read(&path).map(Some).map_err(|error| format!("cannot read {path}: {error}"))
        }
        (None, None) => Ok(None),
    }
}

/// The certificate is left for the server to judge. rustls would refuse the X.509 v1 that `openssl x509 -req` makes.
pub fn certified(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, String> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok();
    let chain =
        chain.filter(|chain| !chain.is_empty()).ok_or("the client certificate is not in PEM format")?;
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| "the client key is not an unencrypted key in PEM format")?;
    let key = rustls::crypto::ring::sign::any_supported_type(&key)
        .map_err(|_| "the client key is not RSA of 2,048 bits or more, P-256, P-384 or Ed25519")?;
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}

fn token_in(path: &str) -> Result<HeaderValue, String> {
    let token = std::fs::read_to_string(path).map_err(|error| error.to_string());
    token.and_then(|token| bearer(&token)).map_err(|why| format!("cannot use the token file {path}: {why}"))
}

pub fn bearer(token: &str) -> Result<HeaderValue, String> {
    let header =
        Some(token.trim()).filter(|it| !it.is_empty()).and_then(|it| format!("Bearer {it}").parse().ok());
    let mut header: HeaderValue = header.ok_or("the token is not one line of text")?;
    header.set_sensitive(true);
    Ok(header)
}
