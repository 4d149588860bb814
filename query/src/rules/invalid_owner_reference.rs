//! The garbage collector deleted an object through an owner reference that never held.

use std::rc::Rc;

use kinquest_model::answer::{EntryKind, Fact, Severity, Statement, Step, Via};
use kinquest_model::{Change, ObjectKey, Owner, Source, Span, Time, say};

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::Deed;
use crate::case::Case;
use crate::lives::{Life, Turn, cite, owner_reference, version};
use crate::record::{Reading, SECOND, SLOWEST_DELIVERY};

pub const RULE: Rule = Rule {
    id: "invalid-owner-reference",
    severity: Severity::Error,
    role: Role::Deletion,
    check,
    page: PAGE,
};

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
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
        case.authors.maker(life, &turn.revision)
    };
    // A built-in controller that acts on a stale cache makes a last dependent of an owner that has just gone.
    if writer.as_ref().is_some_and(|writer| writer.platform_part().is_some()) {
        return None;
    }
    let by = writer.as_ref().map(|it| say!(", written by {} at {},", Fact::user(it.username()), it.received));
    let named = &owners[0];
    let statement = say!(
        "the garbage collector deleted {} because its owner reference to {}{} {}",
        &life.object,
        &owner_reference(named, life),
        by,
        what.clone()
    );
    let deed = Deed {
        object: life.object.clone(),
        kind: if std::ptr::eq(*turn, &life.turns[0]) { EntryKind::Created } else { EntryKind::Changed },
        at: writer.as_ref().map_or(turn.time(), |it| it.received),
        request: writer.clone(),
        manager: None,
        fields: Vec::new(),
        citation: None,
    };
    let draft = Draft::new(&life.object, turn.time(), statement)
        .correlated_if(attribution.request.is_some() && owner.is_some())
        .set_off_by(Some(deed))
        .ended_with(life)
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
    let mend = say!(
        "have the writer take the kind, name and UID from a live owner in the same namespace, or drop owner references from what it copies or restores"
    );
    let restore = advice::restore(case, life)
        .map(|step| Step { statement: say!("without that reference, {}", step.statement), ..step });
    Some(draft.next([advice::mend(mend, None)]).next(restore))
}

struct Flaw<'a> {
    what: Statement,
    owner: Option<Rc<Life>>,
    /// The first turn with the reference.
    turn: &'a Turn,
}

fn flaw<'a>(case: &Case, life: &'a Life, named: &Owner, deleted: Time) -> Option<Flaw<'a>> {
    let turn = life.turns.iter().find(|turn| turn.shape.owners.iter().any(|owner| owner.uid == named.uid))?;
    let is_first = std::ptr::eq(turn, &life.turns[0]);
    let written = match turn.revision.is_prompt() && (!is_first || turn.revision.change == Change::Added) {
        true => turn.time(),
        false => life.born,
    };
    let owner = case.lives.life(&named.uid);
    let what = match &owner {
        Some(owner) if !owner.key.namespace.is_empty() && owner.key.namespace != life.key.namespace => {
            say!("crosses namespaces: the owner is in {}", &owner.key.namespace)
        }
        Some(owner)
            if owner.exists_at(deleted)
                && (owner.object.kind != named.kind || owner.key.name != named.name) =>
        {
            say!("has the UID of {}", &owner.object)
        }
        Some(owner) => {
            // A reconcile that was under way makes one more child of an owner that has just gone.
            let gone = owner.gone_at().filter(|gone| *gone + SECOND <= written)?;
            // Two clocks that nothing aligns cannot be compared, and versions outweigh any clock.
            let went = owner.disappearance.as_ref().filter(|it| it.source == Source::Watch);
            let is_on_one_clock = went.is_none()
                || (written == turn.time() && version(&turn.revision).is_some())
                || case.record.clocks.estimate(gone).is_some();
            if !is_on_one_clock || went.and_then(version) > Some(turn.revision.position()) {
                return None;
            }
            say!("was dead when written: the owner had gone at {}", gone)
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
            let is_watched = case.record.sight().covers(Source::Watch, &key, span);
            let is_known = is_watched
                || (case.record.is_audited(&key, span)
                    && turn.revision.is_prompt()
                    && deleted - written <= SLOWEST_DELIVERY);
            (is_known && !went_meanwhile).then(|| say!("has a UID that no object had"))?
        }
    };
    Some(Flaw { what, owner, turn })
}

const PAGE: &str = r"# invalid-owner-reference

The garbage collector deleted an object because of an owner reference that was never valid.

The garbage collector takes an owner that it cannot find for one that was deleted. The audit log then blames
the garbage collector, although the fault lies with whoever wrote the reference.

## When it fires

An object was collected through a reference that was dead when it was written, that crosses namespaces, or
that has the wrong kind.

## When it stays quiet

- An ordinary cascade from an owner that was deleted.
- A child that was written within a second of its owner's going, or by a built-in controller.

## Evidence it needs

The watch, or an audit log with bodies. An audit log adds who wrote the reference.

## What to do

- Mend the writer. An owner must be in the same namespace or cluster-scoped, and the reference needs its
  current UID and kind.
- Strip owner references from objects that are restored or copied, and tie objects across namespaces with a
  label.
";
