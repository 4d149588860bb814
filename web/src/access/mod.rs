//! Who may read. The history is as sensitive as the cluster's Secrets.

mod browser;
mod review;
mod sessions;
mod token;

use std::net::SocketAddr;
use std::path::PathBuf;

use http::{HeaderMap, StatusCode, header};

pub(crate) use self::browser::{check_site, harden};
use self::review::Reviewer;
pub(crate) use self::sessions::Sessions;
use self::token::TokenFile;
pub(crate) use self::token::read_token;
use crate::http_error::HttpError;

/// Far more than any OIDC token with many groups needs.
const LONGEST_TOKEN: usize = 16 << 10;

/// The credentials that a server accepts. With both ways set, either will do.
#[derive(Default)]
pub struct Credentials {
    /// A file that holds one shared token. It is read for each request, so it can be rotated.
    pub token_file: Option<PathBuf>,
    pub token_review: Option<TokenReview>,
}

/// Accepts the cluster's own tokens, from those who may list Secrets in every namespace.
pub struct TokenReview {
    pub client: kube::Client,
    /// Where set, only tokens minted for this audience are accepted.
    pub audience: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum AccessError {
    #[error("{0} can be reached from other machines, so callers must authenticate")]
    Exposed(SocketAddr),
    #[error("inside a cluster callers must authenticate even on loopback, which any port-forward reaches")]
    InCluster,
    #[error("{0}")]
    TokenFile(String),
}

/// A policy that is safe for the address it was made for.
pub struct Access {
    token_file: Option<TokenFile>,
    reviewer: Option<Reviewer>,
    pub(crate) sessions: Sessions,
}

impl Access {
    /// Fails where `address` needs credentials and none are given.
    pub fn new(
        address: SocketAddr,
        in_cluster: bool,
        credentials: Credentials,
    ) -> Result<Access, AccessError> {
        let access = Access {
            token_file: credentials.token_file.map(TokenFile::open).transpose()?,
            reviewer: credentials.token_review.map(Reviewer::new),
            sessions: Sessions::new(),
        };
        match access.is_open() {
            true if !address.ip().to_canonical().is_loopback() => Err(AccessError::Exposed(address)),
            true if in_cluster => Err(AccessError::InCluster),
            _ => Ok(access),
        }
    }

    /// Whether callers need no credentials.
    pub fn is_open(&self) -> bool {
        self.token_file.is_none() && self.reviewer.is_none()
    }

    pub(crate) fn reviews_tokens(&self) -> bool {
        self.reviewer.is_some()
    }

    /// Lets a request in by its bearer token or its session.
    pub(crate) async fn admit(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        if self.is_open() {
            return Ok(());
        }
        match bearer_token(headers).or_else(|| self.sessions.token(headers)) {
            Some(token) => self.verify(&token).await,
            None => Err(unauthorized("this server needs a token")),
        }
    }

    pub(crate) async fn verify(&self, token: &str) -> Result<(), HttpError> {
        if self.token_file.as_ref().is_some_and(|file| file.holds(token)) {
            return Ok(());
        }
        match &self.reviewer {
            Some(reviewer) if (1..=LONGEST_TOKEN).contains(&token.len()) => reviewer.review(token).await,
            _ => Err(unauthorized("the token was not accepted")),
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}

fn unauthorized(message: &str) -> HttpError {
    HttpError::new(StatusCode::UNAUTHORIZED, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_outside_a_cluster_may_go_without_credentials() {
        let open = |address: &str, in_cluster| {
            Access::new(address.parse().unwrap(), in_cluster, Credentials::default())
        };
        for loopback in ["127.0.0.1:80", "[::1]:80", "[::ffff:127.0.0.1]:80"] {
            assert!(open(loopback, false).unwrap().is_open());
            assert!(matches!(open(loopback, true), Err(AccessError::InCluster)));
        }
        for exposed in ["0.0.0.0:80", "[::]:80", "192.0.2.1:80"] {
            assert!(matches!(open(exposed, false), Err(AccessError::Exposed(_))));
        }
    }
}
