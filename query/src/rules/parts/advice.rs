//! Next steps and phrases that several rules share. A step must be possible now, and say first what it can lose.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use kinquest_model::answer::{Citation, Fact, Risk, Statement, Step};
use kinquest_model::{Limit, Ref, Request, RequestFilter, Span, Time, say, shell_word};
use serde_json::json;

use super::data::data_fate;
use super::needs::is_need;
use super::refusal::Refusal;
use crate::attribution::{Deed, LONGEST_ROUND, Suspect, when_deleted};
use crate::case::Case;
use crate::lives::{Life, last_holds};
use crate::record::Reading;
use crate::waits::Stall;

fn step(risk: Risk, statement: Statement, command: impl Into<Option<String>>) -> Step {
    Step { risk, statement, command: command.into() }
}

pub fn look(statement: Statement, command: impl Into<Option<String>>) -> Step {
    step(Risk::None, statement, command)
}

pub fn mend(statement: Statement, command: impl Into<Option<String>>) -> Step {
    step(Risk::Change, statement, command)
}

/// `statement` begins with what can be lost.
pub fn risk_loss(statement: Statement, command: impl Into<Option<String>>) -> Step {
    step(Risk::Loss, statement, command)
}

pub fn last_resort(statement: Statement, command: String) -> Step {
    step(Risk::LastResort, statement, command)
}

pub fn timeline(object: &Ref) -> Step {
    look(Statement::default(), format!("kinquest timeline {}", object.arguments()))
}

pub fn why(object: &Ref) -> Step {
    look(Statement::default(), format!("kinquest why {}", object.arguments()))
}

pub fn actor_timeline(statement: Statement, user: &str) -> Step {
    look(statement, format!("kinquest timeline --actor {}", shell_word(user)))
}

pub fn handler_logs(workload: &Life) -> Step {
    look(say!("read what its handler logs"), format!("kubectl logs {}", workload.object.arguments()))
}

pub fn wake(statement: Statement, object: &Ref) -> Step {
    mend(statement, format!("kubectl annotate {} --overwrite touched=\"$(date +%s)\"", object.arguments()))
}

/// Nothing can be created in a namespace that is being deleted.
pub fn can_restore(case: &Case, life: &Life) -> bool {
    let namespace = || case.lives.named("namespaces", "", &life.key.namespace, case.record.now());
    life.key.namespace.is_empty() || namespace().is_none_or(|namespace| namespace.asked.is_none())
}

/// The life that has a deleted object's name now.
pub fn made_again(case: &Case, life: &Life) -> Option<Rc<Life>> {
    case.lives.namesakes(&life.key).last().filter(|last| ***last != *life && last.asked.is_none()).cloned()
}

pub fn is_in_terminating_namespace(case: &Case, life: &Life) -> bool {
    let namespace = case.lives.named("namespaces", "", &life.key.namespace, case.record.now());
    namespace.is_some_and(|namespace| namespace.asked.is_some() && namespace.gone.is_none())
}

fn restore_command(life: &Life, cascade: bool) -> String {
    let uid = life.object.uid.as_ref().map(|uid| format!(" --uid {}", shell_word(uid))).unwrap_or_default();
    format!("kinquest restore {}{uid}{}", life.object.arguments(), if cascade { " --cascade" } else { "" })
}

/// How to get a deleted object back. There is no such step once it is back, or while it is still there.
pub fn restore(case: &Case, life: &Life) -> Option<Step> {
    if made_again(case, life).is_some() || life.gone.is_none() {
        return None;
    } else if is_in_terminating_namespace(case, life) {
        return Some(look(
            say!("{} cannot be created again while its namespace is being deleted", &life.object),
            None,
        ));
    } else if life.turns.is_empty() {
        return Some(mend(say!("create {} again from its source", &life.object), None));
    } else if life.is("secrets") {
        let statement = say!(
            "create {} again from its source, since its values were never recorded; this lists its keys",
            &life.object
        );
        return Some(mend(statement, restore_command(life, false)));
    }
    let fate = data_fate(case, life).filter(|_| life.is("persistentvolumeclaims"));
    let note = fate.map(|fate| say!(" ({})", fate.statement));
    let needs_namespace = !can_restore(case, life);
    let with = needs_namespace.then(|| say!(", with its namespace"));
    let statement = say!("create {} again{}{}, from its last state", &life.object, note, with);
    Some(mend(statement, restore_command(life, needs_namespace)))
}

/// A workload is no use without the account, the roles and the settings that went with it.
pub fn reinstall(case: &Case, handler: &Suspect, workload: &Life) -> Step {
    let bindings = case.rbac.bindings_of(&handler.user, None);
    let roles: Vec<_> = bindings.iter().filter_map(|binding| case.rbac.role_of(binding, Time::MAX)).collect();
    let needs = workload
        .shape()
        .references
        .iter()
        .filter(|it| is_need(it))
        .flat_map(|it| case.ties.targets(workload, it));
    let mut seen = HashSet::new();
    let mut lost: Vec<_> = needs.chain(bindings).chain(roles).collect();
    lost.retain(|it| {
        it.gone.is_some()
            && it.span().overlaps(Span::new(workload.until - LONGEST_ROUND, Time::MAX))
            && made_again(case, it).is_none()
            && seen.insert(it.key.clone())
    });
    let with = (!lost.is_empty())
        .then(|| say!(", with what went too ({})", Fact::list(lost.iter().map(|it| &it.object))));
    if is_in_terminating_namespace(case, workload) {
        let statement = say!(
            "install {} again from its chart or manifests{}, in another namespace since its own is being deleted, and let it finish its cleanup",
            &workload.object,
            with
        );
        return mend(statement, None);
    }
    let statement = say!(
        "install {} again{}, from its chart or its last state, and let it finish its cleanup",
        &workload.object,
        with
    );
    let is_alone = lost.is_empty() && can_restore(case, workload);
    mend(statement, workload.gone.map(|_| restore_command(workload, !is_alone)))
}

pub fn retain(volume: &Life) -> Step {
    let patch = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}).to_string();
    mend(
        say!("to keep the data, retain its volume first"),
        format!("kubectl patch {} -p {}", volume.object.arguments(), shell_word(&patch)),
    )
}

/// Undoes the change that took an object away from its handler.
pub fn set_back(deed: &Deed) -> Step {
    mend(
        say!(
            "set {} back until the handler has finished its cleanup",
            Fact::list(deed.fields.iter().map(|it| &it.path))
        ),
        format!("kinquest diff {}", deed.object.arguments()),
    )
}

/// Whether admission refused the last update of a terminating object, as it would one made by hand.
fn is_barred(case: &Case, life: &Life) -> bool {
    let Some(stamped) = life.stamped else { return false };
    let updates = case.record.requests(RequestFilter {
        verbs: &["update", "patch"],
        subresource: Some(String::new()),
        span: Span::new(stamped, life.until),
        limit: Some(Limit::Last(1)),
        ..RequestFilter::on(&life.key)
    });
    let refusal = updates.last().and_then(|it| Refusal::of(it));
    matches!(refusal, Some(Refusal::Webhook { .. } | Refusal::Policy { .. } | Refusal::Mutated(_)))
}

/// The steps that come last, each with what it would leak. There is none for a finalizer that is off, or
/// where the patch would be refused.
pub fn force<'a>(case: &Case, life: &Life, finalizers: impl IntoIterator<Item = &'a String>) -> Vec<Step> {
    let force = |finalizer: &String| {
        let held = life.body()["metadata"]["finalizers"].as_array().filter(|_| life.gone.is_none())?;
        let path = format!("/metadata/finalizers/{}", held.iter().position(|name| name == finalizer)?);
        let patch = json!([{"op": "test", "path": path, "value": finalizer}, {"op": "remove", "path": path}]);
        // Whatever it owns is collected as soon as it goes.
        let mut owned = case.ties.dependents_at(life, life.until);
        owned.retain(|it| it.asked.is_none() && it.is("persistentvolumeclaims"));
        let claims = (!owned.is_empty()).then(|| say!("; the claims that it owns are then deleted too"));
        Some(last_resort(
            say!("as a last resort, remove the finalizer by hand ({}{})", leak(case, finalizer), claims),
            format!(
                "kubectl patch {} --type json -p {}",
                life.object.arguments(),
                shell_word(&patch.to_string())
            ),
        ))
    };
    finalizers.into_iter().filter_map(force).filter(|_| !is_barred(case, life)).collect()
}

pub fn leak(case: &Case, finalizer: &str) -> Statement {
    let unknown = || say!("whatever it cleans up, in the cluster or outside, may be left behind");
    case.catalogue.finalizer(finalizer).map_or_else(unknown, |entry| say!("{}", &entry.leaks))
}

/// What ended a stall.
pub fn release(case: &Case, life: &Life, stall: &Stall) -> Statement {
    let holds = last_holds(life);
    let stalled = holds.iter().filter(|hold| stall.finalizers.iter().any(|name| name == hold.name));
    match stalled.max_by_key(|hold| hold.until) {
        None => say!("{} went", &life.object),
        Some(hold) if hold.until.is_none() => say!("the deletion moved on"),
        Some(hold) => match case.authors.remover(life, hold) {
            Some(request) => say!("{} removed {}", Fact::user(request.username()), hold.name),
            None => say!("{} was removed", hold.name),
        },
    }
}

/// `Kind/name was deleted at TIME by USER`, as far as that is known.
pub fn deleted(case: &Case, life: &Life) -> Statement {
    say!("{} was deleted {}", &life.object, when_deleted(&case.deletions, life))
}

/// Each sender once.
pub fn users<'a>(requests: impl IntoIterator<Item = &'a Rc<Request>>) -> Fact {
    let users: BTreeSet<_> = requests.into_iter().map(|it| it.username()).collect();
    Fact::list(users.into_iter().map(Fact::user))
}

pub fn cite_request(case: &Case, request: &Request) -> Citation {
    request.cite(&case.record.kinds().reference(&request.key, ""))
}

pub fn look_for_leaks(life: &Life) -> Step {
    let command = format!("kinquest show {} --uid {}", life.object.arguments(), shell_word(life.uid()));
    look(say!("look for what was left behind, going by its last state"), command)
}
