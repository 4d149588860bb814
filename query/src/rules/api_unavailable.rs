//! A Namespace waits on a failing APIService or conversion webhook.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, Mechanism, Severity, Step};
use kinquest_model::{GroupResource, ObjectKey, Ref, Time, say};

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::Hop;
use crate::case::Case;
use crate::lives::{Life, cite_state, condition, holds_true, time_of};
use crate::waits::{API_SERVICES, Stall, Wait};

pub const RULE: Rule =
    Rule { id: "api-unavailable", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

const DISCOVERY_FAILURE: &str = "NamespaceDeletionDiscoveryFailure";

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = life.is("namespaces").then(|| case.stalls.of(life)).flatten() else {
        return Vec::new();
    };
    let at_moment = |at: Time| {
        let waits = case.waits.of(life, at);
        let mut drafts: Vec<_> = waits
            .iter()
            .filter(|it| it.is_for_service)
            .filter_map(|it| diagnose(case, &stall, it, at))
            .collect();
        drafts.extend(unrecorded(case, life, &stall, at));
        Some(drafts).filter(|drafts| !drafts.is_empty())
    };
    stall.moments().into_iter().find_map(at_moment).unwrap_or_default()
}

fn unregister(api: &Ref) -> Step {
    advice::risk_loss(
        say!("whatever uses that API stops working without it, so unregister it only if it is gone for good"),
        format!("kubectl delete {}", api.arguments()),
    )
}

fn diagnose(case: &Case, stall: &Stall, wait: &Wait, at: Time) -> Option<Draft> {
    let (namespace, api) = (&wait.waiter, &wait.on);
    let body = case.lives.body_at(api, at);
    let since = condition(&body, "Available").and_then(|it| time_of(&it["lastTransitionTime"]));
    if since.is_some_and(|since| at - since < case.stall_after) {
        return None;
    }
    let backend = match api.is(API_SERVICES) {
        true => &body["spec"]["service"],
        false => &body["spec"]["conversion"]["webhook"]["clientConfig"]["service"],
    };
    let service = backend["namespace"].as_str().zip(backend["name"].as_str());
    let lost = service
        .and_then(|(namespace, name)| case.lives.named("services", namespace, name, at))
        .filter(|it| !it.exists_at(at));
    // An outage that began while its contents were holding it anyway is a further obstacle, not the cause.
    let is_secondary = since.is_some_and(|since| {
        since > stall.from
            && case.waits.of(namespace, at).iter().any(|it| !it.is_for_service && it.on.is_deleted_by(at))
    });
    let statement = match is_secondary {
        true => {
            say!("{} will also have to wait for {}: {}", &namespace.object, &api.object, wait.reason.clone())
        }
        false => say!(
            "{} cannot be emptied because of {}: {}",
            &namespace.object,
            &api.object,
            wait.reason.clone()
        ),
    };
    let statement =
        statement.and(lost.as_ref().map(|service| say!("; its {}", advice::deleted(case, service))));
    let remove = match api.is(API_SERVICES) {
        true => unregister(&api.object),
        false => advice::risk_loss(
            say!(
                "objects of other versions can lose fields without conversion, so set the conversion strategy of {} to None only if the webhook is gone for good",
                &api.object
            ),
            None,
        ),
    };
    let state = case.lives.body_at(namespace, at);
    let mut draft = Draft::of_stall(case, namespace, stall, statement).naming([&api.object]);
    if let Some(service) = &lost {
        draft = draft.after_loss_of(case, service, Mechanism::Reference, say!("it served the API"));
    }
    let draft = draft
        .harmless_if(is_secondary)
        .correlated_if(
            holds_true(&state, DISCOVERY_FAILURE) || holds_true(&state, "NamespaceDeletionContentFailure"),
        )
        .through([Hop::new(&api.object, Mechanism::Wait, wait.reason.clone())])
        .citing(cite_state(api, "it is unavailable"));
    Some(draft.next([advice::mend(say!("bring back the service behind {}", &api.object), None), remove]))
}

/// The APIs that the Namespace's own condition names, where the record lacks their APIServices.
fn unrecorded(case: &Case, namespace: &Life, stall: &Stall, at: Time) -> Vec<Draft> {
    let body = case.lives.body_at(namespace, at);
    let failure = condition(&body, DISCOVERY_FAILURE).filter(|it| it["status"] == "True");
    let message = failure.and_then(|it| it["message"].as_str()).unwrap_or_default();
    let failing = message.split_once("server APIs: ").map_or("", |(_, list)| list).split(", ");
    let draft = |part: &str| {
        let (group, version) =
            part.split_once(": ")?.0.split_once('/').filter(|(group, _)| !group.contains(' '))?;
        let key = ObjectKey::new(GroupResource::named(API_SERVICES), "", &format!("{version}.{group}"));
        let api = case
            .lives
            .namesakes(&key)
            .iter()
            .all(|it| it.turns.is_empty())
            .then(|| case.record.kinds().reference(&key, ""))?;
        let statement = say!(
            "{} cannot be emptied because of {}: its status says “{}”",
            &namespace.object,
            &api,
            Fact::quote(part)
        );
        let look = advice::look(
            say!("see which service is behind it, and bring that back"),
            format!("kubectl describe {}", api.arguments()),
        );
        let draft = Draft::of_stall(case, namespace, stall, statement)
            .confidence(Confidence::Correlated)
            .through([Hop::new(&api, Mechanism::Wait, say!("discovery fails while it is unavailable"))]);
        Some(draft.citing(cite_state(namespace, DISCOVERY_FAILURE)).next([look, unregister(&api)]))
    };
    failing.filter_map(draft).collect()
}

const PAGE: &str = r"# api-unavailable

A Namespace cannot finish deleting because an API does not answer.

The namespace controller must list every namespaced resource before it lets a Namespace go. One failing
APIService or conversion webhook therefore holds every terminating Namespace, even an empty one.

## When it fires

A Namespace has stalled while an APIService is unavailable or a conversion webhook fails.

## When it stays quiet

- An outage shorter than `--stall-after`.
- An outage that began after the deletion, while the Namespace's contents hold it anyway, is `info`.

## Evidence it needs

The watch or a snapshot. Where APIServices are not recorded, the Namespace's own condition names the failing
API.

## What to do

- Bring back the Service behind the API.
- If the add-on was uninstalled for good, delete its APIService.
- Leave the Namespace's `kubernetes` finalizer alone: removing it strands whatever the Namespace still holds.
";
