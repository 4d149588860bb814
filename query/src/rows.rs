//! One row for each life, deletion, finalizer, owner and changed field: what the SQL tables of the same names hold.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use kinquest_model::answer::{BlamedField, Deletion, FieldBasis, Finding};
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, Asker, LifeFilter, ObjectKey, Span, Time};

pub use crate::answers::rows::{DeletionRow, FinalizerRow, ObjectRow, OwnerRow, Subject};
use crate::answers::rows::{object_row, owner_rows, subject};
use crate::answers::{self, Depth, MAX_FINDINGS};
use crate::case::Case;
use crate::fields::Pattern;
use crate::inquiry::Inquiry;
use crate::investigator::Investigator;
use crate::kept::{self, KeptLife};
use crate::lives::{Life, STRETCH, Stop};

/// Beyond this, threads would take each other's blocks out of the store's cache.
const MAX_THREADS: usize = 4;

/// Which lives to visit, and how.
#[derive(Clone, Debug, Default)]
pub struct Visit {
    /// Its `limit` is ignored.
    pub filter: LifeFilter,
    /// How many threads may share the work, which changes neither the rows nor their order.
    pub threads: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangeRow {
    pub subject: Arc<Subject>,
    pub field: BlamedField,
}

impl ChangeRow {
    /// `None` for a field that was only found as it is, and for those that say which object it is.
    pub fn of(subject: &Arc<Subject>, field: BlamedField) -> Option<ChangeRow> {
        const FIXED: [&str; 6] = [
            "apiVersion",
            "kind",
            "metadata.name",
            "metadata.namespace",
            "metadata.uid",
            "metadata.creationTimestamp",
        ];
        let was_found = matches!(field.basis, FieldBasis::BeforeRecord | FieldBasis::Unread);
        (!was_found && !FIXED.contains(&&*field.path)).then(|| ChangeRow { subject: subject.clone(), field })
    }
}

/// Each method visits lives until `each` breaks.
impl Investigator {
    pub fn objects(
        &self,
        visit: &Visit,
        each: impl FnMut(ObjectRow) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        self.rows(
            visit,
            each,
            |key, kept| Ok(vec![kept.object_row(key)]),
            |_, case, life| vec![object_row(case, life)],
        )
    }

    /// Bare ones have no trigger, advice, log lines or evidence, and are quicker to find.
    pub fn deletions(
        &self,
        visit: &Visit,
        is_bare: bool,
        each: impl FnMut(DeletionRow) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        let of_kept = |key: &ObjectKey, kept: KeptLife| {
            let stripped = |full| Deletion {
                trigger: None,
                would_settle: None,
                logged: None,
                evidence: Vec::new(),
                ..full
            };
            let deletion = kept.deletion()?.map(|full| if is_bare { stripped(full) } else { full });
            Ok(Vec::from_iter(deletion.map(|deletion| DeletionRow { subject: kept.subject(key), deletion })))
        };
        self.rows(visit, each, of_kept, |_, case, life| {
            let deletion =
                if is_bare { answers::bare_deletion(case, life) } else { answers::deletion(case, life) };
            Vec::from_iter(deletion.map(|deletion| DeletionRow { subject: subject(life), deletion }))
        })
    }

    pub fn finalizers(
        &self,
        visit: &Visit,
        each: impl FnMut(FinalizerRow) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        let of_kept = |key: &ObjectKey, kept: KeptLife| {
            let row = |finalizer| FinalizerRow { subject: kept.subject(key), finalizer };
            Ok(kept.finalizers()?.into_iter().map(row).collect())
        };
        self.rows(visit, each, of_kept, |_, case, life| {
            answers::finalizers(case, life)
                .into_iter()
                .map(|finalizer| FinalizerRow { subject: subject(life), finalizer })
                .collect()
        })
    }

    pub fn owners(
        &self,
        visit: &Visit,
        each: impl FnMut(OwnerRow) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        self.rows(visit, each, |key, kept| kept.owner_rows(key), |_, _, life| owner_rows(life))
    }

    /// What `check` finds since a time, in no order and however many there are.
    pub fn findings(
        &self,
        since: Option<Time>,
        threads: usize,
        mut each: impl FnMut(Finding) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        let (hasher, mut seen) = (RandomState::new(), HashSet::new());
        let mut each_once = |finding: Finding| {
            let is_wanted = finding.to.is_none_or(|to| Some(to) >= since)
                && seen.insert(hasher.hash_one((&finding.rule, finding.objects.first(), &finding.summary)));
            if is_wanted { each(finding) } else { ControlFlow::Continue(()) }
        };
        let visit = Visit { filter: LifeFilter { without_events: true, ..LifeFilter::default() }, threads };
        if since.is_some() {
            let found = self.ask(None, None, |inquiry| {
                match kept::read(inquiry, &visit.filter, 1, |_, kept| kept.findings(), &mut each_once)? {
                    true => Ok(Vec::new()),
                    // This passes over the lives that cannot bear on the time.
                    false => {
                        Ok(answers::check(inquiry, &SurveyQuestion { since, ..Default::default() })?.findings)
                    }
                }
            })?;
            if found.len() < MAX_FINDINGS {
                let _ = found.into_iter().try_for_each(each_once);
                return Ok(());
            }
        }
        self.rows(
            &visit,
            each_once,
            |_, kept| kept.findings(),
            |inquiry, _, life| answers::findings(inquiry, life),
        )
    }

    /// The changes that were observed in a span, each life's latest first. One life may have millions, so
    /// they are handed over as they are found, on one thread.
    pub fn changes(
        &self,
        Visit { filter, .. }: &Visit,
        span: Span,
        path: Option<&str>,
        mut each: impl FnMut(ChangeRow) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        let pattern = path.and_then(Pattern::around).unwrap_or(Pattern::WHOLE);
        self.ask(None, None, |inquiry| {
            let (case, mut flow) = (inquiry.case(), ControlFlow::Continue(()));
            for (number, stop) in case.walk.stops(filter).enumerate() {
                if number % STRETCH == 0 {
                    inquiry.forget();
                }
                for (_, life) in inquiry.at_stop(&stop, filter) {
                    let subject = Arc::new(subject(&life));
                    answers::rewind(inquiry, &life, span, Depth::WHOLE, |case, step| {
                        let fields = answers::changed_fields(case, &life, step, &pattern).into_iter();
                        flow =
                            fields.filter_map(|field| ChangeRow::of(&subject, field)).try_for_each(&mut each);
                        flow
                    });
                    if flow.is_break() {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })
    }

    fn rows<Row: Send>(
        &self,
        Visit { filter, threads }: &Visit,
        mut each: impl FnMut(Row) -> ControlFlow<()>,
        of_kept: impl Fn(&ObjectKey, KeptLife) -> Result<Vec<Row>, AnswerError> + Sync,
        rows_of: impl Fn(&Inquiry, &Case, &Rc<Life>) -> Vec<Row> + Sync,
    ) -> Result<(), AnswerError> {
        let read = |inquiry: &Inquiry, stops: &[Stop]| -> Vec<Row> {
            let lives = stops.iter().flat_map(|stop| inquiry.at_stop(stop, filter));
            lives.flat_map(|(case, life)| rows_of(inquiry, &case, &life)).collect()
        };
        let threads = *threads.clamp(&1, &MAX_THREADS);
        let pinned = self.pinned(threads)?;
        // An inquiry cannot be shared, so each other thread makes its own.
        let asker = Asker::current();
        let read_aside = |stops: &[Stop]| {
            let work = || pinned.ask(None, None, |inquiry| Ok(read(inquiry, stops)));
            asker.clone().map_or_else(work, |asker| asker.serve(work))
        };
        pinned.ask(None, None, |inquiry| {
            if kept::read(inquiry, filter, threads, of_kept, &mut each)? {
                return Ok(());
            }
            let case = inquiry.case();
            let mut stops = case.walk.stops(filter);
            loop {
                let round: Vec<_> = stops.by_ref().take(STRETCH * threads).collect();
                let mut stretches = round.chunks(STRETCH);
                let Some(own) = stretches.next() else { return Ok(()) };
                let found = thread::scope(|scope| {
                    let others: Vec<_> = stretches.map(|stops| scope.spawn(|| read_aside(stops))).collect();
                    let own = inquiry.lookups.finish(Ok(read(inquiry, own)));
                    let others =
                        others.into_iter().map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
                    [own].into_iter().chain(others).collect::<Result<Vec<_>, _>>()
                })?;
                if round.len() >= STRETCH {
                    inquiry.forget();
                }
                if found.into_iter().flatten().try_for_each(&mut each).is_break() {
                    return Ok(());
                }
            }
        })
    }
}
