//! The thread that owns the writing connection, and commits what is queued in groups.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, oneshot, watch};

use super::session::{Session, Work};
use crate::error::{Error, Result};
use crate::log::Head;

/// The pause between attempts while the disk is full or another process holds the lock.
const RETRY: Duration = Duration::from_millis(250);

type Task = Box<dyn FnOnce(Result<&mut Session>) + Send>;

pub enum Job {
    Write(Write),
    /// Runs after all that was queued before it, unless it is urgent and those are held up.
    Task {
        is_urgent: bool,
        run: Task,
    },
    Close(oneshot::Sender<Result<()>>),
}

pub struct Write {
    pub work: Work,
    /// Its share of the queue, in bytes.
    pub room: OwnedSemaphorePermit,
    pub reply: Option<oneshot::Sender<Result<u64>>>,
    /// How long it may wait for others to share its commit.
    pub linger: Duration,
}

/// What the thread tells those who hold the store.
#[derive(Clone, Default)]
pub struct Status {
    pub head: Head,
    /// Why the queue is held up.
    pub stall: Option<Error>,
    /// Why nothing more will be written.
    pub failure: Option<Error>,
    pub queued_records: u64,
    pub commits: u64,
}

pub struct Worker {
    pub session: Session,
    pub jobs: Receiver<Job>,
    pub status: watch::Sender<Status>,
    pub backlog: VecDeque<Job>,
    pub group_bytes: usize,
}

impl Worker {
    pub fn run(mut self) {
        let outcome = self.serve();
        let Worker { session, jobs, status, backlog, .. } = self;
        let outcome = outcome.and(session.close());
        let failure = outcome.clone().err().unwrap_or(Error::Closed);
        status.send_modify(|status| status.failure = Some(failure.clone()));
        for job in backlog.into_iter().chain(jobs.try_iter()) {
            match job {
                Job::Write(write) => {
                    write.reply.into_iter().for_each(|reply| drop(reply.send(Err(failure.clone()))))
                }
                Job::Task { run, .. } => run(Err(failure.clone())),
                Job::Close(reply) => drop(reply.send(outcome.clone())),
            }
        }
    }

    /// Works until the store is closed or dropped, or a batch is lost: no later cursor may pass that.
    fn serve(&mut self) -> Result<()> {
        loop {
            if self.backlog.is_empty() {
                let Ok(job) = self.jobs.recv() else { return Ok(()) };
                self.backlog.push_back(job);
            }
            match self.backlog.front() {
                Some(Job::Write(_)) => {
                    self.gather();
                    self.commit()?;
                }
                Some(Job::Task { .. }) => self.run_task(0),
                Some(Job::Close(_)) | None => return Ok(()),
            }
        }
    }

    fn run_task(&mut self, index: usize) {
        if let Some(Job::Task { run, .. }) = self.backlog.remove(index) {
            run(Ok(&mut self.session));
            self.status.send_modify(|status| status.head = self.session.log.head);
        }
    }

    /// Waits for a group to fill, for as long as the least patient of its jobs allows.
    fn gather(&mut self) {
        let began = Instant::now();
        let add = |(bytes, patience): (usize, Duration), job: &Job| match job {
            Job::Write(write) => (bytes + write.room.num_permits(), patience.min(write.linger)),
            _ => (bytes, Duration::ZERO),
        };
        let (mut bytes, mut patience) = self.backlog.iter().fold((0, Duration::MAX), add);
        while bytes < self.group_bytes
            && let Some(wait) = patience.checked_sub(began.elapsed())
            && let Ok(job) = self.jobs.recv_timeout(wait)
        {
            (bytes, patience) = add((bytes, patience), &job);
            self.backlog.push_back(job);
        }
        self.backlog.extend(self.jobs.try_iter());
    }

    /// Commits the batches at the front of the backlog, up to about a group of them.
    fn commit(&mut self) -> Result<()> {
        let (mut group, mut bytes) = (Vec::new(), 0);
        for job in &self.backlog {
            let Job::Write(write) = job else { break };
            group.push(&write.work);
            bytes += write.room.num_permits();
            if bytes >= self.group_bytes {
                break;
            }
        }
        let counts = match self.session.commit(&group) {
            Ok(counts) => counts,
            Err(error @ (Error::DiskFull(_) | Error::Busy)) => return self.stall(error),
            Err(error) => return Err(error),
        };
        let records: usize = group.iter().map(|work| work.records.len()).sum();
        self.status.send_modify(|status| {
            if status.stall.take().is_some() {
                tracing::info!("the store accepts records again");
            }
            status.head = self.session.log.head;
            status.queued_records -= records as u64;
            status.commits += 1;
        });
        for (job, count) in self.backlog.drain(..counts.len()).zip(counts) {
            if let Job::Write(Write { reply: Some(reply), .. }) = job {
                reply.send(Ok(count)).ok();
            }
        }
        Ok(())
    }

    /// Refuses the batches that someone waits for, keeps the others, and lets retention make room.
    fn stall(&mut self, error: Error) -> Result<()> {
        let (mut replies, mut refused) = (Vec::new(), 0);
        self.backlog.retain_mut(|job| {
            let Job::Write(write) = job else { return true };
            let Some(reply) = write.reply.take() else { return true };
            refused += write.work.records.len() as u64;
            replies.push(reply);
            false
        });
        self.status.send_modify(|status| {
            status.queued_records -= refused;
            if status.stall.replace(error.clone()).is_none() {
                tracing::warn!(%error, "the store cannot accept records");
            }
        });
        replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone()))));
        let is_urgent = |job: &Job| matches!(job, Job::Task { is_urgent: true, .. });
        if let Some(index) = self.backlog.iter().position(is_urgent) {
            self.run_task(index);
        } else if matches!(self.backlog.front(), Some(Job::Write(_))) {
            if self.backlog.iter().any(|job| matches!(job, Job::Close(_))) {
                return Err(error);
            }
            match self.jobs.recv_timeout(RETRY) {
                Ok(job) => self.backlog.push_back(job),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(error),
            }
        }
        Ok(())
    }
}
