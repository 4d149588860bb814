//! What a user has of a history: all of it, or less.

mod audit;
mod policy;
mod watch;
mod witness;

use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{Claim, Coverage, Discovery, Record, Scope, Source, Span, Time};
use kinquest_query::footprint::Excerpt;
use kinquest_query::{Catalogue, Investigator};

pub use self::audit::{Detail, request};
use crate::Truth;
use crate::cluster::Kind;
use crate::dice::Dice;

/// The ways to have less, which seeds take in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Nothing,
    LowerLevel,
    ShippedPolicy,
    Skew,
    Gaps,
    Damage,
    Server,
    /// Nor are the API servers' Leases recorded, which would show that.
    ServerUnnoticed,
    Witness,
    WatchAlone,
    AuditAlone,
    Snapshot,
    Several,
}

impl Loss {
    pub fn of(seed: u64) -> Loss {
        use Loss::*;
        let all = [
            LowerLevel,
            ShippedPolicy,
            Skew,
            Gaps,
            Damage,
            Server,
            ServerUnnoticed,
            Witness,
            WatchAlone,
            AuditAlone,
            Snapshot,
            Several,
        ];
        all[seed as usize % all.len()]
    }

    pub fn needs_servers(self) -> bool {
        matches!(self, Loss::Server | Loss::ServerUnnoticed | Loss::Several)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Loss::Nothing => "The watch and a log with bodies",
            Loss::LowerLevel => "Level Request or Metadata",
            Loss::ShippedPolicy => "The shipped audit policy",
            Loss::Skew => "A skewed clock",
            Loss::Gaps => "Gaps in the log or the watch",
            Loss::Damage => "Damaged lines",
            Loss::Server => "One API server's log lost",
            Loss::ServerUnnoticed => "The same, with no Leases to show it",
            Loss::Witness => "The witness in place of a log",
            Loss::WatchAlone => "The watch alone",
            Loss::AuditAlone => "The log alone",
            Loss::Snapshot => "The log and a later snapshot",
            Loss::Several => "Several losses at once",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum States {
    Watched,
    /// One list, at the end.
    Listed,
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requests {
    Logged(Detail),
    Witnessed,
    Unseen,
}

/// How one history was recorded.
#[derive(Clone, Debug)]
pub struct Setup {
    pub states: States,
    pub requests: Requests,
    pub has_leases: bool,
    /// Microseconds by which the collector's clock is ahead.
    pub skew: i64,
    /// The watch is broken in this span, and then resumes or lists again.
    pub watch_gap: Option<(Span, bool)>,
    /// What was logged in this span is lost.
    pub log_gap: Option<Span>,
    pub lost_server: Option<usize>,
    /// The share of lines that cannot be read.
    pub damage: f64,
}

impl Setup {
    fn of(truth: &Truth, loss: Loss, dice: &mut Dice) -> Setup {
        let mut has = |one: Loss| loss == one || (loss == Loss::Several && dice.chance(0.35));
        let [skewed, gaps, damaged, lost, alone, listed] =
            [Loss::Skew, Loss::Gaps, Loss::Damage, Loss::Server, Loss::AuditAlone, Loss::Snapshot]
                .map(&mut has);
        let requests = match loss {
            Loss::Nothing => Requests::Logged(Detail::Bodies),
            Loss::LowerLevel => {
                Requests::Logged(dice.pick(&[Detail::Request, Detail::Metadata, Detail::Metadata]))
            }
            Loss::ShippedPolicy => Requests::Logged(Detail::Shipped),
            Loss::Witness => Requests::Witnessed,
            Loss::WatchAlone => Requests::Unseen,
            _ => Requests::Logged(dice.pick(&[Detail::Bodies, Detail::Metadata, Detail::Shipped])),
        };
        let is_in_log = dice.chance(0.6);
        Setup {
            states: if alone {
                States::Unseen
            } else if listed {
                States::Listed
            } else {
                States::Watched
            },
            requests,
            has_leases: loss != Loss::ServerUnnoticed,
            skew: if skewed {
                dice.millis(5.0, 120_000.0).as_micros() as i64 * dice.pick(&[-1, 1])
            } else {
                0
            },
            log_gap: (gaps && is_in_log).then(|| gap(truth, dice)),
            watch_gap: (gaps && (!is_in_log || dice.chance(0.2)))
                .then(|| (gap(truth, dice), dice.chance(0.5))),
            lost_server: (lost || loss == Loss::ServerUnnoticed).then(|| dice.below(truth.servers)),
            damage: if damaged { 0.08 } else { 0.0 },
        }
    }
}

/// Around one of the history's requests. Some reach to an end of the record, as rotation does.
fn gap(truth: &Truth, dice: &mut Dice) -> Span {
    let of_stories =
        truth.exchanges.iter().filter(|it| it.call.key.kind != Kind::Lease && it.committed > truth.span.from);
    let middle = dice.pick(&of_stories.map(|it| it.span.to).collect::<Vec<_>>());
    let inside = Span::new(truth.span.from + Duration::from_secs(1), truth.span.to - Duration::from_secs(1));
    let mut reach = || if dice.chance(0.15) { Duration::from_secs(600) } else { dice.millis(1.0, 15_000.0) };
    Span::new((middle - reach()).max(inside.from), (middle + reach()).min(inside.to))
}

pub struct Evidence {
    pub loss: Loss,
    pub setup: Setup,
    pub records: Vec<Record>,
}

impl Evidence {
    pub fn of(truth: &Truth, loss: Loss) -> Evidence {
        let mut dice = Dice::new(!truth.seed);
        let setup = Setup::of(truth, loss, &mut dice);
        let mut records = watch::records(truth, &setup);
        match setup.requests {
            Requests::Logged(detail) => records.extend(audit::records(truth, &setup, detail, &mut dice)),
            Requests::Witnessed => records.extend(witness::records(truth)),
            Requests::Unseen => {}
        }
        records.extend(served(truth));
        Evidence { loss, setup, records }
    }

    /// Over a history in memory, which is far quicker to fill than a store.
    pub fn investigator(&self) -> Investigator {
        Investigator::new(Arc::new(Excerpt::new(self.records.clone(), None)), Catalogue::builtin())
    }

    /// The record of a request, by its place in the history.
    pub fn request(&self, number: usize) -> Option<&kinquest_model::Request> {
        let id = number.to_string();
        self.records.iter().find_map(|record| match record {
            Record::Request(request) if request.id == id => Some(&**request),
            _ => None,
        })
    }
}

/// Each resource that the history uses.
fn served(truth: &Truth) -> impl Iterator<Item = Record> {
    let mut keys: Vec<_> = truth.exchanges.iter().map(|exchange| &exchange.call.key).collect();
    keys.sort_by_key(|key| key.kind as usize);
    keys.dedup_by_key(|key| key.kind);
    keys.into_iter().map(|key| {
        let (api_version, kind, _) = key.kind.names();
        Record::Discovery(Discovery {
            time: truth.span.from,
            resource: key.kind.resource(),
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespaced: !key.namespace.is_empty(),
            short_names: Vec::new(),
        })
    })
}

fn claim(source: Source, run: &str, time: Time, claim: Claim) -> Record {
    Record::Coverage(Coverage { time, source, run: run.to_owned(), claim })
}

fn sees() -> Claim {
    Claim::Sees { scope: Scope::default() }
}

fn blind(reason: &str) -> Claim {
    Claim::Blind { scope: Scope::default(), reason: reason.to_owned() }
}
