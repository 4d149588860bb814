//! One row for each life, deletion, finalizer, owner and changed field: what the SQL tables of the same names hold.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use kinquest_model::answer::{BlamedField, Deletion, FieldBasis, Finalizer, State};
use kinquest_model::{AnswerError, LifeFilter, ObjectKey, Owner, Ref, Span, Time};

use crate::answers::{self, Depth};
use crate::case::Case;
use crate::fields::Pattern;
use crate::inquiry::Inquiry;
use crate::investigator::Investigator;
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

/// The life that a row is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub key: ObjectKey,
    pub object: Ref,
    /// When it was created, or else first heard of.
    pub born: Time,
    pub gone_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectRow {
    pub subject: Subject,
    pub state: State,
    pub created_at: Option<Time>,
    /// When it was stamped, or else went.
    pub deleted_at: Option<Time>,
    /// Those that it has now; none once it is gone.
    pub finalizers: Vec<String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeletionRow {
    pub subject: Subject,
    pub deletion: Deletion,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FinalizerRow {
    pub subject: Subject,
    pub finalizer: Finalizer,
}

/// One unbroken stay of one owner reference.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnerRow {
    pub subject: Subject,
    pub owner: Owner,
    pub from: Time,
    /// When the reference was removed or the object went.
    pub to: Option<Time>,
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

fn subject(life: &Life) -> Subject {
    Subject { key: life.key.clone(), object: life.object.clone(), born: life.born, gone_at: life.gone_at() }
}

fn owner_rows(life: &Life) -> Vec<OwnerRow> {
    let mut rows: Vec<OwnerRow> = Vec::new();
    for (index, turn) in life.turns.iter().enumerate() {
        let time = if index == 0 { life.born } else { turn.time() };
        rows.iter_mut()
            .filter(|row| row.to.is_none() && !turn.shape.owners.contains(&row.owner))
            .for_each(|row| row.to = Some(time));
        for owner in &turn.shape.owners {
            if !rows.iter().any(|row| row.to.is_none() && row.owner == *owner) {
                rows.push(OwnerRow { subject: subject(life), owner: owner.clone(), from: time, to: None });
            }
        }
    }
    rows.iter_mut().for_each(|row| row.to = row.to.or(life.gone_at()));
    rows
}

/// Each method visits lives until `each` breaks.
impl Investigator {
    pub fn objects(
        &self,
        visit: &Visit,
        each: impl FnMut(ObjectRow) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        self.rows(visit, each, |_, life| {
            vec![ObjectRow {
                subject: subject(life),
                state: life.state(),
                created_at: life.is_birth_known.then_some(life.born),
                deleted_at: life.deleted(),
                finalizers: if life.gone.is_some() { Vec::new() } else { life.shape().finalizers.clone() },
                labels: life.shape().labels.clone(),
            }]
        })
    }

    /// Bare ones have no trigger, advice, log lines or evidence, and are quicker to find.
    pub fn deletions(
        &self,
        visit: &Visit,
        is_bare: bool,
        each: impl FnMut(DeletionRow) -> ControlFlow<()>,
    ) -> Result<(), AnswerError> {
        self.rows(visit, each, |case, life| {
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
        self.rows(visit, each, |case, life| {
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
        self.rows(visit, each, |_, life| owner_rows(life))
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
        rows_of: impl Fn(&Case, &Rc<Life>) -> Vec<Row> + Sync,
    ) -> Result<(), AnswerError> {
        let read = |inquiry: &Inquiry, stops: &[Stop]| -> Vec<Row> {
            let lives = stops.iter().flat_map(|stop| inquiry.at_stop(stop, filter));
            lives.flat_map(|(case, life)| rows_of(&case, &life)).collect()
        };
        let threads = *threads.clamp(&1, &MAX_THREADS);
        let pinned = self.pinned(threads)?;
        // An inquiry cannot be shared, so each other thread makes its own.
        let read_aside = |stops: &[Stop]| pinned.ask(None, None, |inquiry| Ok(read(inquiry, stops)));
        pinned.ask(None, None, |inquiry| {
            let case = inquiry.case();
            inquiry.forget();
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
                inquiry.forget();
                if found.into_iter().flatten().try_for_each(&mut each).is_break() {
                    return Ok(());
                }
            }
        })
    }
}
