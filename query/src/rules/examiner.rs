//! Runs each rule on a life at most once, and only when it is asked for.

use std::cell::OnceCell;
use std::rc::Rc;

use super::parts::{Diagnosis, Draft, Role, Rule};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, LifeId};
use crate::memo::Memo;

struct Examined {
    case: Rc<Case>,
    life: Rc<Life>,
    /// In the order of the rules.
    found: Vec<OnceCell<Vec<Diagnosis>>>,
}

pub struct Examiner<'a> {
    pub inquiry: &'a Inquiry,
    rules: &'static [Rule],
    examined: Memo<LifeId, Rc<Examined>>,
}

impl<'a> Examiner<'a> {
    pub fn new(inquiry: &'a Inquiry, rules: &'static [Rule]) -> Examiner<'a> {
        Examiner { inquiry, rules, examined: Memo::default() }
    }

    /// What the chosen rules find about one life, in their order.
    pub fn examine(&self, life: &Rc<Life>, is_chosen: impl Fn(&Rule) -> bool) -> Vec<Diagnosis> {
        let examined = self.examined.get(&life.id, || {
            let (case, life) = self.inquiry.about(life);
            Rc::new(Examined { case, life, found: vec![OnceCell::new(); self.rules.len()] })
        });
        let chosen = (0..self.rules.len()).filter(|rank| is_chosen(&self.rules[*rank]));
        chosen.flat_map(|rank| self.run(&examined, rank)).cloned().collect()
    }

    /// A rule depends only on those before it, so this ends.
    fn run<'e>(&self, examined: &'e Examined, rank: usize) -> &'e [Diagnosis] {
        examined.found[rank].get_or_init(|| {
            let rule = &self.rules[rank];
            let is_explained = || {
                let earlier =
                    (0..rank).filter(|it| matches!(self.rules[*it].role, Role::Hang | Role::LastResort));
                earlier.flat_map(|it| self.run(examined, it)).any(Diagnosis::explains_a_wait)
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
                Diagnosis { rule, rank, severity: draft.severity.unwrap_or(rule.severity), draft }
            };
            drafts.into_iter().map(diagnosis).collect()
        })
    }

    pub fn forget(&self) {
        self.examined.clear();
        self.inquiry.forget();
    }
}
