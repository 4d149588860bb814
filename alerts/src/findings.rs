//! Follows findings as they open and end, and puts each under the alert of its cause.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::answer::Finding;
use kinquest_model::{Time, TransitionKind};
use kinquest_present::answers::verdict::News;
use kinquest_query::Root;

use crate::digest;
use crate::dispatcher::Round;
use crate::ledger::{Member, member_key};

const AT_ONCE: usize = 256;
/// Findings beyond these are announced only when they end.
const MOST_MEMBERS: usize = 50_000;
const REVIEW_EVERY: Duration = Duration::from_secs(60);

impl Round<'_> {
    pub fn follow_findings(&mut self) -> anyhow::Result<()> {
        let choice = digest(&serde_json::to_string(&self.settings.choice)?);
        let transitions = self.reader.transitions(self.position.transition, AT_ONCE)?;
        let is_behind = transitions.first().is_some_and(|it| it.number > self.position.transition + 1);
        if is_behind || choice != self.position.choice {
            self.position.choice = choice;
            return self.start_afresh();
        }
        self.is_cut |= transitions.len() == AT_ONCE;
        let mut over = Vec::new();
        for transition in transitions {
            self.position.transition = transition.number;
            let finding = &transition.finding;
            let Some(key) = finding.objects.first().map(|it| member_key(it, &finding.rule)) else { continue };
            match transition.kind {
                // One that is over already is dealt with at its end, which comes next.
                TransitionKind::Opened if finding.to.is_some() => {}
                TransitionKind::Opened => {
                    self.member(finding).into_iter().for_each(|it| self.admit(&key, it))
                }
                TransitionKind::Retracted => _ = self.ledger.leave(&key, News::Retracted, self.now),
                TransitionKind::Closed => {
                    let was_open = self.ledger.leave(&key, News::Closed, self.now);
                    let is_news = !was_open && self.position.is_news(finding.from);
                    over.extend(self.member(finding).filter(|_| is_news));
                }
            }
        }
        for (member, root) in over.iter().zip(self.roots(&over)?).filter(|(_, root)| root.is_wanted) {
            let id = self.ledger.id_for(Some(&root.rule), &root.key);
            self.ledger.join(&id, Some(&root.rule), member, false, self.now);
        }
        Ok(())
    }

    /// From what is open, for a first start, a new choice, or transitions that were dropped unread.
    fn start_afresh(&mut self) -> anyhow::Result<()> {
        let mut open = BTreeMap::new();
        self.position.transition = self.reader.open_findings(|finding| {
            let Some(key) = finding.objects.first().map(|it| member_key(it, &finding.rule)) else { return };
            if self.ledger.members.contains_key(&key) || open.len() < MOST_MEMBERS {
                open.insert(key, self.member(&finding));
            }
        })?;
        for key in self.ledger.members.keys_where(|key, _| !open.contains_key(key)) {
            self.ledger.leave(&key, News::Closed, self.now);
        }
        for (key, member) in open {
            match member {
                Some(member) => self.admit(&key, member),
                None => _ = self.ledger.leave(&key, News::Deselected, self.now),
            }
        }
        self.is_cut = true;
        Ok(())
    }

    /// None where its severity or its namespace is not chosen.
    fn member(&self, finding: &Finding) -> Option<Member> {
        let (choice, object) = (&self.settings.choice, finding.objects.first()?);
        (finding.severity >= choice.severity && choice.has_place_of(object)).then(|| Member {
            rule: finding.rule.clone(),
            object: object.clone(),
            severity: finding.severity,
            since: finding.from,
            alert: None,
            is_pending: true,
        })
    }

    fn admit(&mut self, key: &str, member: Member) {
        // A new finding may explain those that its object had before.
        for key in Vec::from_iter(self.ledger.members.keys_under(member_key(&member.object, "")).cloned()) {
            self.ledger.members.edit(&key, |it| it.is_pending = true);
        }
        let known = self.ledger.members.get(key);
        if known.is_some() || self.ledger.members.len() < MOST_MEMBERS {
            let alert = known.and_then(|it| it.alert.clone());
            self.ledger.members.set(key, Member { alert, ..member });
        }
    }

    /// A cause can change with no new finding on the object, as when it lies in what the object waits for. It must
    /// differ twice running, since a handler that has come back takes a while to reach every object.
    pub fn review_causes(&mut self) -> anyhow::Result<()> {
        let is_due = |reviewed: Time| self.now - reviewed >= REVIEW_EVERY;
        let mut due = self.ledger.alerts.keys_where(|_, alert| is_due(alert.reviewed));
        if due.is_empty() {
            return Ok(());
        }
        due.truncate(AT_ONCE);
        due.iter().for_each(|id| self.ledger.alerts.edit(id, |alert| alert.reviewed = self.now));
        let groups = self.ledger.by_alert();
        let oldest: Vec<Member> = due.iter().filter_map(|id| Some(groups.get(&**id)?[0].clone())).collect();
        for (member, root) in oldest.iter().zip(self.roots(&oldest)?) {
            let Some(id) = &member.alert else { continue };
            let differs = !root.is_over && self.ledger.id_for(Some(&root.rule), &root.key) != *id;
            let is_confirmed = differs && self.ledger.alerts.get(id).is_some_and(|alert| alert.is_doubted);
            self.ledger.alerts.edit(id, |alert| alert.is_doubted = differs && !is_confirmed);
            for key in self.ledger.members.keys_where(|_, it| is_confirmed && it.alert == member.alert) {
                self.ledger.members.edit(&key, |it| it.is_pending = true);
            }
        }
        Ok(())
    }

    pub fn find_causes(&mut self) -> anyhow::Result<()> {
        let pending = self.ledger.members.iter().filter(|(_, it)| it.is_pending).take(AT_ONCE);
        let (keys, members): (Vec<String>, Vec<Member>) =
            pending.map(|(key, it)| (key.clone(), it.clone())).unzip();
        self.is_cut |= keys.len() == AT_ONCE;
        for ((key, root), member) in keys.iter().zip(self.roots(&members)?).zip(members) {
            let id = self.ledger.id_for(Some(&root.rule), &root.key);
            match &member.alert {
                // The kept verdicts are behind, and will tell of its end.
                None if root.is_over => drop(self.ledger.members.remove(key)),
                Some(_) if root.is_over => self.ledger.members.edit(key, |it| it.is_pending = false),
                _ if !root.is_wanted => _ = self.ledger.leave(key, News::Deselected, self.now),
                earlier => {
                    if earlier.as_ref() != Some(&id) {
                        self.ledger.leave(key, News::Superseded, self.now);
                    }
                    self.ledger.join(&id, Some(&root.rule), &member, true, self.now);
                    self.ledger.members.set(key, Member { alert: Some(id), is_pending: false, ..member });
                }
            }
        }
        Ok(())
    }

    fn roots(&self, members: &[Member]) -> anyhow::Result<Vec<Root>> {
        if members.is_empty() {
            return Ok(Vec::new());
        }
        let findings = Vec::from_iter(members.iter().map(|it| (it.rule.clone(), it.object.clone())));
        Ok(self.investigator.roots(&findings, self.question)?)
    }
}
