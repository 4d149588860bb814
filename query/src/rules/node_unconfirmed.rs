//! A pod is past its deadline on a node that is not Ready or is gone.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity};
use kinquest_model::{GroupResource, ObjectKey, Time, spoken};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Life, cite_state, condition};
use crate::waits::{Stall, awaits_kubelet};
use crate::wording::clock;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = life.is("pods").then(|| case.stalls.of(life)).flatten() else { return Vec::new() };
    stall.moments().into_iter().find_map(|at| diagnose(case, life, &stall, at)).into_iter().collect()
}

fn diagnose(case: &Case, pod: &Life, stall: &Stall, at: Time) -> Option<Draft> {
    let name = pod.node_name().filter(|_| awaits_kubelet(pod, at))?;
    let key = ObjectKey::new(GroupResource::named("nodes"), "", name);
    let node = case.lives.named("nodes", "", name, at);
    let (trouble, evidence) = match &node {
        Some(node) if node.exists_at(at) => {
            let body = case.lives.body_at(node, at);
            let ready = condition(&body, "Ready");
            if node.turns.is_empty() || ready.is_some_and(|ready| ready["status"] == "True") {
                return None;
            }
            let since = ready.and_then(|ready| ready["lastTransitionTime"].as_str()?.parse::<Time>().ok());
            let trouble = since.map_or("is not Ready".to_owned(), |since| {
                format!("has not been Ready since {}", clock(since))
            });
            (trouble, Vec::from_iter(cite_state(node, "not Ready")))
        }
        Some(node) => {
            (format!("was deleted {}", advice::when_deleted(case, node)), case.deletions.cite_deletion(node))
        }
        None if case.record.is_listed_at(&key, at) => ("does not exist".to_owned(), Vec::new()),
        None => return None,
    };
    let node = node.map_or_else(|| case.record.kinds().reference(&key, ""), |node| node.object.clone());
    let summary = format!(
        "{} is {} past its deadline: only its kubelet can confirm that it stopped, and Node/{name} {trouble}",
        pod.label(),
        spoken(stall.span().length())
    );
    let force = format!(
        "only once the machine is surely off, since the containers may still be running and writing: `kubectl delete {} --force --grace-period 0`",
        pod.object.arguments()
    );
    let draft = Draft::of_stall(case, pod, stall, summary)
        .severity(if case.record.lacks_controller_manager() { Severity::Info } else { Severity::Error })
        .confidence(Confidence::Correlated)
        .naming([&node])
        .citing(evidence);
    Some(
        draft.next([format!("bring Node/{name} back, or find out whether its machine is off")]).next([force]),
    )
}
