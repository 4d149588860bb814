//! Deleters and origins, and that less evidence is never surer of them.

use std::collections::BTreeMap;

use kinquest_model::answer::{Confidence, Deletion};
use kinquest_query::rows::{DeletionRow, Visit};

use super::{Hearing, MAY_LACK, into};
use crate::cluster::{Kind, Uid, Who};
use crate::tally::Question;
use crate::truth::Life;

const DRY_RUN: &str = "dry run";

/// What was said of each life, and whether its deleter was doubted with reason.
pub type Said = BTreeMap<Uid, (Deletion, bool)>;

impl Hearing<'_> {
    pub(super) fn deletions(&mut self) -> Said {
        for life in self.cast() {
            let Some(request) = life.deletion() else { continue };
            let call = &self.truth.exchanges[request].call;
            // No request deletes a CRD's instances, so they have an origin and no deleter.
            self.tally.of(self.evidence.loss, Question::Deleter).asked +=
                u64::from(call.by != Who::ApiServer);
            self.tally.of(self.evidence.loss, Question::Origin).asked += u64::from(call.because.is_some());
        }
        let mut rows = Vec::new();
        self.kinquest.deletions(&Visit::default(), true, into(&mut rows)).expect("an answer");
        rows.retain(|row| row.subject.key.resource != Kind::Project.resource());
        let mut said = Said::new();
        for DeletionRow { subject, deletion } in &rows {
            let Some(life) = self.life_of(subject) else {
                self.object(format!("deleter of {}, which never existed", subject.object));
                continue;
            };
            let is_doubted = self.deleter(life, deletion, said.contains_key(&life.uid));
            said.insert(life.uid, (deletion.clone(), is_doubted));
        }
        for row in &rows {
            if let Some(life) = self.life_of(&row.subject).filter(|_| row.deletion.origin.chain.len() > 1) {
                self.origin(life, row, &rows, &said);
            }
        }
        said
    }

    fn deleter(&mut self, life: &Life, deletion: &Deletion, is_counted: bool) -> bool {
        let Some(named) = &deletion.actor else { return false };
        let truth = self.truth;
        let real = life.deletion();
        if real.is_some_and(|real| truth.sender(real) == named.user) {
            self.tally.of(self.evidence.loss, Question::Deleter).right += u64::from(!is_counted);
            return false;
        }
        let blamed =
            truth.exchanges.iter().position(|it| it.span.from == deletion.at && it.call.is_deletion());
        let hid_dry_run = blamed.is_some_and(|blamed| {
            truth.exchanges[blamed].call.is_dry_run
                && self.evidence.request(blamed).is_some_and(|it| !it.is_dry_run())
        });
        let is_doubted = (hid_dry_run && deletion.basis.contains(DRY_RUN))
            || (real.is_some_and(|real| self.lacks(real)) && deletion.basis.contains(MAY_LACK));
        self.wrong(Question::Deleter, is_doubted, || {
            let Deletion { confidence, basis, .. } = deletion;
            format!("deleter of {} is {real:?}, not {blamed:?}: {confidence}, {basis}", life.uid)
        });
        is_doubted
    }

    /// A chain that stops short of the first deletion is no answer, and one that leaves the true chain is wrong.
    fn origin(&mut self, life: &Life, row: &DeletionRow, rows: &[DeletionRow], said: &Said) {
        let DeletionRow { subject, deletion } = row;
        let origin = &deletion.origin;
        let row_of = |object: &_| rows.iter().find(|row| row.subject.object == *object);
        let named = row_of(&origin.object).and_then(|row| self.life_of(&row.subject)).map(|life| life.uid);
        let chain: Vec<_> = self.truth.cascade(life).map(|life| life.uid).collect();
        let is_doubted = |uid: &Uid| said.get(uid).is_some_and(|(_, is_doubted)| *is_doubted);
        if named.is_some_and(|uid| chain.contains(&uid) && !is_doubted(&uid)) {
            if named.as_ref() == chain.last() && origin.actor.is_some() {
                self.right(Question::Origin);
            }
            return;
        }
        // A link that no request shows is a guess, and each answer down the chain has to say so.
        let is_inferred = |object: &_| row_of(object).is_some_and(|it| it.deletion.actor.is_none());
        let has_excuse =
            origin.chain[1..].iter().any(is_inferred) || named.iter().chain(&chain).any(is_doubted);
        let is_shown = || {
            let pick = subject.object.uid.clone().unwrap_or_else(|| format!("@{}", subject.born));
            deletion.actor.is_none()
                || is_doubted(&life.uid)
                || self.notes(life, pick).iter().any(|note| note.contains("Its origin is in doubt"))
        };
        let is_excused = has_excuse && is_shown();
        self.wrong(Question::Origin, is_excused, || {
            format!(
                "origin of {} is {}, not {}: {}",
                life.uid,
                chain[chain.len() - 1],
                origin.object,
                deletion.basis
            )
        });
    }

    pub(super) fn compare(&mut self, complete: &Said, less: &Said) {
        for (uid, (less, _)) in less {
            let Some((complete, _)) = complete.get(uid) else { continue };
            self.tally.compared += 1;
            // Requests that are known to fit say more than an inference does.
            let least =
                if complete.candidates.is_empty() { Confidence::Unknown } else { Confidence::Inferred };
            // Where a race's other request is lost without a trace, the answer can only say that this may be so.
            let has_lost_rival = less.basis.contains(MAY_LACK)
                && complete
                    .candidates
                    .iter()
                    .any(|it| it.request.audit_id.parse().is_ok_and(|id| self.lacks(id)));
            if less.confidence > complete.confidence.max(least) && has_lost_rival {
                self.tally.lost_rivals += 1;
            } else if less.confidence > complete.confidence.max(least) {
                self.tally.surer += 1;
                self.object(format!(
                    "surer of {uid}: {} ({}) after {} ({})",
                    less.confidence, less.basis, complete.confidence, complete.basis
                ));
            }
        }
    }
}
