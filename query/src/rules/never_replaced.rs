//! A live object needs one that was deleted and not made again.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity};
use kinquest_model::{Reference, Span, Time};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Life, cite_state, condition, label};
use crate::wording::{agreeing, listed};

/// These name what an object is bound to or about, and it works on without them.
const NO_NEED: [&str; 6] = [
    "claimRef",
    "nodeName",
    "priorityClassName",
    "storageClassName",
    "volumeAttributesClassName",
    "volumeClaimTemplates",
];

pub struct Need {
    /// Those that cannot start come first.
    pub consumers: Vec<(Rc<Life>, Reference)>,
    pub from: Time,
    pub end: Option<(Time, String)>,
}

fn is_need(reference: &Reference) -> bool {
    reference.field.starts_with("spec.")
        && !reference.optional
        && !reference.field.split('.').any(|step| NO_NEED.contains(&step) || step.starts_with("dataSource"))
}

fn is_pending(life: &Life) -> bool {
    life.is("pods") && life.body()["status"]["phase"] == "Pending"
}

/// A finished pod or Job and a workload without replicas start nothing.
fn is_at_rest(life: &Life) -> bool {
    let body = life.body();
    let is_finished = |kind| condition(body, kind).is_some_and(|it| it["status"] == "True");
    (life.is("pods") && ["Succeeded", "Failed"].iter().any(|phase| body["status"]["phase"] == *phase))
        || (life.is("jobs.batch") && (is_finished("Complete") || is_finished("Failed")))
        || body["spec"]["replicas"] == 0
}

/// Who went without a deleted object for longer than the threshold.
pub fn need(case: &Case, target: &Life) -> Option<Need> {
    let gone = target.gone_at().filter(|gone| case.record.now() - *gone >= case.stall_after)?;
    let mut referrers = case.ties.referrers(target, Span::new(gone, Time::MAX));
    referrers.retain(|(consumer, _)| !is_at_rest(consumer));
    let next = (!referrers.is_empty()).then(|| case.lives.successor(target))?;
    let mut spans = Vec::new();
    let mut consumers = Vec::new();
    for (consumer, _) in referrers {
        let from = gone.max(consumer.born);
        let needs = |it: &&Reference| {
            it.name == target.key.name
                && is_need(it)
                && case.ties.target_key(&consumer, it).as_ref() == Some(&target.key)
        };
        let Some(reference) = consumer.shape_at(from).references.iter().find(needs).cloned() else {
            continue;
        };
        let dropped = consumer
            .turns
            .iter()
            .find(|turn| turn.time() > from && !turn.shape.references.contains(&reference));
        let ends = [
            next.as_ref().map(|next| (next.born, format!("{} was created again", target.label()))),
            consumer.deleted().map(|deleted| (deleted, format!("{} was deleted", consumer.label()))),
            dropped.map(|turn| (turn.time(), format!("{} stopped referring to it", consumer.label()))),
        ];
        let end = ends.into_iter().flatten().min();
        let span = Span::new(from, end.as_ref().map_or(consumer.until, |(end, _)| *end));
        let first_stretch = Span::new(from, from + case.stall_after);
        let is_known_absent = case.record.is_observed(&target.key, first_stretch)
            || (end.is_none() && case.record.is_listed_at(&target.key, span.to));
        if span.length() >= case.stall_after
            && is_known_absent
            && !case.ties.is_in_teardown(&consumer, first_stretch.to)
        {
            spans.push((from, end));
            consumers.push((consumer, reference));
        }
    }
    consumers.sort_by_key(|(consumer, _)| (!is_pending(consumer), !consumer.is("pods")));
    let from = spans.iter().map(|(from, _)| *from).min()?;
    let end = spans
        .into_iter()
        .map(|(_, end)| end)
        .collect::<Option<Vec<_>>>()
        .and_then(|ends| ends.into_iter().max());
    Some(Need { consumers, from, end })
}

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(Need { consumers, from, end }) = need(case, life) else {
        return absent_from_snapshot(case, life);
    };
    let (first, reference) = &consumers[0];
    let names = listed(consumers.iter().map(|(consumer, _)| consumer.label()));
    let (fate, needs) = match &end {
        None => ("never made again", agreeing(consumers.len(), "needs", "need")),
        Some(_) => ("not made again in time", "needed"),
    };
    let complaint = case
        .remarks
        .complaint(first, Span::new(from, first.until))
        .filter(|said| said.remark.message.contains(&life.key.name));
    let says = complaint
        .as_ref()
        .map(|said| {
            format!(
                "; {}",
                said.quoted().replacen("its status", &format!("the {}'s status", first.object.kind), 1)
            )
        })
        .unwrap_or_default();
    let summary = format!("{} and {fate}, but {names} {needs} it{says}", advice::deleted(case, life));
    let is_felt = is_pending(first) || complaint.is_some();
    let draft = Draft::new(&life.object, from, summary)
        .severity(if is_felt { Severity::Error } else { Severity::Warning })
        .confidence(if is_felt { Confidence::Correlated } else { Confidence::Inferred })
        .naming(consumers.iter().map(|(consumer, _)| &consumer.object))
        .citing(case.deletions.cite_deletion(life))
        .citing(cite_state(first, format!("{} names {}", reference.field, reference.name)))
        .citing(complaint.map(|said| said.citation))
        .next(end.is_none().then(|| advice::restore(case, life)))
        .next([advice::timeline(&life.object)]);
    vec![draft.ended(end)]
}

/// A snapshot shows that what a pending pod needs is missing, but not that it was ever there.
fn absent_from_snapshot(case: &Case, pod: &Life) -> Vec<Draft> {
    if pod.asked.is_some() || pod.until - pod.born < case.stall_after || !is_pending(pod) {
        return Vec::new();
    }
    let absent =
        pod.shape().references.iter().filter(|it| is_need(it) && it.kind.is_some()).filter_map(|reference| {
            let key = case.ties.target_key(pod, reference).filter(|key| {
                case.lives.namesakes(key).is_empty() && case.record.is_listed_at(key, pod.until)
            })?;
            let target = case.record.kinds().reference(&key, "");
            let summary = format!(
                "{} is Pending and needs {}, which does not exist; the record does not show that it ever did",
                pod.label(),
                label(&target)
            );
            let draft = Draft::new(&pod.object, pod.born, summary).severity(Severity::Info).naming([&target]);
            Some(
                draft
                    .citing(cite_state(pod, format!("{} names {}", reference.field, reference.name)))
                    .next([format!("create {}", label(&target))]),
            )
        });
    absent.collect()
}
