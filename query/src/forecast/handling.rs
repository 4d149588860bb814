//! Whether the handler of one finalizer would remove it.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Fact, HandlerState, Statement, Step};
use kinquest_model::{Source, Span, Time, say, service_account};

use super::cleanup::{Cleanup, cleanup, has_mark, operators_finalizers};
use super::consequence::Consequence;
use super::sweep::Sweep;
use crate::attribution::{Absence, Suspect, is_by_hand};
use crate::case::Case;
use crate::lives::{Life, finalizer_manager, last_holds, share_a_domain};
use crate::record::{Reading, is_built_in};
use crate::rules::parts::{account_without_rights, advice, is_need, pause_over, reassignment, renamed};

const UPDATE: &[&str] = &["update", "patch"];

pub enum Outlook {
    /// Nothing would begin the cleanup.
    Unattended(Consequence),
    /// The cleanup would begin, or might, and then fail.
    Fails(Consequence),
    Unjudged(Consequence),
}

pub struct Handling<'a> {
    pub sweep: &'a Sweep<'a>,
    pub life: &'a Rc<Life>,
    pub finalizer: &'a String,
}

/// The step that lets a handler finish while all that it needs is there.
pub fn delete_first(sweep: &Sweep, life: &Rc<Life>) -> Step {
    // Its controller would only make it again.
    let is_operators = |it: &Rc<Life>| sweep.takes(it) && !is_built_in(&it.key.resource);
    let above = std::iter::successors(Some(life.clone()), |it| {
        sweep.case.ties.controller(it, sweep.at).filter(is_operators)
    });
    let top = above.take(10).last().unwrap_or_else(|| life.clone());
    let statement = say!("delete {} before the rest, and wait until it has gone", &top.object);
    advice::risk_loss(statement, format!("kubectl delete {} --wait", top.object.arguments()))
}

impl Handling<'_> {
    /// `None` where nothing speaks against it.
    pub fn outlook(&self) -> Option<Outlook> {
        let (case, at) = (self.sweep.case, self.sweep.at);
        let handler = case.handlers.of(self.life, self.finalizer, at);
        let unattended =
            handler.as_ref().and_then(|it| self.unfit(it)).or_else(|| self.ignored(handler.as_ref()));
        if let Some(hang) = unattended {
            return Some(Outlook::Unattended(hang));
        }
        let cleanup = cleanup(case, self.life, self.finalizer, at);
        let failure =
            handler.as_ref().and_then(|it| self.swept_away(it).or_else(|| self.without_rights(it, &cleanup)));
        match (
            failure.or_else(|| self.without_prerequisite(&cleanup)).or_else(|| self.without_account()),
            handler,
        ) {
            (Some(hang), _) => Some(Outlook::Fails(hang)),
            (None, None) => self.without_handler(),
            (None, Some(handler)) => (case.vitals.of(&handler, at).state != HandlerState::Alive).then(|| {
                let phrase = case.vitals.of(&handler, at).phrase(&case.deletions);
                Outlook::Unjudged(self.handled_by(&handler, phrase).at_most(Confidence::Unknown))
            }),
        }
    }

    fn handled_by(&self, handler: &Suspect, clause: Statement) -> Consequence {
        let statement = say!("{} is handled by {}, {}", self.finalizer, Fact::user(&handler.user), clause);
        Consequence::new(
            self.life,
            statement,
            if handler.is_seen() { Confidence::Correlated } else { Confidence::Inferred },
        )
    }

    /// The handler is gone, cannot run, or has taken to another finalizer.
    fn unfit(&self, handler: &Suspect) -> Option<Consequence> {
        let (case, at) = (self.sweep.case, self.sweep.at);
        let health = case.vitals.of(handler, at);
        let runs_elsewhere = || handler.request.as_ref().is_some_and(|it| case.actors.of(it).pod.is_none());
        let remedy = match (&health.absence, &health.workload) {
            (Some((Absence::NoPod, _)), _) if runs_elsewhere() => return None,
            (Some((Absence::Deleted, _)), Some(workload)) => advice::reinstall(case, handler, workload),
            (Some(_), _) => {
                advice::mend(say!("start the controller that runs as {}", Fact::user(&handler.user)), None)
            }
            (None, Some(workload)) if health.crash.is_some() => advice::handler_logs(workload),
            _ => {
                let added = last_holds(self.life).iter().find(|it| it.name == self.finalizer)?.added.time();
                let loss = renamed(case, self.life, self.finalizer, handler, Span::new(added, at))?;
                return Some(
                    self.handled_by(handler, loss.clause).at_most(loss.confidence).remedy(loss.remedy),
                );
            }
        };
        let hang = self.handled_by(handler, health.phrase(&case.deletions)).remedy(remedy);
        Some(Consequence { because: health.workload, ..hang })
    }

    /// The handler was told to leave the object alone, or no longer takes it for its own.
    fn ignored(&self, handler: Option<&Suspect>) -> Option<Consequence> {
        let (case, at, life) = (self.sweep.case, self.sweep.at, self.life);
        let lets_go = case.trackers.applier(life).is_some_and(|(_, it)| has_mark(&it.deletes_unless, life));
        if let Some((pause, _)) = pause_over(case, life, at).filter(|_| !lets_go) {
            let (marked, path) = (&pause.marked, &pause.path);
            let statement = say!(
                "the handler of {} may leave it alone: {} is paused by {}",
                self.finalizer,
                &marked.object,
                path
            );
            let is_sure = pause.is_known && marked == life;
            let lift = say!(
                "a controller that runs may change what {} manages, so ask why it was paused before lifting the pause",
                &marked.object
            );
            let hang = Consequence::new(
                life,
                statement,
                if is_sure { Confidence::Correlated } else { Confidence::Inferred },
            );
            return Some(hang.because(marked).remedy(advice::risk_loss(lift, pause.lifting())));
        }
        let deed = reassignment(case, life, self.finalizer, handler, Span::new(Time::MIN, at))?.deed;
        let statement = say!(
            "the handler of {} may no longer take it for its own: {} {}",
            self.finalizer,
            deed.effect(),
            deed.when()
        );
        // Only a handler that has let a stamp pass shows that its own new options leave the object out.
        (deed.object == life.object)
            .then(|| Consequence::new(life, statement, Confidence::Inferred).remedy(advice::set_back(&deed)))
    }

    /// The handler's workload or account is among what goes.
    fn swept_away(&self, handler: &Suspect) -> Option<Consequence> {
        let (case, at) = (self.sweep.case, self.sweep.at);
        let is_taken = |it: &Rc<Life>| it != self.life && self.sweep.takes_before(it, self.life);
        let keeps_its_pods =
            |it: &Rc<Life>| self.sweep.kept.iter().any(|kept| kept.because.as_ref() == Some(it));
        let workload = case.vitals.of(handler, at).workload.filter(|it| !keeps_its_pods(it));
        let account = service_account(&handler.user)
            .and_then(|(namespace, name)| case.lives.named("serviceaccounts", namespace, name, at));
        let taken = workload.into_iter().chain(account).find(is_taken)?;
        let hang = self.handled_by(handler, say!("whose {} goes too", &taken.object));
        Some(hang.because(&taken).remedy(delete_first(self.sweep, self.life)))
    }

    fn without_rights(&self, handler: &Suspect, cleanup: &Cleanup) -> Option<Consequence> {
        let (case, at) = (self.sweep.case, self.sweep.at);
        let deletions = cleanup.deletes.iter().map(|it| ("delete", &["delete"][..], &it.life));
        let mut needed: Vec<_> = [("update", UPDATE, self.life)].into_iter().chain(deletions).collect();
        needed.dedup_by_key(|(verb, _, life)| (*verb, life.key.resource.clone(), life.key.namespace.clone()));
        needed.into_iter().find_map(|(verb, verbs, life)| {
            let (grants, resource) =
                (case.rbac.grants(&handler.user, verbs, &life.key, at), life.key.resource.to_string());
            let Some(first) = grants.first() else {
                // Groups and other authorizers are not read, so only a right that it is seen to have had counts.
                let had =
                    case.rbac.grants(&handler.user, verbs, &life.key, self.added()?).into_iter().next()?;
                let root = had.iter().find(|it| !it.exists_at(at)).or(had.last())?;
                let hang = self
                    .handled_by(handler, say!("which {} no longer lets {} {}", &root.object, verb, resource));
                return Some(
                    hang.at_most(Confidence::Inferred).because(root).remedy(advice::restore(case, root)),
                );
            };
            let taken = |grant: &[Rc<Life>]| {
                grant.iter().find(|it| *it != self.life && self.sweep.takes_before(it, self.life)).cloned()
            };
            let root = taken(first).filter(|_| grants.iter().all(|it| taken(it).is_some()))?;
            let hang = self.handled_by(
                handler,
                say!("which may not {} {} once {} has gone", verb, resource, &root.object),
            );
            Some(hang.because(&root).remedy(delete_first(self.sweep, self.life)))
        })
    }

    fn added(&self) -> Option<Time> {
        last_holds(self.life).iter().find(|it| it.name == self.finalizer).map(|it| it.added.time())
    }

    /// Credentials or settings that the object names are gone, or go with it.
    fn without_prerequisite(&self, cleanup: &Cleanup) -> Option<Consequence> {
        let (case, at, life) = (self.sweep.case, self.sweep.at, self.life);
        // What a pod needs in order to run is not needed in order to clean up.
        let is_for_cleanup = |field: &str| !life.is("pods") && !field.contains("emplate");
        let references =
            life.shape_at(at).references.iter().filter(|it| is_need(it) || it.field.starts_with("status."));
        let stated = references.filter_map(|it| Some((it.field.clone(), case.ties.target_key(life, it)?)));
        stated.chain(case.mentions.bare_references(life)).filter(|(field, _)| is_for_cleanup(field)).find_map(
            |(field, key)| {
                let target = case.lives.namesakes(&key).iter().rfind(|it| it.born <= at)?.clone();
                let is_setting = ["secrets", "configmaps"].iter().any(|it| target.is(it));
                let is_kin = !is_built_in(&key.resource)
                    && share_a_domain(&key.resource.group, &life.key.resource.group);
                let is_cleaned_up = cleanup.deletes.iter().any(|it| it.life == target);
                let is_guarded = target.exists_at(at) && !operators_finalizers(case, &target, at).is_empty();
                if !(is_setting || is_kin) || is_cleaned_up || is_guarded {
                    return None;
                }
                let (when, remedy) = match target.exists_at(at) {
                    false => (say!("is gone"), advice::restore(case, &target)),
                    true if self.sweep.takes_before(&target, life) => {
                        (say!("may go first"), Some(delete_first(self.sweep, life)))
                    }
                    true => return None,
                };
                let statement = say!(
                    "the handler of {} may need {}, which {} names and which {}",
                    self.finalizer,
                    &target.object,
                    field,
                    when
                );
                Some(Consequence::new(life, statement, Confidence::Inferred).because(&target).remedy(remedy))
            },
        )
    }

    fn without_account(&self) -> Option<Consequence> {
        let (user, binding) = account_without_rights(self.sweep.case, self.life, self.sweep.at)?;
        let statement = say!(
            "the handler of {} may work as {}, whose last rights went with {}",
            self.finalizer,
            Fact::user(&user),
            &binding.object
        );
        let hang = Consequence::new(self.life, statement, Confidence::Inferred);
        Some(hang.because(&binding).remedy(advice::restore(self.sweep.case, &binding)))
    }

    fn without_handler(&self) -> Option<Outlook> {
        let (case, life, finalizer) = (self.sweep.case, self.life, self.finalizer);
        if has_been_handled(case, life, finalizer) {
            return None;
        }
        let holds = last_holds(life);
        let hold = holds.iter().find(|it| it.name == finalizer)?;
        let is_a_persons = match case.authors.adder(life, hold) {
            Some(request) => !request.is_controller(),
            None => finalizer_manager(hold.added, finalizer).is_some_and(|(manager, _)| is_by_hand(&manager)),
        };
        let has_operator = !is_built_in(&life.key.resource) && case.handlers.entitled(life, self.sweep.at).1;
        if !is_a_persons || has_operator || case.catalogue.finalizer(finalizer).is_some() {
            let statement = say!("the record does not show what handles {}", finalizer);
            return Some(Outlook::Unjudged(Consequence::new(life, statement, Confidence::Unknown)));
        }
        let statement = say!("{} was put on by hand, and nothing is seen to handle it", finalizer);
        let ask = advice::look(
            say!("ask whoever added {} what it guards", finalizer),
            format!("kinquest blame {} --field metadata.finalizers", life.object.arguments()),
        );
        Some(Outlook::Unattended(Consequence::new(life, statement, Confidence::Inferred).remedy(ask)))
    }
}

/// Whether the finalizer came off another object of the kind in good time, where no request says by whom.
fn has_been_handled(case: &Case, life: &Life, finalizer: &str) -> bool {
    let is_prompt =
        |other: &Life| other.stamped.is_some_and(|stamped| other.until - stamped < case.stall_after);
    !case.record.records(Source::Audit, &life.key.resource)
        && case.handlers.precedents(&life.key.resource, finalizer).iter().any(|it| is_prompt(&it.life))
}
