//! History past one machine: every table as partitioned Parquet, in a folder or an S3 bucket.

mod answers;
mod census;
mod choice;
mod context;
mod expiry;
mod fetch;
mod files;
mod guarded;
mod index;
mod layout;
mod ledger;
mod location;
mod refill;
mod repeats;
pub(crate) mod s3;
mod scans;
mod staging;
mod upkeep;
mod writer;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use datafusion::prelude::{SessionContext, lit};
pub(crate) use files::Files;
pub(crate) use guarded::Guarded;
use kinquest_model::question::{ObjectQuestion, SurveyQuestion, TimelineQuestion};
use kinquest_model::{AnswerError, Answers, History, Record, Time};
use kinquest_query::catalogue::Catalogue;
use kinquest_store::Reader;
use ledger::Ledger;
use location::Location;
use parking_lot::Mutex;
pub use writer::Progress;

use crate::error::{Result, explained, invalid};
use crate::runtime::block_on;
use crate::tables::objects;

/// More than clocks differ by, and than a conclusion trails the records that it rests on.
const MARGIN: Duration = Duration::from_secs(900);

/// Whether a place is one where an archive can be: a folder or a URL.
pub fn is_archive(place: &Path) -> bool {
    place.is_dir() || place.to_str().is_some_and(|place| place.starts_with(s3::SCHEME))
}

/// For a history: what edits one of its records, and the same history with every record so edited.
pub type Veil = fn(Arc<dyn History>) -> (Arc<dyn Fn(&mut Record) + Send + Sync>, Arc<dyn History>);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Variables such as `AWS_ENDPOINT_URL`; by default, the process's environment.
    pub environment: Vec<(String, String)>,
    /// For questions about the archive.
    pub catalogue: Catalogue,
    /// Creates a folder that is missing.
    pub create: bool,
    /// About how many records go into one set of files.
    pub segment_records: u64,
    /// A broad question about an archive of up to this many records reads them all.
    pub whole_records: u64,
    /// Answers and SQL get this release's redaction, which the release that wrote the archive may have lacked.
    pub redacts: bool,
    /// And then this.
    pub veil: Option<Veil>,
}

impl Default for Options {
    fn default() -> Options {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Options {
            environment: std::env::vars_os().filter_map(text).collect(),
            catalogue: Catalogue::builtin(),
            create: false,
            segment_records: 500_000,
            whole_records: 100_000,
            redacts: false,
            veil: None,
        }
    }
}

/// Calls block.
#[derive(Clone)]
pub struct Archive(Arc<Shared>);

struct Shared {
    location: Location,
    catalogue: Catalogue,
    segment_records: u64,
    whole_records: u64,
    redacts: bool,
    veil: Option<Veil>,
    /// For its own reading, so that each footer is fetched once.
    session: OnceLock<SessionContext>,
    /// The last temporary stores, with what they are filled from.
    refills: Mutex<Vec<(Ledger, refill::Refill)>>,
}

impl Archive {
    /// Checks the address and the settings, and sends no request.
    pub fn open(place: &Path, options: Options) -> Result<Archive, AnswerError> {
        let place = place.to_str().ok_or_else(|| invalid("an archive's path must be valid UTF-8"))?;
        let location = match place.split_once("://") {
            Some(("s3", _)) => Location::bucket(place, &options.environment)?,
            Some((scheme, _)) => {
                return Err(invalid(format!("an archive cannot be at {scheme}://"))
                    .hint("give a folder or s3://BUCKET/PREFIX; AWS_ENDPOINT_URL names another S3 service"));
            }
            None if place.starts_with("s3:") => {
                return Err(invalid(format!("{place} is not of the form s3://BUCKET/PREFIX")));
            }
            None => Location::folder(place, options.create)?,
        };
        let Options { catalogue, segment_records, whole_records, redacts, veil, .. } = options;
        Ok(Archive(Arc::new(Shared {
            location,
            catalogue,
            segment_records,
            whole_records,
            redacts,
            veil,
            session: OnceLock::new(),
            refills: Mutex::default(),
        })))
    }

    /// The name of its one cluster, or of the one that is chosen.
    pub fn cluster(&self, chosen: Option<&str>) -> Result<String, AnswerError> {
        Ok(self.investigation(chosen)?.cluster)
    }

    /// Answers about one of its clusters, which need not be named if there is no other. They take in later runs.
    pub fn answers(&self, cluster: Option<&str>) -> Result<Arc<dyn Answers>, AnswerError> {
        Ok(Arc::new(self.investigation(cluster)?))
    }

    /// A temporary store with the records that bear on an object, or else on the time from `since` to its `at`.
    pub fn extract(
        &self,
        cluster: Option<&str>,
        subject: &ObjectQuestion,
        since: Option<Time>,
    ) -> Result<Reader, AnswerError> {
        let ObjectQuestion { object, namespace, uid, at, stall_after } = subject.clone();
        let survey =
            SurveyQuestion { namespace: namespace.clone(), since, at, stall_after, ..Default::default() };
        let timeline =
            TimelineQuestion { object, namespace, uid, at, since, until: at, ..Default::default() };
        self.investigation(cluster)?.extract(subject, |store| {
            match answers::is_about_an_object(subject) {
                true => store.answers.why(subject).map(drop)?,
                false => store.answers.check(&survey).map(drop)?,
            }
            store.answers.timeline(&timeline).map(drop)
        })
    }

    /// A temporary store on which the lookups that `rehearse` makes give what they give on the whole archive.
    /// `subject` picks among a cluster's stores.
    pub fn extract_for(
        &self,
        cluster: Option<&str>,
        subject: &ObjectQuestion,
        rehearse: impl Fn(Arc<dyn History>) -> Result<(), AnswerError>,
    ) -> Result<Reader, AnswerError> {
        self.investigation(cluster)?.extract(subject, |store| rehearse(store.investigator.history()))
    }

    fn investigation(&self, cluster: Option<&str>) -> Result<answers::Investigation> {
        let stores = self.stores_of(cluster)?;
        let cluster = stores[0].ledger.cluster.clone();
        if stores.iter().any(|archived| archived.ledger.cluster != cluster) {
            return Err(invalid(format!("{self} holds several clusters")).hint(choices(&stores)));
        }
        Ok(answers::Investigation { archive: self.clone(), cluster })
    }

    #[cfg(feature = "ballista")]
    pub(crate) fn location(&self) -> &Location {
        &self.0.location
    }

    /// The stores of one cluster or of all, as they stand now; at least one.
    pub(crate) fn stores_of(&self, cluster: Option<&str>) -> Result<Vec<Arc<Archived>>> {
        let ledgers = block_on(Ledger::load(&self.0.location, None))?;
        if ledgers.is_empty() {
            return Err(invalid(format!("there is no archive in {self}"))
                .hint("`kinquest archive` writes one; a store is a file, such as kinquest.db"));
        }
        let all = ledgers.into_iter().map(|ledger| Arc::new(Archived { archive: self.clone(), ledger }));
        let (chosen, others): (Vec<_>, _) =
            all.partition(|archived| cluster.is_none_or(|name| archived.ledger.cluster == name));
        match cluster {
            Some(name) if chosen.is_empty() => {
                Err(invalid(format!("{self} has no cluster named {name}")).hint(choices(&others)))
            }
            _ => Ok(chosen),
        }
    }
}

fn choices(stores: &[Arc<Archived>]) -> String {
    let names: BTreeSet<&str> = stores.iter().map(|archived| archived.ledger.cluster.as_str()).collect();
    format!("choose with --cluster: {}", Vec::from_iter(names).join(", "))
}

impl fmt::Display for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.location.shown)
    }
}

/// What an archive holds of one store.
pub(crate) struct Archived {
    archive: Archive,
    pub ledger: Ledger,
}

impl Archived {
    pub fn location(&self) -> &Location {
        &self.archive.0.location
    }

    fn count_objects(self: &Arc<Self>) -> Result<u64> {
        let objects = self.rows(&objects::TABLE, lit(true))?;
        block_on(async { objects.count().await.map(|count| count as u64).map_err(explained) })
    }
}

impl fmt::Debug for Archived {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.ledger.cluster, self.archive)
    }
}
