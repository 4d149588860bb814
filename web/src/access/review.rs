//! Asks the API server whose token this is, and whether they may list every Secret.

use std::time::Duration;

use http::StatusCode;
use k8s_openapi::api::authentication::v1::{self as authentication, UserInfo};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::{Api, PostParams};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use super::{TokenReview, unauthorized};
use crate::http_error::HttpError;
use crate::recent::Recent;

/// How long access outlasts its revocation, on top of the API server's own caches.
const ALLOWED_FOR: Duration = Duration::from_secs(30);
const REFUSED_FOR: Duration = Duration::from_secs(3);
const DEADLINE: Duration = Duration::from_secs(15);
/// Anyone can cause a review, so they are rationed to spare the API server.
const REVIEWS_AT_ONCE: usize = 4;

pub(super) struct Reviewer {
    settings: TokenReview,
    // Apart, so that a stream of wrong tokens cannot push out the right ones.
    allowed: Recent<[u8; 32], ()>,
    refused: Recent<[u8; 32], HttpError>,
    running: Semaphore,
}

impl Reviewer {
    pub fn new(settings: TokenReview) -> Reviewer {
        Reviewer {
            settings,
            allowed: Recent::new(1024, ALLOWED_FOR),
            refused: Recent::new(1024, REFUSED_FOR),
            running: Semaphore::new(REVIEWS_AT_ONCE),
        }
    }

    pub async fn review(&self, token: &str) -> Result<(), HttpError> {
        let digest: [u8; 32] = Sha256::digest(token).into();
        if self.allowed.get(&digest).is_some() {
            return Ok(());
        }
        if let Some(refusal) = self.refused.get(&digest) {
            return Err(refusal);
        }
        let asked = tokio::time::timeout(DEADLINE, self.ask(token)).await;
        let outcome = asked.unwrap_or_else(|_| Err(unavailable("no reply in time")));
        match &outcome {
            Ok(()) => self.allowed.put(digest, ()),
            Err(refusal) => self.refused.put(digest, refusal.clone()),
        }
        outcome
    }

    async fn ask(&self, token: &str) -> Result<(), HttpError> {
        let _place = self.running.acquire().await;
        let user = self.authenticate(token).await?;
        let name = user.username.clone().unwrap_or_default();
        if self.may_list_secrets(user).await? {
            tracing::debug!(user = name, "let a caller in");
            return Ok(());
        }
        tracing::info!(user = name, "refused a caller who may not list Secrets cluster-wide");
        Err(HttpError::new(StatusCode::FORBIDDEN, format!("{name} may not list Secrets in all namespaces"))
            .hint("the history is as sensitive as the cluster, so reading it needs that permission")
            .hint("check with: kubectl auth can-i list secrets --all-namespaces"))
    }

    async fn authenticate(&self, token: &str) -> Result<UserInfo, HttpError> {
        let audience = &self.settings.audience;
        let spec = authentication::TokenReviewSpec {
            token: token.to_owned().into(),
            audiences: audience.clone().map(|audience| vec![audience]),
        };
        let review = authentication::TokenReview { spec, ..Default::default() };
        let reviews = Api::all(self.settings.client.clone());
        let reviewed = reviews.create(&PostParams::default(), &review).await.map_err(unavailable)?;
        let status = reviewed.status.unwrap_or_default();
        // An authenticator that ignores audiences accepts the token without naming ours.
        let is_for_us =
            audience.as_ref().is_none_or(|own| status.audiences.iter().flatten().any(|a| a == own));
        match (status.user, audience) {
            (Some(user), _) if status.authenticated == Some(true) && is_for_us => Ok(user),
            (_, None) => Err(unauthorized("the cluster did not accept the token")),
            (_, Some(audience)) => Err(unauthorized("the cluster did not accept the token")
                .hint(format!("mint one with: kubectl create token ACCOUNT --audience {audience}"))),
        }
    }

    async fn may_list_secrets(&self, user: UserInfo) -> Result<bool, HttpError> {
        let spec = SubjectAccessReviewSpec {
            user: user.username,
            uid: user.uid,
            groups: user.groups,
            extra: user.extra,
            resource_attributes: Some(ResourceAttributes {
                verb: Some("list".into()),
                resource: Some("secrets".into()),
                ..Default::default()
            }),
            ..Default::default()
        };
        let review = SubjectAccessReview { spec, ..Default::default() };
        let reviews = Api::all(self.settings.client.clone());
        let reviewed = reviews.create(&PostParams::default(), &review).await.map_err(unavailable)?;
        Ok(reviewed.status.is_some_and(|status| status.allowed))
    }
}

/// The cause goes to the log only, because the caller is still a stranger.
fn unavailable(cause: impl std::fmt::Display) -> HttpError {
    tracing::warn!("cannot review a token: {cause}");
    HttpError::new(StatusCode::SERVICE_UNAVAILABLE, "the token could not be checked with the API server")
        .hint("the server's log has the cause; its account needs the system:auth-delegator role")
}
