//! Names the binding, webhook, policy or budget behind a refusal, and who changed it.

use std::rc::Rc;

use kinquest_model::answer::{Citation, short_user};
use kinquest_model::{Change, Pick, Ref, Request, Span, Time, shell_word};

use super::advice;
use crate::attribution::{Edit, grant, subjects};
use crate::case::Case;
use crate::lives::{Life, cite};
use crate::record::{Reading, SLOW_DELIVERY};
use crate::wording::{between, clipped, clock};

/// Why the API server refused a request. A routine 404 or 409 is none of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Rbac,
    Webhook { name: String, is_down: bool },
    Policy { name: String, binding: String },
    TerminatingNamespace(String),
    Budget(String),
    Other(String),
}

impl Refusal {
    pub fn of(request: &Request) -> Option<Refusal> {
        let outcome = request.outcome.as_ref().filter(|outcome| ![404, 409].contains(&outcome.code))?;
        let quoted =
            outcome.causes.iter().chain([&outcome.message]).find_map(|text| Refusal::quoted_in(text));
        quoted.or(match outcome.code {
            403 if request
                .annotations
                .get("authorization.k8s.io/decision")
                .is_some_and(|it| it == "forbid")
                || outcome.message.is_empty() =>
            {
                Some(Refusal::Rbac)
            }
            429 if request.is_eviction() => Some(Refusal::Budget(String::new())),
            400 | 403 | 422 => Some(Refusal::Other(clipped(&outcome.message))),
            _ => None,
        })
    }

    pub fn quoted_in(text: &str) -> Option<Refusal> {
        let webhook = |before, is_down| {
            between(text, before, "\"").map(|name| Refusal::Webhook { name: name.to_owned(), is_down })
        };
        let policy = || {
            let binding = between(text, "with binding '", "'").unwrap_or_default().to_owned();
            between(text, "ValidatingAdmissionPolicy '", "'")
                .map(|name| Refusal::Policy { name: name.to_owned(), binding })
        };
        let namespace = || {
            between(text, "new content in namespace ", " because it is being terminated")
                .map(|it| Refusal::TerminatingNamespace(it.to_owned()))
        };
        let budget =
            || between(text, "The disruption budget ", " ").map(|name| Refusal::Budget(name.to_owned()));
        let rbac =
            || (text.contains("is forbidden: User ") && text.contains(" cannot ")).then_some(Refusal::Rbac);
        webhook("admission webhook \"", false)
            .or_else(|| webhook("failed calling webhook \"", true))
            .or_else(policy)
            .or_else(namespace)
            .or_else(budget)
            .or_else(rbac)
    }
}

#[derive(Default)]
pub struct Refuser {
    /// Such as "by RBAC: ClusterRoleBinding/x was deleted at…".
    pub clause: String,
    pub objects: Vec<Ref>,
    pub evidence: Vec<Citation>,
    pub remedy: String,
}

/// `first` is the first refused request, where requests were recorded.
pub fn refuser(case: &Case, refusal: &Refusal, first: Option<&Rc<Request>>, at: Time) -> Refuser {
    let plain = |clause: String, remedy: String| Refuser { clause, remedy, ..Refuser::default() };
    let admission = |resource: &str| format!("{resource}.admissionregistration.k8s.io");
    match refusal {
        Refusal::Rbac => {
            let user = first.map(|request| request.username());
            let list = user
                .map(|user| {
                    format!(": `kubectl auth can-i --list --as {}` shows what it has", shell_word(user))
                })
                .unwrap_or_default();
            first.and_then(|first| lost_grant(case, first)).unwrap_or_else(|| {
                plain("by RBAC".to_owned(), format!("grant the handler the right that it lacks{list}"))
            })
        }
        Refusal::Webhook { name, is_down } => {
            let all = ["validatingwebhookconfigurations", "mutatingwebhookconfigurations"]
                .iter()
                .flat_map(|it| case.lives.existing(&admission(it), None, at));
            let hook_of = |life: &Life| {
                case.lives.body_at(life, at)["webhooks"]
                    .as_array()?
                    .iter()
                    .find(|hook| hook["name"] == **name)
                    .cloned()
            };
            let found = all.into_iter().find_map(|life| Some((hook_of(&life)?, life)));
            let mut refuser = match is_down {
                true => plain(
                    format!("because the webhook {name} cannot be reached"),
                    format!(
                        "bring the webhook {name} back, or remove its configuration if what served it is gone for good"
                    ),
                ),
                false => plain(
                    format!("by the webhook {name}"),
                    format!("let the webhook {name} allow this request, or exempt it"),
                ),
            };
            if let Some((hook, configuration)) = found {
                refuser.blame(case, &configuration, at);
                let service = &hook["clientConfig"]["service"];
                let service = service["namespace"]
                    .as_str()
                    .zip(service["name"].as_str())
                    .and_then(|(namespace, name)| case.lives.named("services", namespace, name, at));
                if let Some(service) = service.filter(|service| *is_down && !service.exists_at(at)) {
                    refuser.clause += &format!(", and its {}", advice::deleted(case, &service));
                    refuser.objects.push(service.object.clone());
                    refuser.evidence.extend(case.deletions.cite_deletion(&service));
                }
            }
            refuser
        }
        Refusal::Policy { name, binding } => {
            let mut refuser = plain(
                "by an admission policy".to_owned(),
                format!("exempt this request from the policy {name}, or from its binding {binding}"),
            );
            match case.lives.named(&admission("validatingadmissionpolicies"), "", name, at) {
                Some(policy) => refuser.blame(case, &policy, at),
                None => refuser.clause += &format!(", {name}"),
            }
            refuser.objects.extend(
                case.lives
                    .named(&admission("validatingadmissionpolicybindings"), "", binding, at)
                    .map(|it| it.object.clone()),
            );
            refuser
        }
        Refusal::TerminatingNamespace(name) => {
            let remedy = "nothing can be created in a terminating namespace: do this cleanup from another one or by hand, and next time delete these objects before their namespace";
            let mut refuser =
                plain(format!("because the namespace {name} is being deleted"), remedy.to_owned());
            if let Some(namespace) = case.lives.named("namespaces", "", name, at) {
                refuser.clause = format!("because {}", advice::deleted(case, &namespace));
                (refuser.objects, refuser.evidence) =
                    (vec![namespace.object.clone()], case.deletions.cite_deletion(&namespace));
            }
            refuser
        }
        Refusal::Budget(name) => {
            let mut refuser = plain(
                "by a disruption budget".to_owned(),
                "bring up enough ready replicas for the disruption budget, or relax it".to_owned(),
            );
            match first.and_then(|first| {
                case.lives.named("poddisruptionbudgets.policy", &first.key.namespace, name, at)
            }) {
                Some(budget) => refuser.blame(case, &budget, at),
                None if name.is_empty() => {}
                None => refuser.clause += &format!(", {name}"),
            }
            refuser
        }
        Refusal::Other(message) => {
            plain(format!("with “{message}”"), "mend what the API server's message names".to_owned())
        }
    }
}

impl Refuser {
    /// Names an object, and who last changed more than its status.
    fn blame(&mut self, case: &Case, life: &Life, at: Time) {
        self.objects.push(life.object.clone());
        self.clause += &format!(": {}", life.label());
        let revisions =
            case.record.revisions(&life.id, Pick::Within { span: Span::new(Time::MIN, at), limit: 50 });
        let generation = |revision: &kinquest_model::Revision| {
            revision.body.as_ref().map(|body| body.value()["metadata"]["generation"].as_i64())
        };
        let current = revisions.last().and_then(generation);
        let Some(change) = revisions.iter().rev().take_while(|it| generation(it) == current).last() else {
            return;
        };
        let maker = if current == Some(Some(1)) {
            case.creations.of(life)
        } else {
            case.authors.maker(life, change, Edit::Other)
        };
        let verb = if current == Some(Some(1)) || change.change == Change::Added {
            "created"
        } else {
            "last changed"
        };
        if let Some(maker) = &maker {
            self.clause +=
                &format!(", {verb} at {} by {}", clock(maker.received), short_user(maker.username()));
        }
        self.evidence
            .push(maker.map_or_else(|| cite(life, change, "as it stood"), |maker| maker.cite(&life.object)));
    }
}

/// The latest change to a binding or a role that took away what a refused request needed.
fn lost_grant(case: &Case, refused: &Request) -> Option<Refuser> {
    let (user, at) = (refused.username(), refused.completed + SLOW_DELIVERY);
    let allows = |role: &serde_json::Value| {
        grant(role, &[&refused.verb], &refused.key.resource, &refused.subresource).is_some()
    };
    let deleted = |life: &Rc<Life>| {
        let (clause, remedy) =
            (format!("by RBAC, since {}", advice::deleted(case, life)), advice::restore(case, life));
        Some((
            life.deleted()?,
            Refuser {
                clause,
                objects: vec![life.object.clone()],
                evidence: case.deletions.cite_deletion(life),
                remedy,
            },
        ))
    };
    let changed = |life: &Rc<Life>, revision: &kinquest_model::Revision, what: &str| {
        let maker = case.authors.maker(life, revision, Edit::Other);
        let by = maker.as_ref().map(|it| format!(" by {}", short_user(it.username()))).unwrap_or_default();
        let refuser = Refuser {
            clause: format!("by RBAC, since {what} {} at {}{by}", life.label(), clock(revision.time)),
            objects: vec![life.object.clone()],
            evidence: maker
                .map(|it| it.cite(&life.object))
                .into_iter()
                .chain([cite(life, revision, "the change")])
                .collect(),
            remedy: format!("undo that change, which `kinquest diff {}` shows", life.object.arguments()),
        };
        Some((revision.time, refuser))
    };
    let losses = case.rbac.bindings_of(user, &refused.key.namespace).into_iter().filter_map(|binding| {
        let role = case.rbac.role_of(&binding, at);
        let history = role.iter().flat_map(|role| {
            case.record.revisions(&role.id, Pick::Within { span: Span::new(Time::MIN, at), limit: 20 })
        });
        let history: Vec<_> = history.filter(|it| it.change != Change::Deleted).collect();
        let last_allowing =
            history.iter().rposition(|it| it.body.as_ref().is_some_and(|body| allows(&body.value())));
        if last_allowing.is_none() && !history.is_empty() {
            return None;
        }
        let named_until = binding.turns.iter().rposition(|turn| {
            turn.time() <= at && subjects(&binding, turn.time()).iter().any(|it| it == user)
        })?;
        let (time, mut refuser) = if binding.is_deleted_by(at) && !binding.exists_at(at) {
            deleted(&binding)?
        } else if let Some(turn) = binding.turns.get(named_until + 1).filter(|turn| turn.time() <= at) {
            changed(&binding, &turn.revision, "it was taken out of")?
        } else if let Some(role) = role.as_ref().filter(|role| !role.exists_at(at)) {
            deleted(role)?
        } else {
            changed(role.as_ref()?, history.get(last_allowing? + 1)?, "that right was taken out of")?
        };
        refuser.objects.push(binding.object.clone());
        Some((time, refuser))
    });
    losses.max_by_key(|(time, _)| *time).map(|(_, refuser)| refuser)
}
