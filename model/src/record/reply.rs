//! What the reply to a request shows of the objects that it touched.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Change, Json, ObjectKey, Request, Revision, Source};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply<'a> {
    kind: String,
    api_version: String,
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: String,
    uid: String,
    resource_version: String,
    deletion_timestamp: Option<String>,
    deletion_grace_period_seconds: Option<i64>,
    finalizers: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamespaceSpec {
    finalizers: Vec<String>,
}

impl Reply<'_> {
    /// Whether a finalizer or a grace period keeps the object once it is deleted.
    fn is_held(&self, key: &ObjectKey) -> bool {
        let spec = self.spec.filter(|_| key.resource.is("namespaces"));
        let spec = spec.and_then(|spec| serde_json::from_str::<NamespaceSpec>(spec.get()).ok());
        self.metadata.finalizers.as_ref().is_some_and(|names| !names.is_empty())
            || self.metadata.deletion_grace_period_seconds.is_some_and(|seconds| seconds > 0)
            || spec.is_some_and(|spec| !spec.finalizers.is_empty())
    }
}

/// Subresources whose reply is the whole object.
const WHOLE_OBJECT: [&str; 6] = ["", "status", "finalize", "approval", "ephemeralcontainers", "resize"];

impl Request {
    /// The revisions that this request's reply shows. They are derived for projections, never logged.
    ///
    /// A dry run shows none. The reply to dropping the last finalizer reuses an older version with
    /// another body, so it shows only that the object is gone.
    pub fn observations(&self) -> Vec<Revision> {
        let Some(body) = &self.response_body else { return Vec::new() };
        let is_effective =
            self.succeeded() && self.is_write() && !self.may_hide_dry_run() && !self.is_dry_run();
        if !is_effective || !WHOLE_OBJECT.contains(&self.subresource.as_str()) {
            return Vec::new();
        }
        // Only a Namespace is held by anything outside its metadata.
        let text = if self.key.resource.is("namespaces") { body.text() } else { body.head() };
        let Ok(reply) = serde_json::from_str::<Reply>(text) else { return Vec::new() };
        match self.verb.as_str() {
            "deletecollection" => self.victims(&reply),
            _ => self.subject(&reply, body).into_iter().collect(),
        }
    }

    fn subject(&self, reply: &Reply, body: &Json) -> Option<Revision> {
        if reply.kind == "Status" && reply.metadata.uid.is_empty() {
            let uid = &self.outcome.as_ref()?.uid;
            let removed = self.verb == "delete" && !uid.is_empty() && !self.key.name.is_empty();
            return removed.then(|| self.disappearance(self.key.clone(), uid, ""));
        }
        if reply.metadata.uid.is_empty() {
            return None;
        }
        let is_partial = reply.kind == "PartialObjectMetadata";
        let is_leaving = self.verb == "delete" || reply.metadata.deletion_timestamp.is_some();
        // Without its spec, a Namespace does not show all that holds it.
        if is_leaving && !reply.is_held(&self.key) && !(is_partial && self.key.resource.is("namespaces")) {
            let kind = if is_partial { "" } else { &reply.kind };
            return Some(self.disappearance(self.key_of(reply), &reply.metadata.uid, kind));
        }
        let change = if self.verb == "create" { Change::Added } else { Change::Modified };
        (!is_partial && !reply.metadata.resource_version.is_empty())
            .then(|| self.state(reply, change, body.clone()))
    }

    /// The reply lists its victims as they were before; those that nothing holds are gone.
    fn victims(&self, list: &Reply) -> Vec<Revision> {
        let kind = list.kind.strip_suffix("List").unwrap_or_default();
        let mut seen = Vec::new();
        for raw in list.items.iter().flatten() {
            let Ok(mut item) = serde_json::from_str::<Reply>(raw.get()) else { continue };
            if item.metadata.uid.is_empty() {
                continue;
            }
            let is_partial = kind == "PartialObjectMetadata";
            let body = match item.kind.is_empty() {
                true => Json::typed(raw, &list.api_version, kind),
                false => Json::from(*raw),
            };
            item.kind = if is_partial { String::new() } else { kind.to_owned() };
            item.api_version.clone_from(&list.api_version);
            if !is_partial {
                seen.push(Revision { time: self.received, ..self.state(&item, Change::Listed, body) });
            }
            // Pods get their grace period, and a propagation policy adds a finalizer, only now.
            if !item.is_held(&self.key) && !self.key.resource.is("pods") && !self.adds_finalizer() {
                seen.push(self.disappearance(self.key_of(&item), &item.metadata.uid, &item.kind));
            }
        }
        seen
    }

    fn adds_finalizer(&self) -> bool {
        let in_body = self.delete_options()["propagationPolicy"].as_str().map(str::to_owned);
        let policy = in_body.or_else(|| self.query_parameter("propagationPolicy"));
        policy.is_some_and(|policy| policy != "Background")
    }

    fn key_of(&self, reply: &Reply) -> ObjectKey {
        ObjectKey::new(self.key.resource.clone(), &reply.metadata.namespace, &reply.metadata.name)
    }

    fn state(&self, reply: &Reply, change: Change, body: Json) -> Revision {
        Revision {
            change,
            api_version: reply.api_version.clone(),
            resource_version: reply.metadata.resource_version.clone(),
            body: Some(body),
            ..self.disappearance(self.key_of(reply), &reply.metadata.uid, &reply.kind)
        }
    }

    fn disappearance(&self, key: ObjectKey, uid: &str, kind: &str) -> Revision {
        Revision {
            time: self.completed,
            source: Source::Audit,
            change: Change::Deleted,
            since: None,
            relisted: false,
            key,
            api_version: self.api_version.clone(),
            kind: kind.to_owned(),
            uid: uid.to_owned(),
            resource_version: String::new(),
            body: None,
        }
    }
}
