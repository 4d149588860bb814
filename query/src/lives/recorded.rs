//! Builds a life from its revisions.

use std::rc::Rc;

use kinquest_model::{Change, LifeSummary, Pick, Revision, Source, Span, Time};

use super::life::{Asked, Life, Turn};
use crate::record::{CLOCK_TOLERANCE, Chronicle, SECOND, SLOW_DELIVERY};

/// A time with a fraction for an object's whole-second timestamp, where a revision was seen soon enough after it.
fn refined(second: Time, revision: &Revision) -> Time {
    let fits = Span::new(second, second + SECOND + SLOW_DELIVERY).contains(revision.time);
    if revision.is_prompt() && fits { revision.time } else { second }
}

/// A reply can date what a new list found, but the states before it are still missing.
fn seen_by_watch(revision: &Revision) -> Option<Time> {
    (revision.source == Source::Watch && revision.is_prompt() && !revision.relisted).then_some(revision.time)
}

pub struct Recorded {
    pub record: Rc<Chronicle>,
}

impl Recorded {
    /// After a gap of the watch, it was seen again though no version is higher, or versions are out of order.
    fn may_be_set_back(&self, summary: &LifeSummary, turns: &[Revision]) -> bool {
        let times: Vec<_> = turns.iter().filter(|it| it.source == Source::Watch).map(|it| it.time).collect();
        let reversals = times.windows(2).map(|pair| Span::new(pair[1], pair[0]));
        let again =
            times.last().zip(summary.seen).map(|(last, seen)| Span::new(*last, self.record.corrected(seen)));
        let has_gap = |span: Span| {
            span.length() > SECOND && self.record.sight().has_gap(Source::Watch, &summary.key, span)
        };
        reversals.chain(again).any(has_gap)
    }

    pub fn build(&self, summary: &LifeSummary) -> Option<Life> {
        let mut revisions = self.record.revisions(&summary.uid, Pick::Turns);
        if self.may_be_set_back(summary, &revisions) && self.record.follow_restore(&summary.uid) {
            revisions = self.record.revisions(&summary.uid, Pick::Turns);
        }
        if revisions.last().is_some_and(|last| last.time > self.record.lookups.at) {
            revisions.retain(|revision| revision.time <= self.record.lookups.at);
            let latest =
                self.record.revisions(&summary.uid, Pick::At(self.record.lookups.at)).into_iter().next();
            revisions
                .extend(latest.filter(|latest| {
                    revisions.last().is_none_or(|last| last.position() < latest.position())
                }));
        }
        let uid = if summary.uid.starts_with(Revision::STAND_IN_UID) { "" } else { &summary.uid };
        let mut object = self.record.kinds().reference(&summary.key, uid);
        if let Some(typed) = revisions.iter().rfind(|revision| !revision.kind.is_empty()) {
            object.kind.clone_from(&typed.kind);
            object.api_version.clone_from(&typed.api_version);
        }
        let first = revisions.first()?.clone();
        let disappearance = revisions
            .pop_if(|last| last.change == Change::Deleted)
            .filter(|it| it.time <= self.record.lookups.at);
        let mut turns: Vec<Turn> = revisions.into_iter().filter_map(Turn::new).collect();
        // The last body stands in for revisions that were missed, and may be the only one with the stamp.
        if let Some(last) = disappearance.clone().and_then(Turn::new) {
            let adds_stamp =
                last.shape.deadline.is_some() && turns.iter().all(|turn| turn.shape.deadline.is_none());
            turns.extend((turns.is_empty() || adds_stamp).then_some(last));
        }
        let created = turns.iter().find_map(|turn| turn.shape.created);
        let born = match created {
            Some(second) if first.change == Change::Added => refined(second, &first),
            Some(second) => second,
            None => first.time.min(summary.born),
        };
        let mut life = Life {
            id: summary.uid.clone(),
            key: summary.key.clone(),
            focus: summary.stamped.or(summary.gone),
            object,
            born: born.min(self.record.lookups.at),
            is_birth_known: created.is_some(),
            asked: None,
            stamped: None,
            gone: None,
            until: turns.last().map_or(born, Turn::time),
            turns,
            disappearance,
        };
        life.read_disappearance();
        life.read_stamp(self.record.lookups.at);
        Some(life)
    }
}

impl Life {
    /// Since when the deletion cannot yet have been asked for, or from any time if no state was seen.
    pub fn last_seen_wanted(&self) -> Time {
        let wanted =
            self.turns.iter().rfind(|turn| turn.shape.deadline.is_none() && turn.revision.is_prompt());
        match wanted {
            // The watch is late, so the request may precede what it showed.
            Some(turn) if turn.revision.source == Source::Watch => {
                self.born_second().max(turn.time() - SLOW_DELIVERY)
            }
            Some(turn) => turn.time() - CLOCK_TOLERANCE,
            None if self.is_birth_known => self.born_second(),
            None => Time::MIN,
        }
    }

    fn read_disappearance(&mut self) {
        let Some(revision) = &self.disappearance else { return };
        let known = self.turns.iter().map(Turn::current_at).max().unwrap_or(self.born);
        let earliest = revision.since.map_or(revision.time, |since| since.max(known).min(revision.time));
        self.gone = Some(Span::new(earliest, revision.time));
        self.until = earliest;
        self.asked = Some(match (seen_by_watch(revision), revision.since) {
            (Some(seen), _) => Asked::Removal { seen },
            (None, Some(_)) => Asked::Within(Span::new(earliest - SLOW_DELIVERY, revision.time)),
            (None, None) => Asked::Within(Span::new(self.last_seen_wanted(), revision.time)),
        });
    }

    pub fn read_stamp(&mut self, at: Time) {
        let Some(turn) = self.turns.iter().find(|turn| turn.shape.deadline.is_some()) else { return };
        let Some(second) = turn.shape.stamped().filter(|second| *second <= at) else { return };
        let seen = seen_by_watch(&turn.revision);
        let stamped = refined(second, &turn.revision).max(self.born);
        // Confirming or forcing a pod's deletion rewrites its timestamp, so it may have been asked for earlier.
        let may_be_rewritten = seen.is_none() && turn.shape.grace <= SECOND && self.node_name().is_some();
        self.asked = Some(match may_be_rewritten {
            true => Asked::Within(Span::new(self.last_seen_wanted(), second + turn.shape.grace + SECOND)),
            false => Asked::Stamp { second, seen },
        });
        self.stamped = Some(self.gone_at().map_or(stamped, |gone| stamped.min(gone)));
    }
}
