//! Which of the objects that a deletion takes would stay Terminating, and what that holds back.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Propagation, Statement};
use kinquest_model::{Span, say};

use super::backends::{Outage, outages};
use super::cleanup::{cleanup, operators_finalizers};
use super::companions::contents;
use super::consequence::Consequence;
use super::handling::{Handling, Outlook, delete_first};
use super::sweep::{Doomed, Obstacles, Sweep};
use crate::case::Case;
use crate::catalogue::WaitTie;
use crate::lives::{Life, condition};
use crate::rules::parts::advice;
use crate::selector::Selector;
use crate::waits::{API_SERVICES, Awaited};

pub struct Forecast<'a> {
    /// What goes if nothing hangs.
    pub eventual: Sweep<'a>,
    /// What is deleted or stamped, given what hangs.
    pub actual: Sweep<'a>,
    /// First those that hang for a reason of their own.
    pub hangs: Vec<Consequence>,
    pub unjudged: Vec<Consequence>,
}

impl<'a> Forecast<'a> {
    pub fn of(case: &'a Case, roots: &[Rc<Life>], policy: Propagation) -> Forecast<'a> {
        let mut obstacles = Obstacles::default();
        let eventual = Sweep::of(case, roots, policy, &obstacles);
        let outages = outages(&eventual);
        let (mut hangs, mut unjudged) = (Vec::new(), Vec::new());
        for Doomed { fate, .. } in &eventual.doomed {
            let life = &fate.life;
            let mut own = Vec::from_iter(obstructed(&eventual, life, &outages));
            for finalizer in operators_finalizers(case, life, eventual.at) {
                match (Handling { sweep: &eventual, life, finalizer }).outlook() {
                    Some(Outlook::Unattended(hang)) => {
                        obstacles.unattended.insert(life.id.clone());
                        own.insert(0, hang);
                    }
                    Some(Outlook::Fails(hang)) => own.push(hang),
                    Some(Outlook::Unjudged(doubt)) => unjudged.push(doubt),
                    None => {}
                }
            }
            hangs.extend(
                own.into_iter()
                    .chain(hanging_already(case, life))
                    .next()
                    .map(|it| it.at_most(fate.confidence)),
            );
        }
        obstacles.stuck.extend(hangs.iter().map(|it| it.life.id.clone()));

        // What hangs keeps its dependents, and then whatever waits for those hangs too.
        let actual = loop {
            let (actual, known) = (Sweep::of(case, roots, policy, &obstacles), hangs.len());
            for doomed in actual.doomed.iter().rev() {
                if !obstacles.stuck.contains(&doomed.fate.life.id)
                    && let Some(hang) = waiting(&actual, doomed, &obstacles, &hangs)
                {
                    obstacles.stuck.insert(hang.life.id.clone());
                    hangs.push(hang);
                }
            }
            if hangs.len() == known {
                break actual;
            }
        };
        hangs.retain(|it| actual.takes(&it.life));
        unjudged.retain(|it| !obstacles.stuck.contains(&it.life.id));
        Forecast { eventual, actual, hangs, unjudged }
    }
}

fn hanging_already(case: &Case, life: &Rc<Life>) -> Option<Consequence> {
    let stall = case.stalls.of(life).filter(|stall| stall.to.is_none())?;
    let hang = Consequence::new(life, say!("it has been hanging since {}", stall.from), Confidence::Proven);
    Some(hang.remedy(advice::why(&life.object)))
}

/// Something that has to answer before a life can go would not.
fn obstructed(sweep: &Sweep, life: &Rc<Life>, outages: &[Outage]) -> Option<Consequence> {
    let (case, at) = (sweep.case, sweep.at);
    let hang = |statement, because: &Rc<Life>| {
        Consequence::new(life, statement, Confidence::Correlated).because(because)
    };
    let is_lasting = |it: &&Outage| {
        !sweep.takes(&it.caller) && (!it.lost.exists_at(at) || sweep.takes_before(&it.lost, life))
    };
    let mut lasting = outages.iter().filter(is_lasting);
    let unregister = |caller: &Life| {
        let statement = say!(
            "what {} does stops with it, but it cannot work without its Service: delete it first",
            &caller.object
        );
        advice::risk_loss(statement, format!("kubectl delete {}", caller.object.arguments()))
    };
    if life.is("namespaces") {
        if let Some(api) = case.waits.failing_apis(life, at).into_iter().find(|it| !sweep.takes(&it.on)) {
            let mend = advice::mend(say!("bring back the service behind {}", &api.on.object), None);
            return Some(
                hang(say!("it cannot be emptied because of {}: {}", &api.on.object, api.reason), &api.on)
                    .remedy(mend),
            );
        }
        let held = contents(case, life, at);
        if let Some(webhook) =
            lasting.clone().find(|it| held.iter().any(|content| it.refuses_to(sweep, "DELETE", content)))
        {
            let statement = say!(
                "{} refuses to let it be emptied: {}",
                &webhook.caller.object,
                webhook.statement.clone()
            );
            return Some(hang(statement, &webhook.caller).remedy(unregister(&webhook.caller)));
        }
        let api = lasting.find(|it| it.caller.is(API_SERVICES))?;
        let statement = say!(
            "it cannot be emptied while {} fails discovery: {}",
            &api.caller.object,
            api.statement.clone()
        );
        return Some(hang(statement, &api.caller).remedy(unregister(&api.caller)));
    }
    let is_held = !life.shape_at(at).finalizers.is_empty();
    if let Some(webhook) = lasting.find(|it| is_held && it.refuses_to(sweep, "UPDATE", life)) {
        let statement = say!(
            "{} refuses the update that removes a finalizer: {}",
            &webhook.caller.object,
            webhook.statement.clone()
        );
        let remedy =
            if webhook.lost.exists_at(at) { delete_first(sweep, life) } else { unregister(&webhook.caller) };
        return Some(hang(statement, &webhook.caller).remedy(remedy));
    }
    let node = case
        .lives
        .named("nodes", "", life.node_name()?, at)
        .filter(|it| it.exists_at(at) && !sweep.takes(it))?;
    let is_running = !["Succeeded", "Failed"].iter().any(|phase| life.body()["status"]["phase"] == *phase);
    condition(node.body(), "Ready").filter(|ready| is_running && ready["status"] != "True")?;
    let statement = say!(
        "{} is not Ready, so its kubelet may never confirm that the containers have stopped",
        &node.object
    );
    Some(hang(statement, &node).remedy(advice::why(&node.object)))
}

/// What a life's finalizers would wait for, with those that its deletion adds.
fn awaited(sweep: &Sweep, doomed: &Doomed) -> Vec<Awaited> {
    let (case, at, life) = (sweep.case, sweep.at, &doomed.fate.life);
    let held = contents(case, life, at).into_iter().filter(|it| sweep.takes(it));
    let mut found: Vec<_> =
        held.map(|on| Awaited::new(on, Statement::default(), Confidence::Proven)).collect();
    if doomed.policy == Propagation::Foreground {
        let blocking = case.waits.awaited(life, "foregroundDeletion", Span::instant(at));
        found.extend(blocking.into_iter().filter(|it| !sweep.is_cut(&it.on, life)));
    }
    for finalizer in &life.shape_at(at).finalizers {
        found.extend(match finalizer.as_str() {
            "kubernetes" | "foregroundDeletion" | "orphan" => continue,
            name if case.catalogue.is_platform(name) => case.waits.awaited(life, name, Span::instant(at)),
            name => cleanup(case, life, name, at).awaits,
        });
    }
    found.retain(|it| it.on.exists_at(at));
    found
}

fn waiting(
    sweep: &Sweep,
    doomed: &Doomed,
    obstacles: &Obstacles,
    hangs: &[Consequence],
) -> Option<Consequence> {
    let life = &doomed.fate.life;
    awaited(sweep, doomed).into_iter().find_map(|Awaited { on, reason, confidence, tie, .. }| {
        let hang = |statement| {
            Consequence::new(life, statement, confidence).because(&on).at_most(doomed.fate.confidence)
        };
        if !sweep.takes(&on) {
            // One that is on its way out already will not be there for long.
            let statement = say!("it waits for {}, which stays: {}", &on.object, reason);
            let stays = on.stamped.is_none() || hanging_already(sweep.case, &on).is_some();
            return stays.then(|| hang(statement));
        } else if obstacles.stuck.contains(&on.id) {
            let sureness = hangs.iter().find(|it| it.life == on)?.confidence;
            return Some(hang(say!("it waits for {}, which hangs", &on.object)).at_most(sureness));
        }
        let budget = (tie == Some(WaitTie::Drain)).then(|| exhausted_budget(sweep, &on))??;
        Some(
            hang(say!("it waits for {}, whose eviction {} refuses", &on.object, &budget.object))
                .because(&budget),
        )
    })
}

/// An eviction is refused by a budget that allows no disruption, and by any two.
fn exhausted_budget(sweep: &Sweep, pod: &Life) -> Option<Rc<Life>> {
    let mut budgets =
        sweep.case.lives.existing("poddisruptionbudgets.policy", Some(&pod.key.namespace), sweep.at);
    budgets.retain(|it| {
        Selector::of_object(&it.body()["spec"]["selector"]).is_some_and(|it| it.matches(&pod.shape().labels))
    });
    let is_shared = budgets.len() > 1;
    budgets.pop().filter(|it| is_shared || it.body()["status"]["disruptionsAllowed"] == 0)
}
