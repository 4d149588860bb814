//! Leaves out of a capture the objects that no answer rests on.
//!
//! A lookup that scans widely, as of all role bindings, mostly returns bystanders. So a bundle starts from its own
//! objects, and takes in another only where an answer differs without it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use kinquest_model::{AnswerError, GroupResource, Link, ObjectKey, Record, group_of};
use kinquest_query::Investigator;
use kinquest_query::footprint::Excerpt;

use super::inquiry::Question;
use super::{AnswerSource, Extent, blame};

/// After this many answers that went into choosing, all that might be needed is taken.
const MOST_TRIALS: usize = 3000;

/// What goes or stays together: the records of one name, or the log lines about one. None for ambient records.
fn unit(record: &Record) -> Option<ObjectKey> {
    match record {
        Record::Revision(revision) => Some(revision.key.clone()),
        Record::Request(request) => Some(request.key.clone()),
        Record::Log(line) => {
            let first = line.mentions.first().cloned().unwrap_or_default();
            Some(ObjectKey::new(GroupResource::default(), &first.namespace, &first.name))
        }
        Record::Discovery(_) | Record::Coverage(_) | Record::Cluster(_) => None,
    }
}

struct Pruner<'a> {
    whole: &'a Excerpt,
    source: &'a AnswerSource,
    /// The nearest first, so that of two that would do, the stranger is left out.
    units: Vec<ObjectKey>,
    /// For each record, the place of its unit.
    places: Vec<Option<usize>>,
    kept: BTreeSet<usize>,
    trials: Cell<usize>,
}

/// The records that stay, and those that go. `source` gives the catalogue, and the extent that is answered for.
pub(super) fn prune(
    whole: &Arc<Excerpt>,
    source: &AnswerSource,
    questions: &[Question],
) -> Result<(Vec<Record>, Vec<Record>), AnswerError> {
    let mut pruner = Pruner::new(whole, source);
    let expected =
        questions.iter().map(|it| it.put(&*pruner.over(whole).answers())).collect::<Result<Vec<_>, _>>()?;
    let investigator = Investigator::new(whole.clone(), source.catalogue.clone());
    let mut blamed = BTreeMap::new();
    // What one answer takes in can change another, so all are asked until none wants more.
    loop {
        let before = pruner.kept.len();
        for (question, expected) in questions.iter().zip(&expected) {
            pruner.satisfy(|part| Ok(question.put(&*part.answers())? == *expected))?;
        }
        for name in pruner.part(&[]).names_with_actors() {
            if !blamed.contains_key(&name) {
                blamed.insert(name.clone(), blame::on(&investigator, &name)?);
            }
            pruner.satisfy(|part| {
                Ok(blame::on(&investigator.over(part.history.clone()), &name)?.is_subset(&blamed[&name]))
            })?;
        }
        if pruner.kept.len() == before {
            break;
        }
    }
    let mut stays = pruner.places.iter().map(|place| place.is_none_or(|place| pruner.kept.contains(&place)));
    Ok(whole.records().cloned().partition(|_| stays.next() == Some(true)))
}

impl<'a> Pruner<'a> {
    fn new(whole: &'a Excerpt, source: &'a AnswerSource) -> Pruner<'a> {
        let own = own_units(whole, source.extent.as_ref().unwrap_or(&Extent::default()));
        let namespaces: HashSet<&String> = own.iter().map(|key| &key.namespace).collect();
        let mut units = Vec::from_iter(BTreeSet::from_iter(whole.records().filter_map(unit)));
        let has_actor = whole.names_with_actors();
        units.sort_by_key(|key| {
            (!own.contains(key), !namespaces.contains(&key.namespace), has_actor.contains(key))
        });
        let place: BTreeMap<_, _> = units.iter().zip(0..).collect();
        let places = whole.records().map(|record| unit(record).map(|key| place[&key])).collect();
        Pruner { whole, source, places, kept: (0..own.len()).collect(), units, trials: Cell::new(0) }
    }

    fn over(&self, excerpt: &Arc<Excerpt>) -> AnswerSource {
        AnswerSource { history: excerpt.clone(), ..self.source.clone() }
    }

    /// What is kept so far, and these units, which are in order.
    fn part(&self, more: &[usize]) -> Arc<Excerpt> {
        let has = |place: usize| self.kept.contains(&place) || more.binary_search(&place).is_ok();
        let mut places = self.places.iter();
        Arc::new(self.whole.part(|_| places.next().copied().flatten().is_none_or(has)))
    }

    /// Keeps as few more units as will make a test pass that the whole passes. Of the shortest run of candidates
    /// that does, the last is needed; the rest are then tried without it.
    fn satisfy(
        &mut self,
        test: impl Fn(&AnswerSource) -> Result<bool, AnswerError>,
    ) -> Result<(), AnswerError> {
        let mut candidates: Vec<usize> = (0..self.units.len()).filter(|it| !self.kept.contains(it)).collect();
        while !candidates.is_empty() && !test(&self.over(&self.part(&[])))? {
            if self.trials.get() >= MOST_TRIALS {
                self.kept.extend(candidates);
                break;
            }
            let (mut failing, mut passing) = (0, candidates.len());
            while passing - failing > 1 {
                let middle = failing.midpoint(passing);
                self.trials.update(|trials| trials + 1);
                match test(&self.over(&self.part(&candidates[..middle])))? {
                    true => passing = middle,
                    false => failing = middle,
                }
            }
            candidates.truncate(passing);
            self.kept.extend(candidates.pop());
        }
        Ok(())
    }
}

/// The objects that the bundle answers for, with the Events and log lines about them.
fn own_units(whole: &Excerpt, extent: &Extent) -> BTreeSet<ObjectKey> {
    let mut keys = BTreeSet::new();
    for record in whole.records() {
        let Record::Discovery(served) = record else { continue };
        let kind = [served.kind.to_lowercase(), group_of(&served.api_version).to_owned()].join(".");
        for life in &extent.0 {
            let name =
                life.object.strip_prefix(kind.trim_end_matches('.')).and_then(|it| it.strip_prefix('/'));
            let namespace = life.namespace.as_deref().unwrap_or_default();
            keys.extend(name.map(|name| ObjectKey::new(served.resource.clone(), namespace, name)));
        }
    }
    let names: HashSet<(&str, &str)> = keys.iter().map(|key| (&*key.namespace, &*key.name)).collect();
    let is_about =
        |link: &Link| matches!(link, Link::About { namespace, name } if names.contains(&(namespace, name)));
    let is_own = |record: &&Record| match record {
        Record::Revision(event) if event.key.resource.is("events") => {
            event.shape().is_some_and(|shape| shape.links(&event.key.namespace).iter().any(is_about))
        }
        Record::Log(line) => {
            line.mentions.first().is_some_and(|it| names.contains(&(&it.namespace, &it.name)))
        }
        other => unit(other).is_some_and(|key| keys.contains(&key)),
    };
    whole.records().filter(is_own).filter_map(unit).collect()
}
