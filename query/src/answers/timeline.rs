//! What happened to a family, a namespace or the cluster, in order.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use kinquest_model::answer::{Covered, Entry, EntryKind, FinalizerSpan, Lane, Tie, TieKind, Timeline};
use kinquest_model::question::TimelineQuestion;
use kinquest_model::{AnswerError, GroupResource, LifeFilter, ObjectKey, Span, Time};

use super::entries::life_entries;
use super::folding::changes_only;
use super::resolve::{resolve, target};
use super::{activity, notes, scope, strays};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, MAX_MEMBERS, Relative, family, holds};
use crate::record::Reading;

const DEFAULT_ENTRIES: u32 = 1_000;
const MAX_ENTRIES: usize = 50_000;
/// Of finalizers on one lane. Beyond this, the earliest that are over are left out.
const MAX_STAYS: usize = 1_000;
const MAX_OTHER_LIVES: usize = 20;

pub fn timeline(inquiry: &Inquiry, question: &TimelineQuestion) -> Result<Timeline, AnswerError> {
    let span = scope::range(question.since, question.until)?;
    let limit = (question.limit.unwrap_or(DEFAULT_ENTRIES) as usize).min(MAX_ENTRIES);
    let subject = (question.object.is_some() || question.uid.is_some())
        .then(|| resolve(inquiry, target!(question)))
        .transpose()?;
    let case = &*subject.as_ref().map_or_else(|| inquiry.case(), |it| it.case.clone());
    let subject = subject.map(|it| it.life);
    let mut notes =
        subject.as_ref().map_or_else(|| notes::of_record(case), |life| notes::of_life(case, life));
    let (mut members, mut entries) = (Vec::new(), Vec::new());
    let namespace = question.namespace.as_deref().filter(|_| subject.is_none());
    let actor = question.actor.as_deref().map(|name| activity::username(case, name));
    let mut truncated;
    match (&subject, &actor) {
        (None, Some(actor)) => {
            (members, entries, truncated) = activity::of(case, actor, namespace, span, limit, &mut notes)?
        }
        (Some(life), _) => (members, truncated) = members_around(case, life, span),
        (None, None) => {
            let filter = LifeFilter {
                namespace: question.namespace.clone(),
                alive: Some(span),
                limit: Some(MAX_MEMBERS / 2),
                ..Default::default()
            };
            let mut lives = case.lives.matching(filter.clone());
            truncated = lives.len() == MAX_MEMBERS / 2;
            lives.extend(case.walk.requested_only(&filter, MAX_MEMBERS / 2));
            let own = namespace.map(|name| ObjectKey::new(GroupResource::named("namespaces"), "", name));
            let own = own.iter().flat_map(|key| case.lives.namesakes(key).to_vec());
            let own = own.filter(|life| life.span().overlaps(span.widened(case.record.skew_margin())));
            members.extend(own.chain(lives).map(|life| Relative { life, depth: 0, tie: None }));
        }
    }
    if subject.is_some() || actor.is_none() {
        let is_subject = |life: &Rc<Life>| subject.as_ref().is_some_and(|subject| subject == life);
        // A node or a service account has a history of its own, of which only the time together bears on this.
        let together = subject
            .as_ref()
            .map_or(span, |life| Span::new(span.from.max(life.born), span.to.min(life.span().to)));
        let share = (limit * 4 / members.len().max(1)).clamp(20.min(limit), limit.max(1));
        for member in &members {
            let is_referent = member.tie.as_ref().is_some_and(|tie| tie.kind == TieKind::Reference)
                && member.life.asked.is_none();
            let (mut own, is_cut) = life_entries(
                case,
                &member.life,
                if is_referent { together } else { span },
                if is_subject(&member.life) { limit } else { share },
            );
            if member.life.is("nodes") && is_referent {
                own.retain(|entry| !changes_only(entry, &["status"]));
            }
            entries.extend(own);
            truncated |= is_cut;
        }
        if subject.is_none() {
            let (strays, is_cut) = strays::entries(case, namespace, span, limit, &members, &entries);
            entries.extend(strays);
            truncated |= is_cut;
        }
        entries.retain(|entry| {
            actor.as_ref().is_none_or(|user| {
                entry
                    .actor
                    .as_ref()
                    .is_some_and(|it| it.user == *user || it.impersonated_by.as_ref() == Some(user))
            })
        });
        // A request near the end of one life of a name and the start of the next is read for both.
        let key = |entry: &Entry| entry.request.as_ref().map(|it| (it.received, it.audit_id.clone()));
        let mut told: HashSet<_> =
            entries.iter().filter(|it| it.kind != EntryKind::Request).filter_map(key).collect();
        entries.retain(|entry| {
            entry.kind != EntryKind::Request || key(entry).is_none_or(|key| told.insert(key))
        });
        entries.sort_by_key(|entry| entry.time);
    }
    truncated |= entries.len() > limit;
    entries.drain(..entries.len().saturating_sub(limit));

    let keys: Vec<_> = members.iter().map(|member| member.life.key.clone()).collect();
    let bearing = subject.as_ref().map_or(span, |life| {
        Span::new(span.from.max(entries.first().map_or(life.born, |it| it.time)), span.to)
    });
    let coverage =
        case.record.covered(bearing, subject.as_ref().map(|_| keys.iter().collect::<Vec<_>>()).as_deref());
    // An object's own timestamps can tell of a time before the record.
    let unseen = entries.is_empty().then(|| scope::unseen(case, namespace, span)).flatten();
    let coverage = Covered { unseen, ..scope::kept_to(case, coverage, span) };
    notes.extend(unseen.and_then(|unseen| scope::note(case, unseen, namespace)));
    notes.extend(scope::lies_in_gap(&coverage, span).filter(|_| entries.is_empty()));
    let lanes = lanes(case, members, &mut entries, subject.as_ref());
    Ok(Timeline {
        object: subject.map(|life| life.object.clone()),
        actor,
        lanes,
        entries,
        truncated,
        notes,
        coverage,
    })
}

/// The family, with the other lives of the subject's name after the subject.
fn members_around(case: &Case, life: &Rc<Life>, span: Span) -> (Vec<Relative>, bool) {
    let family = family(&case.ties, life, span);
    let mut members = family.members;
    let mut namesakes: Vec<_> = case
        .lives
        .namesakes(&life.key)
        .iter()
        .filter(|other| members.iter().all(|it| it.life != **other))
        .cloned()
        .collect();
    namesakes.retain(|other| other.span().overlaps(span));
    namesakes.sort_by_key(|other| (other.born.micros() - life.born.micros()).abs());
    namesakes.truncate(MAX_OTHER_LIVES);
    namesakes.sort_by_key(|other| other.born);
    let own = members.iter().position(|member| member.life == *life).unwrap_or(0);
    let depth = members.get(own).map_or(0, |member| member.depth);
    let after = members
        .iter()
        .skip(own + 1)
        .position(|member| member.depth <= depth)
        .map_or(members.len(), |offset| own + 1 + offset);
    let tie = Tie { kind: TieKind::Namesake, to: life.object.clone(), detail: None };
    members.splice(
        after..after,
        namesakes.into_iter().map(|life| Relative { life, depth, tie: Some(tie.clone()) }),
    );
    (members, family.truncated)
}

/// A lane for the subject and for each member that an entry touches. Each entry learns its lane.
fn lanes(
    case: &Case,
    members: Vec<Relative>,
    entries: &mut [Entry],
    subject: Option<&Rc<Life>>,
) -> Vec<Lane> {
    let mut lanes: Vec<Lane> = Vec::new();
    let mut positions: HashMap<_, Vec<(Time, u32)>> = HashMap::new();
    let touched: HashSet<_> = entries.iter().map(|entry| entry.object.clone()).collect();
    for Relative { life, depth, tie } in members {
        let is_in_line = subject.is_some() && tie.as_ref().is_none_or(|tie| tie.kind == TieKind::Owner);
        if !touched.contains(&life.object) && !is_in_line {
            continue;
        }
        let attribution = case.deletions.of(&life);
        let mut stays = holds(&life);
        let mut surplus = stays.len().saturating_sub(MAX_STAYS);
        stays.retain(|stay| {
            let is_dropped = surplus > 0 && stay.until.is_some();
            surplus -= usize::from(is_dropped);
            !is_dropped
        });
        let spans = stays.into_iter().map(|hold| FinalizerSpan {
            name: hold.name.to_owned(),
            from: hold.added_at(&life).unwrap_or(life.stamped.unwrap_or(Time::MAX).min(hold.added.time())),
            to: hold.removed.map(|revision| revision.time).or(hold.until),
        });
        // With only its delete to go by, all that the record shows of a life ends there.
        let is_last_heard_of = life.turns.is_empty() && life.stamped.is_none();
        let gone_at = life.gone.map(|gone| match &attribution {
            Some(it) if is_last_heard_of && it.request.is_some() => gone.from.max(it.at),
            _ => gone.to,
        });
        // Lives without a UID share their name, and are told apart by time.
        positions.entry(life.object.clone()).or_default().push((life.born, lanes.len() as u32));
        lanes.push(Lane {
            object: life.object.clone(),
            tie,
            depth,
            created_at: life.is_birth_known.then_some(life.born),
            stamped_at: life.stamped,
            deleted_by: attribution.and_then(|it| Some(it.request.as_ref()?.username().to_owned())),
            gone_at,
            finalizers: spans.collect(),
        });
    }
    for entry in entries {
        let Some(candidates) = positions.get(&entry.object) else { continue };
        entry.lane = candidates
            .iter()
            .filter(|(born, _)| *born <= entry.time)
            .max()
            .or(candidates.first())
            .map(|(_, lane)| *lane);
    }
    lanes
}
