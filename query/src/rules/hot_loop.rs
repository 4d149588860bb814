//! One writer rewrites an object, or is refused with 409, many times a minute, and nothing moves.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Confidence, Fact, Severity, Statement};
use kinquest_model::{Json, Limit, Pick, Ref, RequestFilter, Span, Time, say};

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::{Alteration, MAX_SEARCHED, fights, is_by_hand};
use crate::case::Case;
use crate::lives::{Life, stages, words};
use crate::record::{MAX_RELATIVES, Reading, is_built_in};

pub const RULE: Rule =
    Rule { id: "hot-loop", severity: Severity::Warning, role: Role::Churn, check, page: PAGE };

/// This many writes, each at most this long after the one before, are a spin.
const MANY: usize = 20;
const QUICKLY: Duration = Duration::from_secs(2);

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    // Leases and their older stand-ins are rewritten by design.
    let is_lock = life.is("leases.coordination.k8s.io")
        || life.body()["metadata"]["annotations"].get("control-plane.alpha.kubernetes.io/leader").is_some();
    if is_lock { Vec::new() } else { Vec::from_iter(rewrites(case, life).or_else(|| conflicts(case, life))) }
}

/// The last run that is quick and long enough: for the threshold, or for all that was read.
fn spin<'a, T>(case: &Case, all: &'a [T], most: usize, time: impl Fn(&T) -> Time) -> Option<(&'a [T], Span)> {
    all.chunk_by(|a, b| time(b) - time(a) <= QUICKLY).rev().find_map(|run| {
        let span = Span::new(time(&run[0]), time(&run[run.len() - 1]));
        (run.len() >= MANY && (span.length() >= case.stall_after || run.len() >= most)).then_some((run, span))
    })
}

fn draft(case: &Case, life: &Life, span: Span, statement: Statement) -> Draft {
    let is_over = life.gone.is_some() || life.until - span.to > case.stall_after.max(QUICKLY * 3);
    Draft::new(&life.object, span.from, statement).ended(is_over.then(|| (span.to, say!("it stopped"))))
}

fn rate(count: usize, span: Span) -> Fact {
    Fact::count((count as f64 * 60.0 / span.length().as_secs_f64().max(1.0)) as usize, "time")
}

fn rewrites(case: &Case, life: &Life) -> Option<Draft> {
    let last = life.last_turn().filter(|last| life.turns.len() > 1 && last.revision.is_prompt())?;
    // Reading every revision of everything would be slow, so the latest few have to be quick first.
    let lately = Span::new(last.time() - case.stall_after.max(QUICKLY * MANY as u32), last.time());
    let has_own_status = is_built_in(&life.key.resource) && life.body()["status"].is_object();
    let has_churned =
        life.turns.len() >= MANY || life.body()["metadata"]["generation"].as_u64() >= Some(MANY as u64);
    let is_busy =
        || case.record.revisions(&life.id, Pick::Within { span: lately, limit: MANY }).len() == MANY;
    if !(has_churned || (!has_own_status && is_busy())) {
        return None;
    }
    let alterations = case.edits.within(life, Span::ALL, MAX_SEARCHED);
    let (run, span) = spin(case, &alterations, MAX_SEARCHED, |it| it.revision.time)?;
    // The first of them may lead into the spin and the last out of it, so it is judged by the middle.
    let middle = &run[run.len() / 4..run.len() * 3 / 4];
    let stage = |it: &Alteration| stages(&it.revision.body.as_ref().map(Json::value).unwrap_or_default());
    let reached: HashSet<_> = run[..run.len() / 4].iter().flat_map(stage).collect();
    let paths: BTreeSet<_> = middle.iter().flat_map(|it| &*it.fields).map(|it| it.path.as_str()).collect();
    // A piece of work takes several writes, so it is the same write that has to come round many times.
    let mut alike: BTreeMap<_, Vec<&Alteration>> = BTreeMap::new();
    for write in middle {
        let changed: Vec<_> = write.fields.iter().map(|it| it.path.as_str()).collect();
        alike.entry((stage(write), changed)).or_default().push(write);
    }
    let moves = alike.keys().flat_map(|it| &it.0).any(|it| !reached.contains(it)) || paths.len() > 5;
    let rounds = alike.values().max_by_key(|writes| writes.len()).filter(|it| it.len() >= MANY / 2)?;
    if moves || paths.is_empty() {
        return None;
    }
    // Whoever starts each round makes a write of another kind than those that follow.
    let samples = rounds.iter().step_by(rounds.len() / 4);
    let others = alike.values().filter(|it| it.len() >= MANY / 4 && !std::ptr::eq(*it, rounds));
    let deeds: Vec<_> =
        samples.chain(others.map(|it| &it[0])).map(|it| case.edits.deed(life, it, &*it.fields)).collect();
    let writers: BTreeSet<_> =
        deeds.iter().filter_map(|it| it.request.as_ref()).map(|it| it.username()).collect();
    let is_meant = deeds.iter().any(|deed| match &deed.request {
        Some(request) => !request.is_controller() || request.platform_part().is_some(),
        None => deed.manager.as_deref().is_some_and(|it| is_by_hand(it) || it.starts_with("kube")),
    });
    if is_meant || writers.len() > 1 || !fights(&case.edits, life, run).is_empty() {
        return None;
    }
    let who = writers.first().map_or(say!("a writer"), |user| say!("{}", Fact::user(user)));
    let statement = say!("{} rewrote {} {} a minute", who, &life.object, rate(run.len(), span));
    let claimants = claimants(case, life, middle, span);
    let (outcome, mend) = match claimants.len() > 1 {
        true => (
            say!(
                ", changing {} back and forth between {}, which each claim it",
                Fact::list(paths),
                Fact::list(&claimants)
            ),
            say!("leave {} to one of them, and point the rest at another name", &life.object),
        ),
        false => (
            say!(", changing only {}, and nothing moved", Fact::list(paths)),
            say!(
                "have it write only when something other than a time or a counter has changed, and not reconcile on its own writes"
            ),
        ),
    };
    let draft = draft(case, life, span, statement.and(outcome))
        .naming(claimants.iter().filter(|_| claimants.len() > 1))
        .correlated_if(!writers.is_empty())
        .citing(deeds.iter().filter_map(|it| it.citation.clone()));
    Some(draft.next([
        advice::mend(mend, None),
        advice::look(Statement::default(), format!("kinquest diff {}", life.object.arguments())),
    ]))
}

/// The objects that refer to a life, and whose names are written into it by turns.
fn claimants(case: &Case, life: &Life, writes: &[Alteration], span: Span) -> Vec<Ref> {
    let values = writes.iter().flat_map(|it| &*it.fields).filter_map(|it| it.after.as_ref());
    let values: Vec<_> = values.map(ToString::to_string).collect();
    let names: HashSet<_> = values.iter().flat_map(|it| words(it)).collect();
    let referrers = case.ties.referrers(life, span).into_iter().map(|(it, _)| it.object.clone());
    referrers.filter(|it| names.contains(it.name.as_str())).collect()
}

fn conflicts(case: &Case, life: &Life) -> Option<Draft> {
    let refused = case.record.refusals_on(&life.key, &["update", "patch"], life.span());
    let user = refused.iter().rfind(|it| it.code() == Some(409) && it.is_controller())?.username();
    let conflicts: Vec<_> =
        refused.iter().filter(|it| it.code() == Some(409) && it.username() == user).collect();
    let (run, span) = spin(case, &conflicts, MAX_RELATIVES, |it| it.received)?;
    let (first, last) = (run[0], run[run.len() - 1]);
    let passed = case.record.requests(RequestFilter {
        user: Some(user.to_owned()),
        verbs: &["update", "patch"],
        subresource: Some(last.subresource.clone()),
        failed: Some(false),
        span,
        limit: Some(Limit::Last(1)),
        ..RequestFilter::on(&life.key)
    });
    let statement = say!(
        "{} was refused with 409 {} a minute on {}, and no {} of it passed",
        Fact::user(user),
        rate(run.len(), span),
        &life.object,
        last.action()
    )
    .and((!last.message().is_empty()).then(|| say!(": “{}”", Fact::quote(last.message()))));
    let mend = advice::mend(say!("have it read the object afresh before it retries, and back off"), None);
    let draft = draft(case, life, span, statement)
        .confidence(Confidence::Correlated)
        .citing([first, last].map(|it| it.cite(&life.object)));
    passed.is_empty().then(|| draft.next([mend, advice::actor_timeline(Statement::default(), user)]))
}

const PAGE: &str = r"# hot-loop

A controller writes to one object over and over, and nothing moves.

A controller that puts the time in a status wakes itself with each write. One that retries from a stale copy
is refused with 409 each time. One that serves two objects with the same target writes it for each in turn,
and the finding names both.

## When it fires

One controller rewrote an object, or was refused with 409 and never passed, at least 20 times with at most two
seconds between, for `--stall-after`. Of rewrites the latest 200 are read, and that many are enough.

## When it stays quiet

- A status that reaches new steps.
- A few rounds of work, such as renewals, that take several writes each: one kind of write has to recur 20 times.
- Leases, Kubernetes' own controllers, people and tests.

## Evidence it needs

The watch for rewrites, and an audit log for conflicts.

## What to do

- Write a status only when it has changed, and do not reconcile on your own status writes.
- After a conflict, read the object again and back off.
";
