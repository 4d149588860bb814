//! Runs each rule on a life at most once, and only when it is asked for.

use std::rc::Rc;

use super::parts::{Diagnosis, Draft, Role, Rule};
use crate::case::Case;
use crate::cases::Cases;
use crate::lives::{Life, LifeId};
use crate::memo::Memo;

struct Examined {
    case: Rc<Case>,
    life: Rc<Life>,
    /// By the rule's place.
    found: Memo<usize, Vec<Diagnosis>>,
}

pub struct Examiner {
    pub cases: Cases,
    rules: &'static [Rule],
    examined: Memo<LifeId, Rc<Examined>>,
}

impl Examiner {
    pub fn new(cases: Cases, rules: &'static [Rule]) -> Examiner {
        Examiner { cases, rules, examined: Memo::default() }
    }

    /// What the chosen rules find about one life, in their order.
    pub fn examine(&self, life: &Rc<Life>, is_chosen: impl Fn(&Rule) -> bool) -> Vec<Diagnosis> {
        let examined = self.examined.get(&life.id, || {
            let (case, life) = self.cases.about(life);
            Rc::new(Examined { case, life, found: Memo::default() })
        });
        let chosen = (0..self.rules.len()).filter(|rank| is_chosen(&self.rules[*rank]));
        chosen.flat_map(|rank| self.run(&examined, rank)).collect()
    }

    /// A rule depends only on those before it, so this ends.
    fn run(&self, examined: &Examined, rank: usize) -> Vec<Diagnosis> {
        examined.found.get(&rank, || {
            let rule = &self.rules[rank];
            let is_explained = || {
                let earlier =
                    (0..rank).filter(|it| matches!(self.rules[*it].role, Role::Hang | Role::LastResort));
                earlier.flat_map(|it| self.run(examined, it)).any(|it| it.explains_a_wait())
            };
            let is_stalled = || examined.case.stalls.of(&examined.life).is_some();
            if rule.role == Role::LastResort && (!is_stalled() || is_explained()) {
                return Vec::new();
            }
            let drafts = (rule.check)(&examined.case, &examined.life);
            let diagnosis = |mut draft: Draft| {
                if rule.role == Role::Stall {
                    draft = draft.settled(is_explained());
                }
                Diagnosis {
                    rule,
                    rank,
                    severity: draft.severity.unwrap_or(rule.severity),
                    draft: Rc::new(draft),
                }
            };
            drafts.into_iter().map(diagnosis).collect()
        })
    }

    pub fn forget(&self) {
        self.examined.clear();
        self.cases.forget();
    }
}
