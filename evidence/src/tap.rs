//! Stands between an investigation and its history, to change what is read.

use std::sync::Arc;

use kinquest_model::{
    Cluster, Coverage, Discovery, History, HistoryError, Inventory, LifeFilter, LifeSummary, LogLine,
    ObjectKey, Pick, Record, Request, RequestFilter, Revision, Span, Time,
};

pub(crate) trait Tap: Send + Sync {
    fn revision(&self, revision: &mut Revision);
    fn request(&self, request: &mut Request);
    fn log_line(&self, line: &mut LogLine);

    fn record(&self, record: &mut Record) {
        match record {
            Record::Revision(revision) => self.revision(revision),
            Record::Request(request) => self.request(request),
            Record::Log(line) => self.log_line(line),
            Record::Discovery(_) | Record::Coverage(_) | Record::Cluster(_) => {}
        }
    }
}

pub(crate) struct Tapped<T> {
    pub(crate) history: Arc<dyn History>,
    pub(crate) tap: Arc<T>,
}

fn each<R>(mut records: Vec<R>, visit: impl FnMut(&mut R)) -> Vec<R> {
    records.iter_mut().for_each(visit);
    records
}

impl<T: Tap + 'static> History for Tapped<T> {
    fn cluster(&self) -> Result<Cluster, HistoryError> {
        self.history.cluster()
    }

    fn inventory(&self) -> Result<Inventory, HistoryError> {
        self.history.inventory()
    }

    fn resources(&self) -> Result<Vec<Discovery>, HistoryError> {
        self.history.resources()
    }

    fn coverage(&self) -> Result<Vec<Coverage>, HistoryError> {
        self.history.coverage()
    }

    fn horizon(&self) -> Result<Option<Time>, HistoryError> {
        self.history.horizon()
    }

    fn lives(&self, filter: &LifeFilter) -> Result<Vec<LifeSummary>, HistoryError> {
        self.history.lives(filter)
    }

    fn revisions(&self, uid: &str, pick: Pick) -> Result<Vec<Revision>, HistoryError> {
        Ok(each(self.history.revisions(uid, pick)?, |revision| self.tap.revision(revision)))
    }

    fn requests(&self, filter: &RequestFilter) -> Result<Vec<Request>, HistoryError> {
        Ok(each(self.history.requests(filter)?, |request| self.tap.request(request)))
    }

    fn requested_keys(&self, filter: &RequestFilter) -> Result<Vec<ObjectKey>, HistoryError> {
        self.history.requested_keys(filter)
    }

    fn logs(
        &self,
        namespace: &str,
        name: &str,
        span: Span,
        limit: usize,
    ) -> Result<Vec<LogLine>, HistoryError> {
        Ok(each(self.history.logs(namespace, name, span, limit)?, |line| self.tap.log_line(line)))
    }

    fn pinned(&self, threads: usize) -> Result<Option<Arc<dyn History>>, HistoryError> {
        let pinned = self.history.pinned(threads)?;
        Ok(pinned.map(|history| Arc::new(Tapped { history, tap: self.tap.clone() }) as _))
    }
}
