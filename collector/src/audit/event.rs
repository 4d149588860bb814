//! One `audit.k8s.io` Event, and the request that it stands for.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Datelike, Utc};
use kinquest_model::{
    GroupResource, Json, Level, ObjectKey, Omission, Outcome, Request, Source, Span, Time, User,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::AuditError;
use super::uri::Address;

/// What AKS puts in place of a large body.
const SKIPPED_BODY: &str = "\"skipped-too-big-size-object\"";
const TRUNCATED: &str = "audit.k8s.io/truncated";

/// Bodies are only scanned. Fields that a request owns are read straight into their final form.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Event<'a> {
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    level: Cow<'a, str>,
    /// OpenShift's log forwarder puts a severity in `level`.
    #[serde(rename = "k8s_audit_level", alias = "openshift_audit_level")]
    forwarded_level: Option<String>,
    #[serde(rename = "auditID")]
    id: String,
    #[serde(borrow)]
    stage: Cow<'a, str>,
    #[serde(rename = "requestURI")]
    uri: String,
    verb: String,
    user: Option<User>,
    impersonated_user: Option<User>,
    #[serde(rename = "sourceIPs")]
    source_ips: Vec<String>,
    user_agent: String,
    #[serde(borrow)]
    object_ref: Option<ObjectRef<'a>>,
    response_status: Option<Status>,
    #[serde(borrow)]
    request_object: Option<&'a RawValue>,
    #[serde(borrow)]
    response_object: Option<&'a RawValue>,
    #[serde(borrow)]
    request_received_timestamp: Cow<'a, str>,
    #[serde(borrow)]
    stage_timestamp: Cow<'a, str>,
    /// The only time in the oldest events, in whole seconds.
    #[serde(borrow)]
    timestamp: Option<&'a RawValue>,
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectRef<'a> {
    #[serde(borrow)]
    resource: Cow<'a, str>,
    #[serde(borrow)]
    namespace: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    api_group: Cow<'a, str>,
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    uid: String,
    resource_version: String,
    subresource: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    kind: String,
    code: u16,
    reason: String,
    message: String,
    details: Option<Details>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    uid: String,
    causes: Vec<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cause {
    message: String,
}

pub(crate) enum Entry {
    /// Not yet redacted.
    Request(Box<Request>),
    /// The `RequestReceived` stage, which only shows that the log was being written.
    Received(Time),
}

impl Entry {
    /// The time that this entry shows the log to cover. A watch is logged long after it was received.
    pub fn logged(&self) -> Span {
        const BRIEF: Duration = Duration::from_secs(5);
        match self {
            Entry::Received(time) => Span::instant(*time),
            Entry::Request(request) if request.span().length() <= BRIEF => request.span(),
            Entry::Request(request) => Span::instant(request.completed),
        }
    }
}

impl<'a> Event<'a> {
    pub fn parse(json: &'a str) -> Result<Event<'a>, AuditError> {
        Ok(serde_json::from_str(json)?)
    }

    /// An EventList in plain `v1` holds core Events.
    pub fn is_list(&self) -> bool {
        self.kind == "EventList" && self.api_version.starts_with("audit.k8s.io/")
    }

    pub fn is_forwarded(&self) -> bool {
        self.forwarded_level.is_some()
    }

    /// `shipped` is an envelope's time, which stands in where the event has lost its own.
    pub fn into_entry(self, shipped: Option<Time>) -> Result<Entry, AuditError> {
        if self.verb.is_empty() || (self.uri.is_empty() && self.object_ref.is_none()) {
            return Err(AuditError::NotAudit);
        }
        let (received, is_exact) = self.received(shipped).ok_or(AuditError::NoTime)?;
        if self.stage == "RequestReceived" {
            return Ok(Entry::Received(received));
        }
        let sent = [self.request_object, self.response_object];
        let [request_body, response_body] = sent.map(|it| it.filter(|body| body.get() != SKIPPED_BODY));
        let was_skipped = sent.iter().flatten().any(|body| body.get() == SKIPPED_BODY);
        let level = self.level();
        let (address, uid, resource_version) = match self.object_ref.filter(|it| !it.resource.is_empty()) {
            Some(object) => (object.address(), object.uid, object.resource_version),
            None => (Address::of(&self.uri).unwrap_or_default(), String::new(), String::new()),
        };
        let mut request = Box::new(Request {
            received,
            completed: time(&self.stage_timestamp).map_or(received, |time| received.max(time)),
            source: Source::Audit,
            id: self.id,
            level,
            unfinished: self.stage == "ResponseStarted",
            verb: self.verb,
            uri: self.uri,
            user: self.user.unwrap_or_default(),
            impersonated: self.impersonated_user.filter(|user| !user.username.is_empty()),
            source_ips: self.source_ips,
            user_agent: self.user_agent,
            key: address.key,
            api_version: address.api_version,
            subresource: address.subresource,
            uid,
            resource_version,
            outcome: outcome(self.response_status, response_body),
            dry_run: false,
            finalizers: None,
            annotations: self.annotations,
            omissions: Vec::new(),
            request_body: request_body.map(Json::from),
            response_body: response_body.map(Json::from),
        });
        if request.verb == "create" && request.key.name.is_empty() {
            request.key.name =
                [response_body, request_body].into_iter().flatten().find_map(name_in).unwrap_or_default();
        }
        // For an aggregated API, the server that only passes the request on logs no bodies at any level.
        let lacks_reply = level == Level::RequestResponse
            && response_body.is_none()
            && request.is_write()
            && request.succeeded();
        if was_skipped || lacks_reply || request.annotations.get(TRUNCATED).is_some_and(|it| it == "true") {
            request.omissions.push(Omission::Bodies);
        }
        if !is_exact {
            request.omissions.push(Omission::ExactTime);
        }
        Ok(Entry::Request(request))
    }

    /// With whether it is the API server's own time, finer than a second.
    fn received(&self, shipped: Option<Time>) -> Option<(Time, bool)> {
        if let Some(time) = time(&self.request_received_timestamp) {
            return Some((
                time,
                self.request_received_timestamp.contains('.') || self.stage_timestamp.contains('.'),
            ));
        }
        let coarse = || serde_json::from_str(self.timestamp?.get()).ok();
        time(&self.stage_timestamp).or_else(coarse).or(shipped).filter(is_possible).map(|time| (time, false))
    }

    fn level(&self) -> Level {
        match self.forwarded_level.as_deref().unwrap_or(&self.level) {
            "RequestResponse" => Level::RequestResponse,
            "Request" => Level::Request,
            _ if self.response_object.is_some() => Level::RequestResponse,
            _ if self.request_object.is_some() => Level::Request,
            _ => Level::Metadata,
        }
    }
}

impl ObjectRef<'_> {
    fn address(&self) -> Address {
        // The oldest events have the group in `apiVersion`.
        let (group, version) =
            self.api_version.split_once('/').unwrap_or((&self.api_group, &self.api_version));
        Address {
            key: ObjectKey::new(GroupResource::new(group, &self.resource), &self.namespace, &self.name),
            api_version: Address::api_version(group, version),
            subresource: self.subresource.clone(),
        }
    }
}

/// Kubernetes did not run before 2014. A time outside this century is a zero, a placeholder or damage.
pub(crate) fn is_possible(time: &Time) -> bool {
    (2014..2100).contains(&time.utc().year())
}

/// A pipeline that parsed the event may write its zone as `+0000`.
fn time(text: &str) -> Option<Time> {
    let time = text.parse().or_else(|_| text.parse::<DateTime<Utc>>().map(Time::from));
    time.ok().filter(is_possible)
}

/// Before 1.24, and on GKE, the details of a Status are only in the reply's body.
fn outcome(status: Option<Status>, reply: Option<&RawValue>) -> Option<Outcome> {
    const LARGEST_STATUS: usize = 16 << 10;
    let status = status.filter(|status| status.code != 0)?;
    let code = status.code;
    let reply = reply.map(RawValue::get).filter(|_| status.details.is_none());
    let reply = reply.filter(|text| text.len() <= LARGEST_STATUS && text.contains("\"Status\""));
    let fuller =
        reply.and_then(|text| serde_json::from_str::<Status>(text).ok()).filter(|it| it.kind == "Status");
    let Status { reason, message, details, .. } = fuller.unwrap_or(status);
    let Details { uid, causes } = details.unwrap_or_default();
    let causes = causes.into_iter().map(|cause| cause.message).filter(|text| !text.is_empty()).collect();
    Some(Outcome { code, reason, message, uid, causes })
}

fn name_in(body: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    #[derive(Deserialize)]
    struct Object {
        metadata: Named,
    }
    serde_json::from_str::<Object>(body.get()).ok().map(|it| it.metadata.name).filter(|name| !name.is_empty())
}
