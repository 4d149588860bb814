//! Whom a bundle's SQL tables blame. They have rows for bystanders too, and there a request that is missing could
//! shift the blame to one that is not.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use kinquest_model::answer::Actor;
use kinquest_model::{AnswerError, LifeFilter, ObjectKey};
use kinquest_query::Investigator;
use kinquest_query::rows::{DeletionRow, FinalizerRow, Visit};
use serde_json::json;

/// For each deletion and finalizer of a name, whom its row names and how surely.
pub(super) fn on(investigator: &Investigator, name: &ObjectKey) -> Result<BTreeSet<String>, AnswerError> {
    let (visit, mut rows) = (Visit { filter: LifeFilter::on(name), threads: 1 }, BTreeSet::new());
    let who = |actor: Option<&Actor>| actor.map(|it| json!([it.user, it.impersonated_by]));
    investigator.deletions(&visit, false, |DeletionRow { subject, deletion }| {
        let candidates: Vec<_> = deletion.candidates.iter().map(|it| who(Some(&it.actor))).collect();
        let origin = json!([deletion.origin.object, who(deletion.origin.actor.as_ref())]);
        let deleter =
            json!([who(deletion.actor.as_ref()), deletion.via, deletion.confidence, deletion.trigger]);
        rows.insert(json!([subject.object, deleter, candidates, origin]).to_string());
        ControlFlow::Continue(())
    })?;
    investigator.finalizers(&visit, |FinalizerRow { subject, finalizer }| {
        let writers = [&finalizer.added_by, &finalizer.removed_by].map(|actor| who(actor.as_ref()));
        rows.insert(json!([subject.object, finalizer.name, writers, finalizer.stalled]).to_string());
        ControlFlow::Continue(())
    })?;
    Ok(rows)
}
