//! Decides what each receiver is told of each alert, and when.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::{History, Ref};
use kinquest_present::answers::verdict::News;
use kinquest_store::Letter;

use crate::dispatcher::Round;
use crate::ledger::{Alert, MOST_NAMED, Told};
use crate::receiver::{Protocol, Receiver};
use crate::wording::{Subject, word};

/// Each takes a verdict.
const ALERTS_AT_ONCE: usize = 16;
/// An alert that objects keep joining is sent after so many times the wait.
const MOST_WAITS: u32 = 6;
/// How long what has happened goes on gathering the rest of its cascade.
const LINGER: Duration = Duration::from_secs(60);
/// How often Alertmanager's text is made again, where the number of objects has changed and where it has not.
const RECOUNT_EVERY: Duration = Duration::from_secs(30);
const REWORD_EVERY: Duration = Duration::from_secs(600);

/// The first of an alert's objects whose findings are open, and how many there are.
#[derive(Default)]
struct Open {
    objects: Vec<Ref>,
    count: usize,
}

impl Round<'_> {
    pub fn announce(&mut self) -> anyhow::Result<()> {
        let mut open = BTreeMap::new();
        for (id, members) in self.ledger.by_alert() {
            let objects = members.iter().take(MOST_NAMED).map(|it| it.object.clone()).collect();
            open.insert(id.to_owned(), Open { objects, count: members.len() });
        }
        let mut alerts =
            Vec::from_iter(self.ledger.alerts.iter().map(|(id, it)| (id.clone(), it.first_seen)));
        alerts.sort_by_key(|(_, first_seen)| *first_seen);
        let mut worded = 0;
        for (id, _) in alerts {
            let before = self.letters.len();
            self.advance(&id, &open.remove(&id).unwrap_or_default())?;
            worded += usize::from(self.letters.len() > before);
            if worded == ALERTS_AT_ONCE {
                self.is_cut = true;
                break;
            }
        }
        Ok(())
    }

    fn advance(&mut self, id: &str, open: &Open) -> anyhow::Result<()> {
        let (mut alert, wait) = (self.ledger.alerts[id].clone(), self.settings.wait);
        let (quiet, age) = (self.now - alert.changed, self.now - alert.first_seen);
        let is_gathered = (quiet >= wait && !self.is_cut) || age >= wait.saturating_mul(MOST_WAITS);
        let news = if alert.ending == News::Happened { News::Happened } else { News::Opened };
        // What was wrong, has another cause, or was only left over from before need not be told at all.
        let is_worth_telling = match alert.ending {
            _ if open.count > 0 => true,
            News::Closed => self.position.is_news(alert.since),
            ending => ending == News::Happened,
        };
        if is_worth_telling && (is_gathered || alert.told.is_some()) {
            self.begin(id, &mut alert, open, news)?;
        }
        let lingers = if news == News::Happened { LINGER.max(wait) } else { wait };
        let is_told = alert.told.is_some() || !is_worth_telling;
        if open.count > 0 || quiet < lingers || !is_told {
            self.ledger.alerts.set(id, alert);
            return Ok(());
        }
        if let Some(told) =
            alert.told.as_ref().filter(|told| news == News::Opened || alert.total > told.count)
        {
            self.tell(id, &alert, told, open, alert.ending, |it| told.receivers.contains(it.name()))?;
        }
        self.ledger.end(id);
        Ok(())
    }

    /// Tells those who do not know of it yet, or not of how severe it is.
    fn begin(&mut self, id: &str, alert: &mut Alert, open: &Open, news: News) -> anyhow::Result<()> {
        let is_alertmanager = |receiver: &Receiver| receiver.protocol == Protocol::Alertmanager;
        if let Some(told) = alert.told.take_if(|told| told.severity < alert.severity || told.news != news) {
            self.tell(id, alert, &told, open, News::Superseded, is_alertmanager)?;
        }
        let count = if open.count > 0 { open.count } else { alert.total };
        let mut told = match alert.told.take() {
            Some(told) => told,
            None => Told {
                severity: alert.severity,
                cluster: self.reader.cluster()?.name,
                namespace: alert.namespace.clone(),
                news,
                count,
                at: self.now,
                receivers: [].into(),
            },
        };
        let is_dated = open.count > 0
            && self.now - told.at >= if count == told.count { REWORD_EVERY } else { RECOUNT_EVERY };
        let is_owed =
            |it: &Receiver| !told.receivers.contains(it.name()) || (is_dated && is_alertmanager(it));
        self.tell(id, alert, &told, open, news, is_owed)?;
        if is_dated {
            (told.count, told.at) = (count, self.now);
        }
        told.receivers = self.settings.receivers.iter().map(|it| it.name().to_owned()).collect();
        alert.told = Some(told);
        Ok(())
    }

    fn tell(
        &mut self,
        id: &str,
        alert: &Alert,
        told: &Told,
        open: &Open,
        news: News,
        is_addressed: impl Fn(&Receiver) -> bool,
    ) -> anyhow::Result<()> {
        let receivers = Vec::from_iter(self.settings.receivers.iter().filter(|it| is_addressed(it)));
        if receivers.is_empty() {
            return Ok(());
        }
        let (objects, count) =
            if open.count > 0 { (&open.objects, open.count) } else { (&alert.objects, alert.total) };
        let message = word(self, Subject { id, alert, told, news, objects, count })?;
        self.letters.extend(receivers.into_iter().map(|receiver| {
            let is_state = receiver.protocol == Protocol::Alertmanager;
            Letter {
                receiver: receiver.name().to_owned(),
                topic: is_state.then(|| format!("{id} {} {:?}", told.severity, told.namespace)),
                stands: is_state && news == News::Opened,
                body: message.body(receiver.protocol),
            }
        }));
        Ok(())
    }
}
