//! Keeps secret values off the disk.
//!
//! A value is replaced by a keyed hash, `redacted:<key id>:<digest>`, so that a change still shows.
//! Free text gets the fixed [`MASK`]. Redacting twice changes nothing more.

mod body;
mod command;
mod embedded;
pub mod encoded;
mod key;
mod manifest;
mod message;
mod path;
#[cfg(test)]
mod tests;
mod text;

use std::sync::Arc;

pub use command::{mask_command, names_a_credential};
pub use embedded::is_message;
pub use key::{Key, ShortKey, holds_hash, is_hash, under_different_keys};
pub use path::{InvalidPath, SecretPath};
pub use text::{MASK, is_stand_in, mask, mask_prose};

use self::body::Pass;
use self::encoded::Decoder;
use crate::{Json, LogLine, ObjectKey, Record, Request, Revision};

/// Credentials in built-in kinds other than Secret.
const BUILT_IN: [&str; 6] = [
    "serviceaccounts:status.token",
    "tokenreviews.authentication.k8s.io:spec.token",
    "tokenreviews.oauth.openshift.io:spec.token",
    "oauthclients.oauth.openshift.io:secret",
    "oauthclients.oauth.openshift.io:additionalSecrets",
    "routes.route.openshift.io:spec.tls.key",
];

/// Mutating webhooks' patches are logged in annotations with this prefix.
const WEBHOOK_PATCH: &str = "patch.webhook.admission.k8s.io/";

/// Cheap to clone. A record that holds nothing secret is only scanned, and keeps its bytes.
#[derive(Clone, Debug)]
pub struct Redactor {
    key: Option<Key>,
    paths: Arc<[SecretPath]>,
}

impl Redactor {
    pub fn new(key: Key) -> Redactor {
        Redactor { key: Some(key), ..Redactor::keyless() }
    }

    /// For records on their way out of a store, which an earlier release may have written. A reader has no
    /// key, so what is still in clear becomes [`MASK`]; hashes stay as they are.
    pub fn keyless() -> Redactor {
        Redactor { key: None, paths: BUILT_IN.iter().filter_map(|path| path.parse().ok()).collect() }
    }

    /// Also hashes the values at these paths.
    pub fn with_paths(self, paths: impl IntoIterator<Item = SecretPath>) -> Redactor {
        Redactor { paths: self.paths.iter().cloned().chain(paths).collect(), ..self }
    }

    pub fn record(&self, record: &mut Record) {
        match record {
            Record::Revision(revision) => self.revision(revision),
            Record::Request(request) => self.request(request),
            Record::Log(line) => self.log_line(line),
            Record::Discovery(_) | Record::Coverage(_) | Record::Cluster(_) => {}
        }
    }

    pub fn revision(&self, revision: &mut Revision) {
        if let Some(body) = &mut revision.body {
            self.body(&revision.key, body);
        }
    }

    /// Redacts the body of the object at `key`, or a list, patch or reply about it.
    pub fn body(&self, key: &ObjectKey, body: &mut Json) {
        self.pass(key, &Decoder::default()).json(body);
    }

    pub fn request(&self, request: &mut Request) {
        let decoder = Decoder::default();
        let mut pass = self.pass(&request.key, &decoder);
        // The request goes first, so that its values are known when the reply quotes them.
        request.request_body.iter_mut().chain(&mut request.response_body).for_each(|body| pass.json(body));
        // Only the object that a patch made shows that no Secret's manifest is in it.
        pass.is_partial = pass.found_manifest || request.response_body.is_none() || request.failed();
        // And again, for what only the reply tells: that, or a value which an annotation repeats.
        if request.verb == "patch" && (pass.is_partial || pass.secrets().next().is_some()) {
            request.request_body.iter_mut().for_each(|body| pass.json(body));
        }
        if let Some(outcome) = &mut request.outcome {
            for text in outcome.causes.iter_mut().chain([&mut outcome.message]) {
                pass.message(text, outcome.code);
            }
        }
        for (_, patch) in request.annotations.iter_mut().filter(|(name, _)| name.starts_with(WEBHOOK_PATCH)) {
            pass.webhook_patch(patch);
        }
        // Only these carry a command line or another server's query.
        if matches!(request.subresource.as_str(), "exec" | "proxy")
            || request.key.resource.resource.is_empty()
        {
            command::mask_uri(&mut request.uri);
        }
    }

    pub fn log_line(&self, line: &mut LogLine) {
        let decoder = Decoder::default();
        for text in [&mut line.text, &mut line.message, &mut line.error] {
            mask_prose(text, &decoder);
        }
    }

    fn pass<'a>(&'a self, key: &'a ObjectKey, decoder: &'a Decoder) -> Pass<'a> {
        let paths = self.paths.iter().filter(|path| path.applies_to(&key.resource)).collect();
        Pass::new(self.key.as_ref(), key, paths, decoder)
    }
}
