//! The verdict on one object.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Covered, Finding, Severity, State, Verdict};
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{AnswerError, Span, Time, spoken};

use super::deletion::deletion;
use super::finalizers::finalizers;
use super::notes;
use super::resolve::{Resolved, resolve, target};
use super::summary::summary;
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, family};
use crate::record::SECOND;
use crate::rules;
use crate::rules::{PLATFORM_DELETION, STALLED_FINALIZER};
use crate::waits::Chain;
use crate::wording::clock;

/// How many relatives and blockers the rules look at.
const MAX_EXAMINED: usize = 300;
const MAX_REMARKS: usize = 8;
const MAX_OTHER_LIVES: usize = 10;

pub fn why(inquiry: &Inquiry, question: &ObjectQuestion) -> Result<Verdict, AnswerError> {
    let Resolved { case, life, note: lives_note } = resolve(inquiry, target!(question))?;
    let case = &*case;
    let at = if life.gone.is_some() { case.record.now().max(life.until) } else { life.until };
    let chain = case.waits.chain(&life, at);
    let (findings, examined, is_partial) = findings(case, &life, &chain);

    let since = life.deleted().map_or(Time::MIN, |deleted| deleted - SECOND * 5);
    let mut remarks: Vec<_> =
        case.remarks.about(&life, Span::new(since, Time::MAX)).into_iter().map(|said| said.remark).collect();
    remarks.drain(..remarks.len().saturating_sub(MAX_REMARKS));

    let mut others: Vec<_> =
        case.lives.namesakes(&life.key).iter().filter(|other| **other != life).cloned().collect();
    others.sort_by_key(|other| (other.born.micros() - life.born.micros()).abs());
    others.truncate(MAX_OTHER_LIVES);
    others.sort_by_key(|other| other.born);

    let mut notes = Vec::from_iter(lives_note);
    notes.extend(notes::of_life(case, &life));
    notes.extend(
        [&life]
            .into_iter()
            .chain(chain.leaves().map(|wait| &wait.on).take(5))
            .find_map(|it| notes::other_cluster(case, it)),
    );
    if is_partial || chain.truncated {
        notes.push(
            "Only part of its family and blockers was examined; `kinquest check` examines everything."
                .to_owned(),
        );
    }
    let coverage = coverage(case, &life, &examined);
    Ok(Verdict {
        object: life.object.clone(),
        state: life.state(),
        headline: headline(case, &life),
        cause: None,
        unexplained: None,
        data: None,
        at,
        created_at: life.is_birth_known.then_some(life.born),
        created_by: case.creations.of(&life).map(|request| case.actors.of(&request)),
        gone_at: life.gone_at(),
        deletion: deletion(case, &life),
        finalizers: finalizers(case, &life),
        blockers: chain.blockers(at),
        progress: case.stalls.describe_progress(&life),
        findings,
        remarks,
        other_lives: others.iter().map(|other| summary(inquiry, other)).collect(),
        notes,
        coverage,
    })
}

fn coverage(case: &Case, life: &Life, examined: &[Rc<Life>]) -> Covered {
    let keys: Vec<_> = examined.iter().map(|life| &life.key).collect();
    let until = life.gone_at().map_or(Time::MAX, |gone| gone + case.stall_after);
    let mut coverage = case.record.covered(Span::new(life.born, until), Some(&keys));
    // Any resource that cannot be seen now may hold a Namespace.
    if life.is("namespaces") && life.state() == State::Terminating {
        let mut blind = case.record.sight().gaps(Span::new(life.until - SECOND, Time::MAX), None);
        blind.retain(|gap| {
            gap.namespace.as_ref().is_none_or(|it| *it == life.key.name) && !coverage.gaps.contains(gap)
        });
        coverage.gaps.extend(blind);
    }
    coverage
}

fn headline(case: &Case, life: &Life) -> String {
    let object = &life.object;
    let Some(attribution) = case.deletions.of(life) else {
        return match life.turns.is_empty() || case.record.now() - life.until > SECOND * 10 {
            true => format!("{object} may still be live: the record shows no deletion of it"),
            false => format!("{object} is live: nobody has asked for its deletion"),
        };
    };
    let when = match attribution.window.filter(|window| window.length() >= SECOND) {
        Some(window) => format!("between {} and {}", clock(window.from), clock(window.to)),
        None => format!("at {}", clock(attribution.at)),
    };
    match (life.gone, life.stamped) {
        (None, _) => format!("{object} has been Terminating for {}", spoken(life.until - attribution.at)),
        (Some(gone), Some(_)) if gone.length() >= SECOND => {
            format!("{object} was deleted {when}{}, and had gone by {}", attribution.by(), clock(gone.to))
        }
        (Some(gone), Some(_)) if gone.from - attribution.at >= SECOND => {
            format!(
                "{object} was deleted {when}{}, and went {} later",
                attribution.by(),
                spoken(gone.from - attribution.at)
            )
        }
        _ => format!("{object} was deleted {when}{}", attribution.by()),
    }
}

/// The findings for a life, its blockers and its family; the lives examined; and whether some were left out.
fn findings(case: &Case, life: &Rc<Life>, chain: &Chain) -> (Vec<Finding>, Vec<Rc<Life>>, bool) {
    // A stall that is over is explained by what it waited for then.
    let earlier = case
        .stalls
        .of(life)
        .filter(|stall| stall.to.is_some())
        .map(|stall| case.waits.chain(life, stall.onset))
        .unwrap_or_default();
    let links = || chain.links.iter().chain(&earlier.links).filter(|link| !link.wait.is_for_service);
    let blockers: Vec<_> =
        links().filter(|it| it.is_leaf).chain(links()).map(|link| link.wait.on.clone()).collect();
    let family = family(&case.ties, life, Span::ALL);
    let mut relatives: Vec<_> = family.members.into_iter().map(|member| member.life).collect();
    // What a blocker lacks or has lost explains the wait too.
    relatives.extend(
        blockers
            .iter()
            .take(10)
            .filter(|it| it.stamped.is_some())
            .flat_map(|it| case.ties.label_children(it, it.span())),
    );
    relatives.extend(case.lives.successor(life));
    relatives.sort_by_key(|relative| {
        std::cmp::Reverse((relative.state() == State::Terminating, relative.deleted()))
    });

    let mut seen = HashSet::new();
    let mut examined: Vec<_> = [life]
        .into_iter()
        .chain(&blockers)
        .chain(&relatives)
        .filter(|it| seen.insert(it.id.clone()))
        .cloned()
        .collect();
    let is_partial = family.truncated || examined.len() > MAX_EXAMINED;
    examined.truncate(MAX_EXAMINED);

    let mut all = Vec::new();
    for other in &examined {
        let mut own = rules::findings(case, other);
        if other != life {
            let is_explained = own.iter().any(|it| {
                it.rule != STALLED_FINALIZER && it.severity > Severity::Info && rules::explains_a_wait(it)
            });
            let merely_waits = || chain.links.iter().any(|link| link.wait.waiter == *other);
            let is_told = blockers.contains(other) && (is_explained || merely_waits());
            own.retain(|finding| {
                finding.rule != PLATFORM_DELETION && !(finding.rule == STALLED_FINALIZER && is_told)
            });
        }
        all.extend(own);
    }
    for earlier in case.cascades.of(life).iter().filter(|it| *it != life) {
        all.extend(rules::findings(case, earlier).into_iter().filter(rules::explains_a_deletion));
    }
    // A sibling is no family, but what happens to it may be about this object.
    let siblings = case
        .ties
        .owners(life, life.until)
        .into_iter()
        .flat_map(|owner| case.ties.dependents(&owner, life.span()));
    for sibling in siblings
        .filter(|it| it.asked.is_some() && it.key.resource != life.key.resource && seen.insert(it.id.clone()))
        .take(50)
    {
        all.extend(
            rules::findings(case, &sibling)
                .into_iter()
                .filter(|it| it.rule != PLATFORM_DELETION && it.objects.contains(&life.object)),
        );
    }
    rules::rank(&mut all);
    rules::fold(&mut all);
    // Its own stall comes before those of what waits for it, whose advice is only to look here.
    let is_stall = |it: &Finding| it.rule == STALLED_FINALIZER && it.severity > Severity::Info;
    let own = all
        .iter()
        .position(|it| is_stall(it) && it.objects[0] == life.object)
        .filter(|_| chain.links.is_empty());
    if let Some((first, own)) = all.iter().position(is_stall).zip(own) {
        all[first..=own].rotate_right(1);
    }
    (all, examined, is_partial)
}
