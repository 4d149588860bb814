//! A sync tool deleted something that it had not created, or a Namespace, a CRD or a claim.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, Severity, Statement};
use kinquest_model::{Limit, Request, RequestFilter, Source, Span, say};

use super::parts::{Draft, Role, Rule, advice, data_fate};
use crate::case::Case;
use crate::lives::Life;
use crate::record::{DEFINITIONS, Reading};

pub const RULE: Rule =
    Rule { id: "pruned-by-sync-tool", severity: Severity::Warning, role: Role::Deletion, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    Vec::from_iter(diagnose(case, life))
}

fn diagnose(case: &Case, life: &Life) -> Option<Draft> {
    let attribution = case.deletions.of(life)?;
    let request = attribution.request.as_ref()?;
    let tool = case.trackers.tool(request).filter(|_| !case.trackers.is_release_record(life))?;
    let is_tools =
        |request: &Request| case.trackers.tool(request).is_some_and(|other| other.name == tool.name);
    let creation = case.creations.of(life);
    let writes = RequestFilter {
        user: Some(request.username().to_owned()),
        verbs: &["update", "patch"],
        span: Span::new(life.born.whole_second(), request.received),
        limit: Some(Limit::Last(5)),
        ..RequestFilter::on(&life.key)
    };
    let is_marked = tool.manages(&life.body()["metadata"]);
    let is_applied = creation.as_deref().is_some_and(is_tools)
        || case.record.requests(writes).iter().any(|write| write.took_effect() && is_tools(write));
    let foreign = match &creation {
        _ if is_applied => None,
        Some(creation) => {
            let copied = is_marked.then(|| {
                say!(", and carries the tool's tracking label or annotation, perhaps copied from its parent")
            });
            Some(say!("; it had been created by {}{}", Fact::user(creation.username()), copied))
        }
        None if life.shape().controller().is_some() => Some(say!("; it belonged to a controller")),
        None => (!is_marked && life.turns.iter().any(|it| it.revision.source != Source::Audit))
            .then(|| say!("; nothing marks it as the tool's own")),
    };
    let stake = match data_fate(case, life) {
        Some(fate) => Some(say!("; {}", fate.statement)),
        None if life.is("persistentvolumeclaims") => {
            Some(say!("; the record does not show what became of its data"))
        }
        None if life.is("namespaces") => Some(say!("; everything in it goes too")),
        None => life.is(DEFINITIONS).then(|| say!("; all its instances go too")),
    };
    // Whoever uninstalls a release, or deletes an application, means its claims to go. A hook is made to be removed.
    let release = case.trackers.release(life, request);
    let uninstaller = || case.deletions.of(&case.trackers.of(life, request)?.life)?.request.clone();
    let is_uninstalled =
        || uninstaller().is_some_and(|it| it.received <= request.received && !it.is_controller());
    let is_meant = release.as_ref().is_some_and(|it| it.is_removal || it.hook.is_some())
        || (life.is("persistentvolumeclaims") && is_uninstalled());
    let is_fault = foreign.is_some() || (stake.is_some() && !is_meant);
    let motive = case.triggers.of_tool(life);
    let statement = say!(
        "{} ({}) deleted {} at {}",
        &tool.name,
        Fact::user(request.username()),
        &life.object,
        attribution.at
    )
    .and(motive.as_ref().map(|it| say!(", because {}", it.statement.clone())))
    .and(foreign.clone())
    .and(stake);
    let step = match &foreign {
        Some(_) => advice::mend(
            say!(
                "keep the tracking labels and annotations of {} off what controllers create, or exclude this kind from pruning",
                &tool.name
            ),
            None,
        ),
        None if advice::made_again(case, life).is_some() || is_meant => advice::timeline(&life.object),
        None => advice::mend(
            say!(
                "if this was not meant, put it back in what {} applies, and protect it from pruning",
                &tool.name
            ),
            None,
        ),
    };
    let draft = Draft::new(&life.object, attribution.at, statement)
        .harmless_if(!is_fault)
        .confidence(if foreign.is_some() && creation.is_none() {
            Confidence::Inferred
        } else {
            attribution.confidence
        })
        .because(motive.unwrap_or_default())
        .ended_with(life)
        .citing(case.deletions.cite_deletion(life))
        .citing(creation.map(|it| it.cite(&life.object)));
    Some(draft.next([step, advice::actor_timeline(Statement::default(), request.username())]))
}

const PAGE: &str = r"# pruned-by-sync-tool

Argo CD, Flux or Helm deleted something that it should probably have kept.

A sync tool prunes what carries its mark and is not in its source. An operator that copies its parent's labels
to a child hands that child to the tool. Pruning a Namespace, a CRD or a claim takes data with it.

## When it fires

A sync tool deleted an object that it had not created, or a Namespace, a CRD or a claim. The finding names the
Application, Kustomization or release that tracked it, what changed there, and what became of a claim's data.
[The catalogue](../finalizers.md) says how each tool is recognised.

## When it stays quiet

- Pruning what the tool itself applied, uninstalling a release, and cleaning up a hook, which are `info`. So
  is a claim whose Application or Kustomization a person deleted.

## Evidence it needs

An audit log at any level.

## What to do

- Stop the tool's tracking label from being copied to children, or have the tool track by annotation.
- Mark objects that hold data as exempt from pruning, and review the change to the source that dropped it.
";
