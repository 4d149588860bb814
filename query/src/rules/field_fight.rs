//! A field goes back and forth between two writers.

use std::rc::Rc;

use kinquest_model::answer::{Fact, FieldChange, Severity, Statement};
use kinquest_model::{Span, say, shell_word};

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::{Deed, Fight, MAX_SEARCHED, REPEATS, fights};
use crate::case::Case;
use crate::lives::Life;

pub const RULE: Rule =
    Rule { id: "field-fight", severity: Severity::Warning, role: Role::Churn, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    // Reading every revision of everything would be slow, so there has to be a sign of churn first.
    let writes = REPEATS * 2;
    let has_churned =
        life.turns.len() > writes || life.body()["metadata"]["generation"].as_u64() >= Some(writes as u64);
    let is_restless = || {
        let latest = case.edits.within(life, Span::ALL, writes);
        let writes_to = |path: &str| latest.iter().filter(|it| it.field(path).is_some()).count();
        let is_contested = |it: &FieldChange| {
            writes_to(&it.path) >= if it.path.starts_with("status") { writes } else { REPEATS - 1 }
        };
        latest.len() == writes && latest.iter().flat_map(|it| &*it.fields).any(is_contested)
    };
    let is_exempt = life.is("leases.coordination.k8s.io") || life.is("replicasets.apps");
    if is_exempt || !(has_churned || (life.turns.len() > 1 && !life.is("pods") && is_restless())) {
        return Vec::new();
    }
    let alterations = case.edits.within(life, Span::ALL, MAX_SEARCHED);
    let describe = |fight: Fight| {
        let is_cut = alterations.len() == MAX_SEARCHED;
        let pace = fight.span.length() / fight.rounds as u32;
        let [changed, restored] = &fight.sides;
        let removes = |side: &Deed| side.fields.iter().all(|it| it.after.is_none());
        // Values that are long, or may be credentials, are not shown.
        let turns = match changed.what() != restored.what() {
            true => Some(say!(": one sets {}, and the other {}", changed.what(), restored.what())),
            false if removes(restored) => Some(say!(": one adds it, and the other removes it")),
            false => removes(changed).then(|| say!(": one removes it, and the other puts it back")),
        };
        let statement = say!(
            "{} keep changing {} of {} back and forth, {} in {} (every {}){}",
            fight.writers(),
            &fight.path,
            &life.object,
            Fact::bounded_count(fight.rounds, if is_cut { 0 } else { usize::MAX }, "time"),
            fight.span.length(),
            pace,
            turns
        );
        let is_over =
            life.deleted().is_some() || life.until - fight.span.to > (pace * 3).max(case.stall_after);
        let scalers = case
            .ties
            .referrers(life, fight.span)
            .into_iter()
            .filter(|(_, it)| it.field == "spec.scaleTargetRef" && fight.path == "spec.replicas");
        let trackers =
            fight.sides.iter().filter_map(|side| Some(case.trackers.of(life, side.request.as_ref()?)?.life));
        let behind: Vec<_> = scalers.map(|(it, _)| it).chain(trackers).collect();
        let mend = say!(
            "leave {} to one of them: take it out of what the other applies, or have the other ignore it",
            &fight.path
        );
        let rounds =
            format!("kinquest blame {} --field {}", life.object.arguments(), shell_word(&fight.path));
        Draft::new(&life.object, fight.span.from, statement)
            .correlated_if(restored.request.is_some())
            .ended(is_over.then(|| (fight.span.to, say!("no further round followed"))))
            .naming(behind.iter().map(|it| &it.object))
            .citing(changed.citation.clone())
            .set_off_by(Some(restored.clone()))
            .next([advice::mend(mend, None), advice::look(Statement::default(), rounds)])
    };
    fights(&case.edits, life, &alterations).into_iter().map(describe).collect()
}

const PAGE: &str = r"# field-fight

Two writers keep changing one field back and forth.

Each of them is healthy and does as it was told. An autoscaler and a sync tool that both set `spec.replicas`
are the usual pair, and every round deletes pods.

## When it fires

One controller has restored a field four times after another changed it, each write within 15 minutes of the
last. The latest 200 revisions are read.

## When it stays quiet

- A person or a test whose changes are reverted.
- One writer that changes a field to and fro, as an autoscaler does.

## Evidence it needs

The watch, or an audit log with bodies. Without an audit log the writers are known only as field managers.

## What to do

- Give the field to one writer: take it out of the manifest, or have the sync tool ignore it.
- `kinquest blame --field PATH` shows each round.
";
