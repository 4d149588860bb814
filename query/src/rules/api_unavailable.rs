//! A Namespace waits on a failing APIService or conversion webhook.

use std::rc::Rc;

use kinquest_model::Time;
use kinquest_model::answer::{Confidence, Severity};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Life, cite_state, condition};
use crate::waits::{API_SERVICES, Stall, Wait};

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = life.is("namespaces").then(|| case.stalls.of(life)).flatten() else {
        return Vec::new();
    };
    let at_moment = |at: Time| {
        let failing = case.waits.of(life, at).into_iter().filter(|wait| wait.is_for_service);
        Some(failing.filter_map(|wait| diagnose(case, &stall, &wait, at)).collect::<Vec<_>>())
            .filter(|drafts| !drafts.is_empty())
    };
    stall.moments().into_iter().find_map(at_moment).unwrap_or_default()
}

fn diagnose(case: &Case, stall: &Stall, wait: &Wait, at: Time) -> Option<Draft> {
    let (namespace, api) = (&wait.waiter, &wait.on);
    let body = case.lives.body_at(api, at);
    let since =
        condition(&body, "Available").and_then(|it| it["lastTransitionTime"].as_str()?.parse::<Time>().ok());
    if since.is_some_and(|since| at - since < case.stall_after) {
        return None;
    }
    let backend = if api.is(API_SERVICES) {
        &body["spec"]["service"]
    } else {
        &body["spec"]["conversion"]["webhook"]["clientConfig"]["service"]
    };
    let service = backend["namespace"]
        .as_str()
        .zip(backend["name"].as_str())
        .and_then(|(namespace, name)| case.lives.named("services", namespace, name, at));
    let lost = service.filter(|service| !service.exists_at(at));
    // An outage that began while its contents were holding it anyway is a further obstacle, not the cause.
    let is_secondary = since.is_some_and(|since| {
        let holds_it = |other: &Wait| !other.is_for_service && other.on.is_deleted_by(at);
        since > stall.from && case.waits.of(namespace, at).iter().any(holds_it)
    });
    let verb = if is_secondary { "will also have to wait for" } else { "cannot be emptied because of" };
    let mut summary = format!("{} {verb} {}: {}", namespace.label(), api.label(), wait.reason);
    if let Some(service) = &lost {
        summary += &format!("; its {}", advice::deleted(case, service));
    }
    let remove = match api.is(API_SERVICES) {
        true => format!("if it is gone for good, unregister it: `kubectl delete {}`", api.object.arguments()),
        false => format!(
            "if it is gone for good, set the conversion strategy of {} to None, after which other versions are no longer converted",
            api.label()
        ),
    };
    let says_so =
        ["NamespaceDeletionDiscoveryFailure", "NamespaceDeletionContentFailure"].iter().any(|kind| {
            condition(&case.lives.body_at(namespace, at), kind).is_some_and(|it| it["status"] == "True")
        });
    let draft = Draft::of_stall(case, namespace, stall, summary)
        .severity(if is_secondary { Severity::Info } else { Severity::Error })
        .confidence(if says_so { Confidence::Correlated } else { Confidence::Inferred })
        .naming([&api.object])
        .citing(cite_state(api, wait.reason.clone()))
        .citing(lost.iter().flat_map(|service| case.deletions.cite_deletion(service)));
    Some(draft.next([format!("bring back the service behind {}", api.label()), remove]))
}
