//! What a request says about who sent it and what it hit.

use std::time::Duration;

use kinquest_model::answer::{Citation, CitationKind, RequestNote, short_user};
use kinquest_model::{Omission, Ref, Request, Source, Span, service_account};
use serde::Deserialize;

use super::platform;

/// How far off a log shipper's time may be.
pub const SHIPPER_SLACK: Duration = Duration::from_secs(5);

/// How long after the witness has seen a request its write follows, as a rule.
const ADMISSION: Duration = Duration::from_millis(100);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplyMetadata {
    pub uid: String,
    pub resource_version: String,
    pub deletion_timestamp: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    metadata: ReplyMetadata,
}

fn metadata_of(object: &str) -> Option<ReplyMetadata> {
    serde_json::from_str::<Reply>(object).ok().map(|reply| reply.metadata)
}

pub trait Reading {
    fn request(&self) -> &Request;

    fn username(&self) -> &str {
        &self.request().actor().username
    }

    /// The account and the pod, since several controllers can share an account.
    fn sender(&self) -> (&str, Option<&str>) {
        (self.username(), self.request().actor().extra_value("authentication.kubernetes.io/pod-uid"))
    }

    /// It succeeded, and nothing shows it to be a dry run.
    fn took_effect(&self) -> bool {
        self.request().succeeded() && !self.request().is_dry_run()
    }

    /// The same, allowing for a witnessed request, whose outcome is unknown.
    fn may_have_taken_effect(&self) -> bool {
        self.took_effect() || (self.request().outcome.is_none() && !self.request().is_dry_run())
    }

    /// A create, or an apply or update that found no object.
    fn is_creation(&self) -> bool {
        let request = self.request();
        (request.verb == "create" || request.code() == Some(201)) && request.subresource.is_empty()
    }

    /// Its span, widened where its times are not the API server's own.
    fn possible_span(&self) -> Span {
        let request = self.request();
        request.span().widened(match request.source {
            _ if request.omissions.contains(&Omission::ExactTime) => SHIPPER_SLACK,
            Source::Witness => ADMISSION,
            _ => Duration::ZERO,
        })
    }

    /// The name under which `managedFields` lists its writes; `None` where the record does not tell.
    fn field_manager(&self) -> Option<String> {
        let request = self.request();
        let program =
            request.user_agent.split('/').next().filter(|_| !request.omissions.contains(&Omission::Query));
        let named = request.query_parameter("fieldManager").filter(|name| !name.is_empty());
        named.or(program.filter(|name| !name.is_empty()).map(str::to_owned))
    }

    /// A delete that was answered with a Status, which is how the API server says that nothing held the object.
    fn removes_at_once(&self) -> bool {
        let request = self.request();
        request.verb == "delete"
            && self.took_effect()
            && request.outcome.as_ref().is_some_and(|it| !it.uid.is_empty())
    }

    fn hit_terminating(&self) -> bool {
        self.is_creation()
            && self.request().code() == Some(409)
            && self.request().message().contains("is being deleted")
    }

    fn reply(&self) -> Option<ReplyMetadata> {
        metadata_of(self.request().response_body.as_ref()?.head()).filter(|metadata| !metadata.uid.is_empty())
    }

    /// Whether a `deletecollection` selected an object that had no stamp yet, where the reply was logged.
    fn was_first_to_select(&self, uid: &str) -> Option<bool> {
        let item = self.request().response_body.as_ref()?.item(uid)?;
        Some(item.and_then(metadata_of).is_some_and(|it| it.deletion_timestamp.is_none()))
    }

    /// The UID of the object that it hit, where the record gives one.
    fn carried_uid(&self) -> Option<String> {
        let request = self.request();
        let stated = [request.outcome.as_ref().map_or("", |outcome| &outcome.uid), &request.uid];
        // A create may carry the UID of the object that it was copied from.
        let stated = stated.into_iter().find(|uid| !uid.is_empty()).filter(|_| request.verb != "create");
        let precondition = || request.delete_options()["preconditions"]["uid"].as_str().map(str::to_owned);
        let replied = || self.reply().filter(|_| !request.is_eviction()).map(|reply| reply.uid);
        stated.map(str::to_owned).or_else(precondition).or_else(replied)
    }

    /// Whether it carries no other life's UID.
    fn is_about(&self, object: &Ref) -> bool {
        object.uid.as_ref().is_none_or(|own| self.carried_uid().is_none_or(|uid| uid == *own))
    }

    /// The part of Kubernetes that sent it, such as `replicaset-controller`, `kubelet` or `kube-scheduler`.
    fn platform_part(&self) -> Option<&str> {
        let agent = &self.request().user_agent;
        // A person can borrow a controller's account.
        let is_borrowed = is_command_line(agent) && service_account(self.username()).is_some();
        platform::part(self.username(), agent).filter(|_| !is_borrowed)
    }

    /// A program that reconciles, as opposed to a person, a script or a test, whatever account those have.
    fn is_controller(&self) -> bool {
        let agent = &self.request().user_agent;
        let is_system = self.username().starts_with("system:") && self.username() != "system:admin";
        // An operator that is run from a laptop has a person's credentials.
        let is_own_build = agent.ends_with("kubernetes/$Format") || agent.starts_with("kopf/");
        (is_system || is_own_build) && !is_command_line(agent) && !is_test(agent)
    }

    fn note(&self) -> RequestNote {
        let request = self.request();
        RequestNote {
            audit_id: request.id.clone(),
            received: request.received,
            verb: request.verb.clone(),
            uri: request.uri.clone(),
            user: self.username().to_owned(),
            source: request.source,
            code: request.code(),
            message: Some(request.message().to_owned()).filter(|message| !message.is_empty()),
        }
    }

    /// The verb as people say it: `delete`, `eviction`, `patch of status`.
    fn action(&self) -> String {
        let request = self.request();
        match request.subresource.as_str() {
            "" => request.verb.clone(),
            subresource @ ("eviction" | "exec" | "attach" | "portforward" | "binding") => {
                subresource.to_owned()
            }
            subresource => format!("{} of {subresource}", request.verb),
        }
    }

    fn cite(&self, object: &Ref) -> Citation {
        let request = self.request();
        let outcome = match (request.code(), request.source) {
            (Some(code), _) => format!(" ({code})"),
            (None, Source::Witness) => " (seen at admission)".to_owned(),
            (None, _) => String::new(),
        };
        Citation {
            kind: CitationKind::Request,
            time: request.received,
            summary: format!("{} by {}{outcome}", self.action(), short_user(self.username())),
            object: Some(object.clone()),
            resource_version: None,
            request: Some(self.note()),
        }
    }
}

/// Drops what the witness saw of requests that the audit log has too, with their outcome.
pub fn without_twins<T>(mut all: Vec<T>, request: impl Fn(&T) -> &Request) -> Vec<T> {
    let audited = all.iter().map(&request).filter(|it| it.source == Source::Audit);
    let users: Vec<String> = audited.map(|it| it.username().to_owned()).collect();
    all.retain(|it| {
        request(it).source == Source::Audit || !users.iter().any(|user| user == request(it).username())
    });
    all
}

impl Reading for Request {
    fn request(&self) -> &Request {
        self
    }
}

pub fn is_command_line(user_agent: &str) -> bool {
    ["kubectl", "oc/", "k9s", "curl", "Helm", "helm"].iter().any(|tool| user_agent.starts_with(tool))
}

/// A `go test` binary, by its user agent or its field manager.
pub fn is_test(program: &str) -> bool {
    program.split('/').next().is_some_and(|name| name.ends_with(".test"))
}
