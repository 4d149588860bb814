//! An object's family: its owners and dependents, and what is one step from them by a reference or a label.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Tie, TieKind};
use kinquest_model::{Span, Time};

use super::life::{Life, LifeId};
use super::ties::{MAX_DEPTH, Ties, has_owner, label_naming, references};

pub const MAX_MEMBERS: usize = 1_000;

pub struct Relative {
    pub life: Rc<Life>,
    pub depth: u32,
    pub tie: Option<Tie>,
}

pub struct Family {
    /// Depth first, from the topmost owners.
    pub members: Vec<Relative>,
    pub truncated: bool,
}

struct Growth<'a> {
    ties: &'a Ties,
    subject: &'a Rc<Life>,
    span: Span,
    /// The subject's owners at every height.
    above: Vec<Rc<Life>>,
    /// Owners, the subject and dependents, which keep their own place whatever else ties them.
    line: HashSet<LifeId>,
    placed: HashSet<LifeId>,
    family: Family,
}

/// The family as it was at some time in a span; an instant gives the family at that moment.
pub fn family(ties: &Ties, subject: &Rc<Life>, span: Span) -> Family {
    let family = Family { members: Vec::new(), truncated: false };
    let (line, placed) = (HashSet::from([subject.id.clone()]), HashSet::new());
    let mut growth = Growth { ties, subject, span, above: Vec::new(), line, placed, family };
    growth.trace_line();
    let is_top = |life: &&Rc<Life>| growth.owners(life).is_empty();
    let tops: Vec<_> = growth.above.iter().rev().filter(is_top).chain([subject]).cloned().collect();
    tops.iter().for_each(|top| growth.place(top, 0, None));
    // Owners that own each other have no top, and a cut must never lose the subject.
    for life in growth.above.clone().iter().chain([subject]).filter(|life| !growth.placed.contains(&life.id))
    {
        growth.family.members.push(Relative { life: life.clone(), depth: 0, tie: None });
    }
    growth.family
}

impl Growth<'_> {
    fn moment(&self) -> Option<Time> {
        (self.span.from == self.span.to).then_some(self.span.from)
    }

    fn owners(&self, life: &Life) -> Vec<Rc<Life>> {
        match self.moment() {
            Some(at) => self.ties.owners(life, at),
            None => life
                .turns
                .iter()
                .flat_map(|turn| &turn.shape.owners)
                .filter_map(|it| self.ties.lives.life(&it.uid))
                .collect(),
        }
    }

    fn dependents(&self, life: &Life) -> Vec<Rc<Life>> {
        match self.moment() {
            Some(at) => self.ties.dependents_at(life, at),
            None => self.ties.dependents(life, self.span),
        }
    }

    fn trace_line(&mut self) {
        let (mut up, mut down) = (vec![self.subject.clone()], vec![self.subject.clone()]);
        while (!up.is_empty() || !down.is_empty()) && self.above.len() < MAX_DEPTH {
            up = up.iter().flat_map(|life| self.owners(life)).collect();
            up.retain(|owner| self.line.insert(owner.id.clone()));
            self.above.extend(up.iter().cloned());
            let room = MAX_MEMBERS.saturating_sub(self.line.len());
            down = down.iter().flat_map(|life| self.dependents(life)).take(room).collect();
            down.retain(|dependent| self.line.insert(dependent.id.clone()));
        }
    }

    fn add(&mut self, life: &Rc<Life>, depth: u32, tie: Option<Tie>) -> bool {
        if self.family.members.len() >= MAX_MEMBERS {
            self.family.truncated |= !self.placed.contains(&life.id);
            return false;
        }
        let is_new = self.placed.insert(life.id.clone());
        if is_new {
            self.family.members.push(Relative { life: life.clone(), depth, tie });
        }
        is_new
    }

    fn place(&mut self, life: &Rc<Life>, depth: u32, tie: Option<Tie>) {
        if !self.add(life, depth, tie) {
            return;
        }
        let tie = |kind, detail: Option<&str>| {
            Some(Tie { kind, to: life.object.clone(), detail: detail.map(str::to_owned) })
        };
        let below = match self.above.contains(life) {
            true => self
                .above
                .iter()
                .chain([self.subject])
                .filter(|it| self.owners(it).contains(life))
                .cloned()
                .collect(),
            false => self.dependents(life),
        };
        for dependent in below {
            let controls = dependent.shape().controller().is_some_and(|owner| owner.uid == life.id);
            self.place(&dependent, depth + 1, tie(TieKind::Owner, controls.then_some("controller")));
        }
        for (other, kind, detail) in self.neighbours(life) {
            let is_there = self
                .moment()
                .is_none_or(|at| other.exists_at(at) || (kind == TieKind::Reference && other.born <= at));
            if is_there && !self.line.contains(&other.id) {
                // A sibling that also has the label is first of all a dependent.
                let is_owned = has_owner(&other, life, self.span.to);
                self.add(
                    &other,
                    depth + 1,
                    if is_owned { tie(TieKind::Owner, None) } else { tie(kind, Some(&detail)) },
                );
            }
        }
    }

    fn neighbours(&self, life: &Rc<Life>) -> Vec<(Rc<Life>, TieKind, String)> {
        let ties = self.ties;
        let own = self
            .moment()
            .map_or_else(|| references(life), |at| life.shape_at(at).references.iter().collect());
        let mut found = Vec::new();
        for reference in own {
            let mut targets = ties.targets(life, reference);
            if let Some(at) = self.moment() {
                targets = targets.into_iter().rfind(|target| target.born <= at).into_iter().collect();
            }
            found.extend(
                targets.into_iter().map(|target| (target, TieKind::Reference, reference.field.clone())),
            );
        }
        // What refers to an object still needs it after it has gone.
        let after = self.moment().map_or(Span::new(self.span.from, Time::MAX), Span::instant);
        found.extend(
            ties.referrers(life, after).into_iter().map(|(other, it)| (other, TieKind::Referrer, it.field)),
        );
        for child in ties.label_children(life, self.span) {
            let key = label_naming(&child, life).unwrap_or_default().to_owned();
            found.push((child, TieKind::Label, key));
        }
        if life == self.subject {
            for parent in ties.label_parents(life) {
                let key = label_naming(life, &parent).unwrap_or_default().to_owned();
                found.push((parent, TieKind::Label, key));
            }
        }
        found
    }
}
