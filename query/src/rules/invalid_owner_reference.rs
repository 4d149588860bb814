//! The garbage collector deleted an object through an owner reference that never held.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity, Via, short_user};
use kinquest_model::{ObjectKey, Owner, Span, Time};

use super::advice;
use super::draft::Draft;
use crate::attribution::Edit;
use crate::case::Case;
use crate::lives::{Life, Turn, cite};
use crate::record::{Reading, SECOND, SLOWEST_DELIVERY};
use crate::wording::clock;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    diagnose(case, life).into_iter().collect()
}

fn diagnose(case: &Case, life: &Rc<Life>) -> Option<Draft> {
    let deleted = life.deleted()?;
    let owners = &life.shape_at(deleted).owners;
    let attribution = (!owners.is_empty()).then(|| case.deletions.of(life))??;
    let is_collected = attribution.via == Via::GarbageCollection;
    if !is_collected && (attribution.request.is_some() || attribution.via != Via::Unknown) {
        return None;
    }
    // One owner that held makes it an ordinary cascade.
    let flaws: Vec<_> = owners.iter().map(|owner| flaw(case, life, owner, deleted)).collect::<Option<_>>()?;
    let Flaw { what, owner, turn } = flaws.first()?;
    let is_at_once = deleted - turn.time() <= SLOWEST_DELIVERY * 2;
    if !is_collected && !is_at_once {
        return None;
    }
    let writer = if std::ptr::eq(*turn, &life.turns[0]) {
        case.creations.of(life)
    } else {
        case.authors.maker(life, &turn.revision, Edit::Other)
    };
    // A built-in controller that acts on a stale cache makes a last dependent of an owner that has just gone.
    if writer.as_ref().is_some_and(|writer| writer.platform_part().is_some()) {
        return None;
    }
    let by = writer
        .as_ref()
        .map(|it| format!(", written by {} at {},", short_user(it.username()), clock(it.received)))
        .unwrap_or_default();
    let named = &owners[0];
    let summary = format!(
        "the garbage collector deleted {} because its owner reference to {}/{}{by} {what}",
        life.label(),
        named.kind,
        named.name
    );
    let draft = Draft::new(&life.object, turn.time(), summary)
        .severity(Severity::Error)
        .confidence(if attribution.request.is_some() && owner.is_some() {
            Confidence::Correlated
        } else {
            Confidence::Inferred
        })
        .ended(life.gone_at().map(|gone| (gone, format!("{} went", life.label()))))
        .naming(owner.iter().map(|owner| &owner.object))
        .citing(writer.map(|it| it.cite(&life.object)))
        .citing([cite(
            life,
            &turn.revision,
            format!("owner reference to {}/{} with UID {}", named.kind, named.name, named.uid),
        )])
        .citing(case.deletions.cite_deletion(life))
        .citing(
            owner
                .iter()
                .filter(|owner| owner.gone.is_some())
                .flat_map(|owner| case.deletions.cite_deletion(owner)),
        );
    let mend = "have the writer take the kind, name and UID from a live owner in the same namespace, or drop owner references from what it copies or restores";
    Some(draft.next([mend.to_owned(), advice::restore(case, life)]))
}

struct Flaw<'a> {
    what: String,
    owner: Option<Rc<Life>>,
    /// The first turn with the reference.
    turn: &'a Turn,
}

fn flaw<'a>(case: &Case, life: &'a Life, named: &Owner, deleted: Time) -> Option<Flaw<'a>> {
    let turn = life.turns.iter().find(|turn| turn.shape.owners.iter().any(|owner| owner.uid == named.uid))?;
    let is_first = std::ptr::eq(turn, &life.turns[0]);
    let written = match turn.revision.is_prompt()
        && (!is_first || turn.revision.change == kinquest_model::Change::Added)
    {
        true => turn.time(),
        false => life.born,
    };
    let owner = case.lives.life(&named.uid);
    let what = match &owner {
        Some(owner) if !owner.key.namespace.is_empty() && owner.key.namespace != life.key.namespace => {
            format!("crosses namespaces: the owner is in {}", owner.key.namespace)
        }
        Some(owner)
            if owner.exists_at(deleted)
                && (owner.object.kind != named.kind || owner.key.name != named.name) =>
        {
            format!("has the UID of {}", owner.label())
        }
        Some(owner) => {
            let gone = owner.gone_at().filter(|gone| *gone <= written + SECOND)?;
            let requests = case
                .deletions
                .of(owner)
                .and_then(|it| it.request.clone())
                .zip(case.creations.of(life).filter(|_| is_first));
            let is_dead = gone + SECOND <= written
                || (owner.stamped.is_none()
                    && requests.is_some_and(|(removal, write)| removal.completed < write.received));
            is_dead.then(|| format!("was dead when written: the owner had gone at {}", clock(gone)))?
        }
        None => {
            // Had the owner existed when this was written, its deletion would be in the record.
            let resource = case.record.kinds().resource(&named.api_version, &named.kind)?;
            let namespace =
                if case.record.kinds().is_cluster_scoped(resource) { "" } else { &life.key.namespace };
            let key = ObjectKey::new(resource.clone(), namespace, &named.name);
            let span = Span::new(written, deleted);
            let went_meanwhile = case
                .lives
                .namesakes(&key)
                .iter()
                .any(|other| other.object.uid.is_none() && other.is_deleted_by(deleted));
            let is_watched = case.record.sight().covers(kinquest_model::Source::Watch, &key, span);
            let is_known = is_watched
                || (case.record.is_audited(&key, span)
                    && turn.revision.is_prompt()
                    && deleted - written <= SLOWEST_DELIVERY);
            (is_known && !went_meanwhile).then(|| "has a UID that no object had".to_owned())?
        }
    };
    Some(Flaw { what, owner, turn })
}
