//! Whether anything went without a deleted object.

use std::rc::Rc;

use kinquest_model::answer::Statement;
use kinquest_model::{Reference, Span, Time, say};

use crate::case::Case;
use crate::lives::{Life, has_any, has_finished, holds_true};
use crate::record::is_built_in;

/// These name what an object is bound to or about, and it works on without them.
const NO_NEED: [&str; 6] = [
    "claimRef",
    "nodeName",
    "priorityClassName",
    "storageClassName",
    "volumeAttributesClassName",
    "volumeClaimTemplates",
];

pub const ACCOUNT_FIELD: &str = "spec.serviceAccountName";

pub struct Need {
    /// Those that cannot start come first.
    pub consumers: Vec<(Rc<Life>, Reference)>,
    pub from: Time,
    pub end: Option<(Time, Statement)>,
}

pub fn is_need(reference: &Reference) -> bool {
    reference.field.starts_with("spec.")
        && !reference.optional
        && !reference.field.split('.').any(|step| NO_NEED.contains(&step) || step.starts_with("dataSource"))
}

pub fn is_pending(life: &Life) -> bool {
    life.is("pods") && life.body()["status"]["phase"] == "Pending"
}

/// What is ready has no more use for what it was made from.
pub fn was_made_from(life: &Life, field: &str) -> bool {
    let (body, status) = (life.body(), &life.body()["status"]);
    let is_ready = holds_true(body, "Ready") || status["ready"] == true;
    (status["readyToUse"] == true && field.starts_with("spec.source"))
        || (is_ready && has_any(field, &["bootstrap", "recovery", "restore", "clone", "import"]))
}

/// What has finished, or has no replicas, starts nothing.
pub fn is_done_with(life: &Life, reference: &Reference) -> bool {
    let body = life.body();
    has_finished(body)
        || (life.is("jobs.batch") && holds_true(body, "Failed"))
        || body["status"]["readyToUse"] == true
        || body["spec"]["replicas"] == 0
        || was_made_from(life, &reference.field)
}

/// Who went without a deleted object for longer than the threshold.
pub fn need(case: &Case, target: &Life) -> Option<Need> {
    let gone = target.gone_at().filter(|gone| case.record.now() - *gone >= case.stall_after)?;
    let mut referrers = case.ties.referrers(target, Span::new(gone, Time::MAX));
    referrers.retain(|(consumer, reference)| !is_done_with(consumer, reference));
    let next = (!referrers.is_empty()).then(|| case.lives.successor(target))?;
    let (mut spans, mut consumers) = (Vec::new(), Vec::new());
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
            next.as_ref().map(|next| (next.born, say!("{} was created again", &target.object))),
            consumer.deleted().map(|deleted| (deleted, say!("{} was deleted", &consumer.object))),
            dropped.map(|turn| (turn.time(), say!("{} stopped referring to it", &consumer.object))),
        ];
        let end = ends.into_iter().flatten().min_by_key(|(end, _)| *end);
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
    let ends = spans.into_iter().map(|(_, end)| end).collect::<Option<Vec<_>>>();
    Some(Need { consumers, from, end: ends.and_then(|ends| ends.into_iter().max_by_key(|(end, _)| *end)) })
}

/// The account that a custom object has its handler work as, and its last binding, once that has gone.
pub fn account_without_rights(case: &Case, life: &Life, at: Time) -> Option<(String, Rc<Life>)> {
    let is_account = |it: &&Reference| it.field == ACCOUNT_FIELD && !is_built_in(&life.key.resource);
    let account = life.shape_at(at).references.iter().find(is_account)?;
    let user = format!("system:serviceaccount:{}:{}", life.key.namespace, account.name);
    let mut bindings = case.rbac.bindings_of(&user, None);
    bindings.retain(|it| it.span().overlaps(Span::new(life.born, at)));
    let last = bindings.iter().max_by_key(|it| it.span().to).filter(|it| !it.exists_at(at))?;
    Some((user, last.clone()))
}
