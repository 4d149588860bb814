//! What deleting some objects would do.

use std::collections::BTreeSet;
use std::rc::Rc;

use kinquest_model::answer::{EarlierDeletions, ErrorKind, Impact, Propagation, Risk, Step, Unlisted};
use kinquest_model::question::ImpactQuestion;
use kinquest_model::{AnswerError, GroupResource, LifeFilter, ObjectKey, Span, Time};

use super::choice::Choice;
use super::notes;
use super::resolve::target;
use crate::case::Case;
use crate::forecast::{Consequence, Damage, Forecast, Sweep, operators_finalizers};
use crate::inquiry::Inquiry;
use crate::lives::Life;
use crate::record::DEFINITIONS;

/// How many earlier deletions of a kind are timed.
const MAX_TIMED: usize = 20;

pub fn impact(inquiry: &Inquiry, question: &ImpactQuestion) -> Result<Impact, AnswerError> {
    let case = &*inquiry.case();
    let (at, mut notes) = (case.record.now(), notes::of_record(case));
    let choice = Choice {
        target: target!(question),
        selector: question.selector.as_deref(),
        objects: question.objects.as_deref(),
    };
    let existing = LifeFilter { alive: Some(Span::instant(at)), ..Default::default() };
    let (roots, gone): (Vec<_>, Vec<_>) =
        choice.lives(inquiry, existing, &mut notes)?.into_iter().partition(|it| it.gone.is_none());
    if let Some(life) = gone.first().filter(|_| roots.is_empty()) {
        return Err(AnswerError::new(ErrorKind::NotFound, format!("{} is already gone", life.object))
            .hint("--at asks about a moment before it went")
            .hint(format!("`kinquest restore {}` brings it back", life.object.arguments())));
    }
    notes.extend(
        gone.iter()
            .filter(|_| question.selector.is_none())
            .map(|life| format!("Left out: {} is already gone.", life.object)),
    );
    let stateless = roots.iter().filter(|it| it.turns.is_empty());
    notes.extend(
        stateless.map(|life| {
            format!("Only requests show {}, so its finalizers and ties are unknown.", life.object)
        }),
    );

    let cascade = question.cascade.unwrap_or(Propagation::Background);
    let Forecast { eventual, actual, hangs, unjudged } = Forecast::of(case, &roots, cascade);
    let damage = Damage::of(&eventual);
    let effects = |all: &[Consequence]| all.iter().map(|it| it.effect(case)).collect();
    let deferred = eventual.doomed.iter().filter(|it| !actual.takes(&it.fate.life));
    let steps = in_order(damage.lost.iter().chain(&hangs).filter_map(|it| it.remedy.clone()));
    Ok(Impact {
        objects: roots.iter().map(|it| it.object.clone()).collect(),
        at,
        cascade,
        deleted: actual.doomed.iter().map(|it| it.fate.effect(case)).collect(),
        hangs: effects(&hangs),
        lost: effects(&damage.lost),
        broken: effects(&damage.broken),
        recreated: effects(&damage.recreated),
        deferred: deferred.map(|it| it.fate.effect(case)).collect(),
        kept: damage.kept.iter().chain(&eventual.kept).map(|it| it.effect(case)).collect(),
        unjudged: effects(&unjudged),
        next: steps.iter().map(|step| step.text(case.record.clock())).collect(),
        steps,
        earlier: earlier(&eventual, &roots),
        unlisted: unlisted(case, &roots, at),
        truncated: eventual.truncated,
        notes,
        coverage: case.record.covered(Span::instant(at), None),
    })
}

/// Each step once, with those that delete something last.
pub fn in_order(steps: impl Iterator<Item = Step>) -> Vec<Step> {
    const MOST: usize = 200;
    let mut kept = Vec::new();
    for step in steps {
        if kept.len() < MOST && !kept.contains(&step) {
            kept.push(step);
        }
    }
    kept.sort_by_key(|step| step.risk.max(Risk::Change));
    kept
}

/// For the kinds that were asked about, and those that an operator holds.
fn earlier(sweep: &Sweep, roots: &[Rc<Life>]) -> Vec<EarlierDeletions> {
    let (case, at) = (sweep.case, sweep.at);
    let held = sweep
        .doomed
        .iter()
        .map(|it| &it.fate.life)
        .filter(|it| !operators_finalizers(case, it, at).is_empty());
    let resources: BTreeSet<_> = roots.iter().chain(held).map(|it| &it.key.resource).collect();
    let timed = |resource: &GroupResource| {
        let lives = case.lives.matching(LifeFilter {
            resource: Some(resource.clone()),
            deleted: Some(Span::new(Time::MIN, at)),
            limit: Some(MAX_TIMED),
            ..Default::default()
        });
        // One that was found missing may have gone at any time before.
        let seen_to_go =
            lives.iter().filter(|it| it.disappearance.as_ref().is_some_and(|gone| gone.is_prompt()));
        let mut took: Vec<_> = seen_to_go.filter_map(|it| Some(it.gone_at()? - it.deleted()?)).collect();
        took.sort();
        let seconds = |took: &std::time::Duration| took.as_millis() as f64 / 1e3;
        Some(EarlierDeletions {
            kind: case.record.kinds().kind(resource).to_owned(),
            count: took.len() as u64,
            longest_seconds: seconds(took.last()?),
            median_seconds: seconds(&took[took.len() / 2]),
        })
    };
    resources.into_iter().filter_map(timed).collect()
}

/// The served resources that nothing was listing where the objects are.
fn unlisted(case: &Case, roots: &[Rc<Life>], at: Time) -> Vec<Unlisted> {
    let home = |life: &Rc<Life>| {
        if life.is("namespaces") { life.key.name.clone() } else { life.key.namespace.clone() }
    };
    let homes: BTreeSet<_> = roots.iter().map(home).collect();
    let is_listed = |resource: &GroupResource| {
        let is_clusters = case.record.kinds().is_cluster_scoped(resource);
        let key = |home: &String| ObjectKey::new(resource.clone(), if is_clusters { "" } else { home }, "");
        homes.iter().all(|home| case.record.is_listed_at(&key(home), at))
    };
    let is_served = |resource: &GroupResource| {
        let lives = case.lives.namesakes(&ObjectKey::new(
            GroupResource::named(DEFINITIONS),
            "",
            &resource.to_string(),
        ));
        lives.is_empty() || lives.iter().any(|it| it.exists_at(at))
    };
    let discovered = case.record.lookups.read(|history| history.resources()).into_iter();
    let discovered =
        discovered.filter(|it| it.time != Time::default() && it.time <= at && !it.resource.is("events"));
    let home = homes.first().filter(|home| homes.len() == 1 && !home.is_empty());
    let mut unlisted = case.record.sight().unlisted(home.map(String::as_str));
    for resource in discovered.map(|it| it.resource).filter(|it| !is_listed(it) && is_served(it)) {
        if !unlisted.iter().any(|it| resource.is(&it.resource)) {
            let (resource, reason) = (resource.to_string(), "it was not being recorded".to_owned());
            unlisted.push(Unlisted { resource, namespace: home.cloned(), reason, failed: false });
        }
    }
    unlisted
}
