//! Something that a stuck object refers to is gone while it remains.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity};
use kinquest_model::{ObjectKey, Reference, Span, Time};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Life, Said, cite_state, has_owner, label};
use crate::waits::Stall;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    // Kubernetes' own finalizers need nothing that an object refers to.
    if stall.finalizers.iter().all(|name| case.catalogue.is_platform(name)) {
        return Vec::new();
    }
    let remarks = case.remarks.about(life, Span::new(life.stamped.unwrap_or(stall.from), stall.moment));
    let mut keys: Vec<ObjectKey> = Vec::new();
    let mut drafts = Vec::new();
    for reference in
        life.shape_at(stall.moment).references.iter().filter(|it| !it.optional && it.field != "spec.claimRef")
    {
        let Some(key) = case.ties.target_key(life, reference).filter(|key| !keys.contains(key)) else {
            continue;
        };
        let complaint = remarks
            .iter()
            .rfind(|said| said.remark.is_problem && said.remark.message.contains(&reference.name));
        // What a pod needs in order to run is not needed in order to clean up.
        let is_for_running = life.is("pods") || reference.field.contains("emplate");
        if complaint.is_some() || !is_for_running {
            drafts.extend(
                stall
                    .moments()
                    .into_iter()
                    .rev()
                    .find_map(|at| missing(case, life, &stall, (reference, &key), complaint, at)),
            );
        }
        keys.push(key);
    }
    drafts
}

fn missing(
    case: &Case,
    life: &Life,
    stall: &Stall,
    (reference, key): (&Reference, &ObjectKey),
    complaint: Option<&Said>,
    at: Time,
) -> Option<Draft> {
    let target = case.lives.namesakes(key).iter().rfind(|target| target.born <= at).cloned();
    let says = complaint.map(|said| format!("; {}", said.quoted())).unwrap_or_default();
    let needs = format!("{} refers to it in {}{says}", life.label(), reference.field);
    let draft = match &target {
        Some(target) => {
            // Its own children are what a cleanup deletes, unless the garbage collector got there first.
            let is_child = has_owner(target, life, at) && !target.is("secrets") && !target.is("configmaps");
            let is_swept = || case.deletions.of(target).is_some_and(|it| it.is_cascade());
            if target.exists_at(at) || (is_child && complaint.is_none() && !is_swept()) {
                return None;
            }
            let summary = format!("{}, but {needs}", advice::deleted(case, target));
            Draft::of_stall(case, life, stall, summary)
                .naming([&target.object])
                .citing(case.deletions.cite_deletion(target))
                .next([advice::restore(case, target)])
        }
        // A watch that has seen the object's whole life would have seen its prerequisite too.
        None if case.record.is_listed_at(key, at)
            && !case.record.sight().covers(kinquest_model::Source::Watch, key, Span::new(life.born, at)) =>
        {
            let absent = case.record.kinds().reference(key, "");
            let summary = format!("{} does not exist, but {needs}", label(&absent));
            Draft::of_stall(case, life, stall, summary)
                .severity(Severity::Warning)
                .naming([&absent])
                .next([format!("create {} again from its source, where that is possible", label(&absent))])
        }
        None => return None,
    };
    let draft = draft
        .confidence(if complaint.is_some() { Confidence::Correlated } else { Confidence::Inferred })
        .citing(cite_state(life, format!("{} names {}", reference.field, reference.name)))
        .citing(complaint.map(|said| said.citation.clone()));
    Some(draft.next(stall.finalizers.iter().filter_map(|name| advice::force(case, life, name))))
}
