//! Reads the history as it was recorded, for one question.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;

use kinquest_model::answer::Gap;
use kinquest_model::{
    AnswerError, Asker, Coverage, History, HistoryError, LifeFilter, ObjectKey, Source, Time,
};

use super::kinds::Kinds;

pub struct Lookups {
    pub history: Arc<dyn History>,
    /// Nothing after this is known.
    pub at: Time,
    /// The names with a refused write, where a survey has fetched them all at once.
    pub refused: OnceCell<HashSet<ObjectKey>>,
    /// The caveats, and the other claims.
    claims: OnceCell<(Vec<Coverage>, Vec<Coverage>)>,
    sources: OnceCell<HashSet<Source>>,
    kinds: OnceCell<Kinds>,
    asker: Option<Asker>,
    failure: RefCell<Option<HistoryError>>,
}

impl Lookups {
    pub fn new(history: Arc<dyn History>, at: Time) -> Lookups {
        Lookups {
            history,
            at,
            refused: OnceCell::new(),
            claims: OnceCell::new(),
            sources: OnceCell::new(),
            kinds: OnceCell::new(),
            asker: Asker::current(),
            failure: RefCell::default(),
        }
    }

    /// A failed read counts as empty, so that rules need no error paths; [`Lookups::finish`] then
    /// discards the answer.
    pub fn read<T: Default>(&self, read: impl FnOnce(&dyn History) -> Result<T, HistoryError>) -> T {
        let found = match self.asker.as_ref().is_some_and(Asker::has_left) {
            true => Err(HistoryError("the question was abandoned".into())),
            false => read(&*self.history),
        };
        found.unwrap_or_else(|error| {
            self.failure.borrow_mut().get_or_insert(error);
            T::default()
        })
    }

    pub fn finish<T>(&self, answer: Result<T, AnswerError>) -> Result<T, AnswerError> {
        match self.failure.borrow().clone() {
            Some(error) => Err(error.into()),
            None => answer,
        }
    }

    pub fn kinds(&self) -> &Kinds {
        self.kinds.get_or_init(|| Kinds::new(self.read(|history| history.resources())))
    }

    fn all_claims(&self) -> &(Vec<Coverage>, Vec<Coverage>) {
        self.claims.get_or_init(|| {
            self.read(|history| history.coverage()).into_iter().partition(Coverage::is_caveat)
        })
    }

    pub fn claims(&self) -> &[Coverage] {
        &self.all_claims().1
    }

    /// What bears on every answer, at whatever time, such as an unfinished import. There is one for each reason.
    pub fn caveats(&self) -> Vec<Gap> {
        let mut standing = Coverage::standing_caveats(&self.all_claims().0);
        standing.sort_by_key(|(_, reason)| *reason);
        standing.dedup_by_key(|(_, reason)| *reason);
        let gap = |(&Coverage { source, time, .. }, reason): (&Coverage, &str)| Gap {
            source,
            from: time,
            to: time,
            resource: None,
            namespace: None,
            reason: reason.to_owned(),
        };
        standing.into_iter().map(gap).collect()
    }

    pub fn has_source(&self, source: Source) -> bool {
        self.sources
            .get_or_init(|| self.claims().iter().map(|claim| claim.source).collect())
            .contains(&source)
    }
}

pub fn filter_of(key: &ObjectKey) -> LifeFilter {
    LifeFilter {
        resource: Some(key.resource.clone()),
        namespace: Some(key.namespace.clone()),
        name: Some(key.name.clone()),
        ..LifeFilter::default()
    }
}
