//! Follows the record, a short round at a time, and fills the outbox. It holds the writer only to save.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use kinquest_model::Time;
use kinquest_model::question::SurveyQuestion;
use kinquest_query::{Catalogue, Investigator};
use kinquest_store::{Letter, Posting, Reader, Store};

use crate::ledger::{Ledger, Position};
use crate::metrics::Metrics;
use crate::settings::Settings;

/// Calls block, and need no runtime.
pub struct Dispatcher {
    store: Store,
    reader: Reader,
    investigator: Investigator,
    settings: Settings,
    question: SurveyQuestion,
    metrics: Metrics,
    /// As it was last saved. A round that fails loses it, and the next reads it again.
    ledger: Option<Ledger>,
    /// The kinds that the record has been said not to know.
    unknown_kinds: BTreeSet<String>,
}

/// One round's work, which is saved whole or not at all.
pub(crate) struct Round<'a> {
    pub reader: &'a Reader,
    pub investigator: &'a Investigator,
    pub settings: &'a Settings,
    pub question: &'a SurveyQuestion,
    pub now: Time,
    pub ledger: Ledger,
    pub position: Position,
    pub letters: Vec<Letter>,
    /// It left some of its work for the next.
    pub is_cut: bool,
}

impl Dispatcher {
    pub async fn open(
        store: Store,
        settings: Settings,
        catalogue: Catalogue,
        stall_after: Duration,
        metrics: Metrics,
    ) -> anyhow::Result<Dispatcher> {
        store.open_outbox(settings.receivers.iter().map(|it| it.name().to_owned()).collect()).await?;
        let reader = Reader::open(store.path())?;
        reader.redact_reads();
        Ok(Dispatcher {
            investigator: Investigator::new(Arc::new(reader.clone()), catalogue),
            question: settings.choice.question(stall_after),
            store,
            reader,
            settings,
            metrics,
            ledger: None,
            unknown_kinds: BTreeSet::new(),
        })
    }

    /// Says whether more is to be done at once.
    pub fn round(&mut self, now: Time) -> anyhow::Result<bool> {
        let Dispatcher {
            store,
            reader,
            investigator,
            settings,
            question,
            metrics,
            ledger: saved,
            unknown_kinds,
        } = self;
        let ledger = saved.take().map_or_else(|| Ledger::read(reader), Ok)?;
        let first = || Position { choice: String::new(), transition: 0, began: now, scanned: now };
        let position = ledger.position.get("").cloned().unwrap_or_else(first);
        let letters = Vec::new();
        let mut round =
            Round { reader, investigator, settings, question, now, ledger, position, letters, is_cut: false };
        round.follow_findings()?;
        round.review_causes()?;
        round.find_causes()?;
        round.follow_deletions(unknown_kinds)?;
        round.announce()?;

        let Round { mut ledger, position, letters, is_cut, .. } = round;
        ledger.position.set("", position);
        let notes = ledger.take_changes()?;
        if !notes.is_empty() || !letters.is_empty() {
            let dropped = block_on(store.post(Posting { letters, notes }))?;
            dropped.iter().for_each(|receiver| metrics.count(receiver, "dropped", 1));
            for receiver in BTreeSet::from_iter(dropped) {
                tracing::warn!(receiver, "the outbox is full, so its oldest alerts were dropped");
            }
        }
        let unsent = reader.unsent_letters()?;
        for receiver in settings.receivers.iter().map(|it| it.name()) {
            metrics.set_unsent(receiver, unsent.get(receiver).copied().unwrap_or_default());
        }
        metrics.open.set(ledger.alerts.len() as i64);
        *saved = Some(ledger);
        Ok(is_cut)
    }
}
