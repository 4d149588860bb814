//! The `Watch` state: one request, from its opening to its end.

use std::time::Duration;

use futures::StreamExt;
use kinquest_model::{Change, Record, Revision, Source, Time};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout_at};

use super::lateness::PROMPT;
use super::{State, Stream};
use crate::live::Error;
use crate::live::api::{Failure, JSON, QUICK_TIMEOUT, with_query};
use crate::live::health::Standing;
use crate::live::object::Head;
use crate::live::shared::Trouble;
use crate::live::split::{Lines, Piece, text};

/// A server refuses a version inside the stream, straight after its 200. Past this, it has accepted it.
const ACCEPTED_AFTER: Duration = Duration::from_secs(1);
/// How long after its own timeout a watch is given up as silent.
const GRACE: Duration = Duration::from_secs(5);
/// A watch that has had nothing to say for this long has no backlog left.
const DRAINED_AFTER: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Kind {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Default)]
struct Progress {
    accepted: bool,
    bookmarked: bool,
}

impl Stream {
    pub(super) async fn watch(&mut self) -> Result<State, Trouble> {
        let longest = self.idle_limit.shorten(self.shared.options.watch_timeout);
        // Jitter keeps hundreds of watches from being renewed together.
        let seconds = longest.mul_f64(rand::random_range(0.75..=1.0)).as_secs().max(1);
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", self.position.version.as_deref().unwrap_or_default()),
            ("timeoutSeconds", &seconds.to_string()),
        ];
        let path = with_query(&self.resource.path(self.scope.namespace.as_deref()), &query);
        let mut working = Instant::now();
        let due = working + Duration::from_secs(seconds);
        let mut body = self.shared.api.open(&path, JSON, QUICK_TIMEOUT).await?;
        let (mut lines, mut progress) = (Lines::default(), Progress::default());
        loop {
            let waiting = Instant::now();
            let deadline =
                if progress.accepted { due.max(waiting) + GRACE } else { waiting + ACCEPTED_AFTER };
            self.idle = true;
            let chunk = timeout_at(deadline, body.next()).await;
            self.idle = false;
            self.lateness.account(waiting - working, waiting.elapsed());
            working = Instant::now();
            let now = self.shared.pulse.now();
            if !self.shared.pulse.is_steady(now) {
                // The session is about to start again; nothing read now could be dated.
                return std::future::pending().await;
            }
            let is_early = working + PROMPT < due;
            if is_early && matches!(chunk, Ok(None | Some(Err(_)))) {
                self.idle_limit.notice(working - waiting);
            }
            match chunk {
                Ok(Some(chunk)) => self.take_lines(lines.feed(&chunk?), now, &mut progress).await?,
                Ok(None) if is_early => return self.cut_short(&progress).await,
                Ok(None) => return self.timed_out(&mut progress, working - waiting, now).await,
                Err(_) if progress.accepted => return Err(Failure::Silence.into()),
                Err(_) => self.accept(&mut progress).await?,
            }
        }
    }

    /// The server is shutting down, the resource is going, or this watcher was too slow.
    async fn cut_short(&mut self, progress: &Progress) -> Result<State, Trouble> {
        let failure = Failure::Transport("the server closed the watch".into());
        if !progress.accepted {
            return Err(failure.into());
        }
        self.interrupt(&failure.to_string(), true);
        sleep(failure.backoff(1)).await;
        Ok(State::Resume)
    }

    async fn timed_out(
        &mut self,
        progress: &mut Progress,
        quiet: Duration,
        now: Time,
    ) -> Result<State, Trouble> {
        self.accept(progress).await?;
        // Events have no bookmarks, so on a quiet cluster their version would grow old and expire.
        if quiet >= DRAINED_AFTER
            && let Some(reached) = self.lateness.drain()
        {
            self.position.version = Some(reached.to_string());
        }
        if quiet >= PROMPT || !self.lateness.is_behind() {
            self.advance(now - PROMPT);
        }
        self.write(Vec::new()).await?;
        Ok(if progress.bookmarked { State::Watch } else { State::Resume })
    }

    /// The server has taken the version, so whatever outage came before missed nothing.
    async fn accept(&mut self, progress: &mut Progress) -> Result<(), Error> {
        if std::mem::replace(&mut progress.accepted, true) {
            return Ok(());
        }
        (self.failures, self.outage) = (0, None);
        let claims = self.sight.resume(self.position.current.unwrap_or_else(|| self.shared.pulse.now()));
        if !claims.is_empty() {
            self.shared.journal.append(claims.into()).await?;
        }
        self.shared.health.stand(&self.scope, Some(Standing::Watching));
        Ok(())
    }

    async fn take_lines(
        &mut self,
        lines: Vec<Piece>,
        now: Time,
        progress: &mut Progress,
    ) -> Result<(), Trouble> {
        if lines.is_empty() {
            return Ok(());
        }
        let (mut records, mut outcome) = (Vec::new(), Ok(()));
        for line in lines {
            let text = text(line.unwrap_or_default());
            let event = serde_json::from_str::<Event>(&text).ok();
            if let Some(Event { kind: Kind::Error, object }) = event {
                outcome = Err(Failure::from_status(None, object.get().as_bytes()).into());
                break;
            }
            self.accept(progress).await?;
            self.shared.pulse.hear(now);
            progress.bookmarked |= event.as_ref().is_some_and(|event| event.kind == Kind::Bookmark);
            if self.take_event(event, now, &mut records).await.is_none() {
                self.skip_unreadable(now, &mut records);
            }
        }
        self.write(records).await?;
        outcome
    }

    /// `None` if it cannot be read.
    async fn take_event(
        &mut self,
        event: Option<Event<'_>>,
        now: Time,
        records: &mut Vec<Record>,
    ) -> Option<()> {
        let Event { kind, object } = event?;
        let head = Head::of(object).filter(|head| kind == Kind::Bookmark || head.is_an_object())?;
        let version = &head.metadata.resource_version;
        let since = self.late_since(version, now).await;
        if !version.is_empty() {
            self.position.version = Some(version.clone());
        }
        let change = match kind {
            Kind::Added => Change::Added,
            Kind::Modified => Change::Modified,
            Kind::Deleted => Change::Deleted,
            Kind::Bookmark | Kind::Error => return Some(()),
        };
        self.shared.health.note_lag(since.map_or(Duration::ZERO, |since| now - since));
        let revision = Revision { since, ..head.revision(object, &self.resource, change, now) };
        self.keep(revision, records);
        self.notice_definitions();
        Some(())
    }

    /// Something changed since the last word, and what it was is lost.
    fn skip_unreadable(&mut self, now: Time, records: &mut Vec<Record>) {
        tracing::warn!(resource = %self.resource.name, "skipped a watch event that could not be read");
        self.shared.health.count_unreadable(Source::Watch, 1);
        let from = if self.lateness.is_behind() { self.position.current } else { None };
        records.extend(self.sight.lose(from.unwrap_or(now - PROMPT), now, "a watch event could not be read"));
        records.push(self.sight.list(now));
    }
}
