//! Leaves out of a capture the objects that no answer rests on.
//!
//! A lookup that scans widely, as of all role bindings, mostly returns bystanders. So a bundle starts from its own
//! objects, and takes in another only where an answer differs without it.

use std::collections::btree_map::Entry;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use kinquest_model::{AnswerError, GroupResource, Link, ObjectKey, Record, group_of};
use kinquest_query::Investigator;
use kinquest_query::footprint::Excerpt;
use serde_json::{Map, Value};

use super::inquiry::Question;
use super::{AnswerSource, Extent, blame};

/// After this many answers that went into choosing, all that might be needed is taken.
const MOST_TRIALS: usize = 3000;
/// After so many neighbours were needed one after the other, more are taken at a time.
const LONGEST_CHANCE_STREAK: u32 = 4;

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
    /// Of the units that are kept.
    current: Arc<Excerpt>,
    trials: usize,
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
    pruner.keep(pruner.named_in(&expected));
    // With how many units each was last found right. What one answer takes in can change another.
    let (mut checked, mut blamed) = (vec![None; questions.len()], BTreeMap::new());
    loop {
        let before = pruner.kept.len();
        for ((question, expected), checked) in questions.iter().zip(&expected).zip(&mut checked) {
            pruner.satisfy(checked, |part| Ok(question.put(&*part.answers())? == *expected))?;
        }
        for name in pruner.current.names_with_actors() {
            let (rows, checked) = match blamed.entry(name.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert((blame::on(&investigator, &name)?, None)),
            };
            pruner.satisfy(checked, |part| {
                Ok(blame::on(&investigator.over(part.history.clone()), &name)?.is_subset(rows))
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
        let (kept, current) = (BTreeSet::new(), Arc::new(whole.part(|_| false)));
        let mut pruner = Pruner { whole, source, places, kept, current, units, trials: 0 };
        pruner.keep(0..own.len());
        pruner
    }

    fn keep(&mut self, units: impl IntoIterator<Item = usize>) {
        self.kept.extend(units);
        self.current = self.part(&[]);
    }

    /// The units of the lives that answers cite by their UIDs, which it takes no trial to need.
    fn named_in(&self, answers: &[String]) -> Vec<usize> {
        let mut cited = HashSet::new();
        for answer in answers.iter().filter_map(|text| serde_json::from_str::<Value>(text).ok()) {
            let mut pending = vec![&answer];
            while let Some(value) = pending.pop() {
                cited.extend(value["object"]["uid"].as_str().map(str::to_owned));
                pending.extend(value.as_array().into_iter().flatten());
                pending.extend(value.as_object().into_iter().flat_map(Map::values));
            }
        }
        let is_cited = |record: &Record| match record {
            Record::Revision(revision) => cited.contains(revision.uid.as_str()),
            Record::Request(request) if !request.key.name.is_empty() => {
                request.observations().iter().any(|it| cited.contains(it.uid.as_str()))
            }
            _ => false,
        };
        self.whole
            .records()
            .zip(&self.places)
            .filter_map(|(record, place)| place.filter(|_| is_cited(record)))
            .collect()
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
        checked: &mut Option<usize>,
        test: impl Fn(&AnswerSource) -> Result<bool, AnswerError>,
    ) -> Result<(), AnswerError> {
        if *checked == Some(self.kept.len()) || test(&self.over(&self.current))? {
            *checked = Some(self.kept.len());
            return Ok(());
        }
        let mut candidates: Vec<usize> = (0..self.units.len()).filter(|it| !self.kept.contains(it)).collect();
        // How many times in a row the very last candidate was needed.
        let mut streak = 0u32;
        while !candidates.is_empty() {
            if self.trials >= MOST_TRIALS {
                self.keep(candidates);
                break;
            }
            let (mut failing, mut passing) = (0, candidates.len());
            while passing - failing > 1 {
                let is_first_guess = streak > 0 && passing == candidates.len();
                let middle = if is_first_guess { passing - 1 } else { failing.midpoint(passing) };
                self.trials += 1;
                match test(&self.over(&self.part(&candidates[..middle])))? {
                    true => passing = middle,
                    false => failing = middle,
                }
            }
            streak = if passing == candidates.len() { streak + 1 } else { 0 };
            candidates.truncate(passing);
            // An answer that counts a Namespace's contents needs them all, and they lie side by side.
            let taken = 2usize.saturating_pow(streak.saturating_sub(LONGEST_CHANCE_STREAK));
            self.keep(candidates.split_off(passing.saturating_sub(taken)));
            if test(&self.over(&self.current))? {
                break;
            }
        }
        *checked = Some(self.kept.len());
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
