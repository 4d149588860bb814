//! What a request says about who sent it and what it hit.

use kinquest_model::answer::{Citation, CitationKind, RequestNote, short_user};
use kinquest_model::{Ref, Request, Source, service_account};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplyMetadata {
    pub uid: String,
    pub resource_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    metadata: ReplyMetadata,
    items: Option<Vec<Reply>>,
}

fn parse_reply(request: &Request) -> Option<Reply> {
    serde_json::from_str(request.response_body.as_ref()?.text()).ok()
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

    fn is_creation(&self) -> bool {
        self.request().verb == "create" && self.request().subresource.is_empty()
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
        parse_reply(self.request()).map(|reply| reply.metadata).filter(|metadata| !metadata.uid.is_empty())
    }

    /// The UIDs that a `deletecollection`'s reply lists, where it was logged.
    fn victims(&self) -> Option<Vec<String>> {
        Some(parse_reply(self.request())?.items?.into_iter().map(|item| item.metadata.uid).collect())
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
        let request = self.request();
        let is_from_manager =
            request.user_agent.is_empty() || request.user_agent.starts_with("kube-controller-manager");
        match (self.username(), service_account(self.username())) {
            (_, Some(("kube-system", name))) if is_from_manager => Some(name),
            // Without per-controller credentials, only the user agent tells the controllers apart.
            ("system:kube-controller-manager", _) => request.user_agent.rsplit(['/', ':']).next(),
            ("system:kube-scheduler", _) => Some("kube-scheduler"),
            ("system:apiserver", _) => Some("kube-apiserver"),
            (user, _) => user.starts_with("system:node:").then_some("kubelet"),
        }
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
