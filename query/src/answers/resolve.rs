//! Finds the life that a question means.

use std::collections::BTreeSet;
use std::rc::Rc;

use kinquest_model::answer::{Clock, ErrorKind, Fact};
use kinquest_model::{
    AnswerError, GroupResource, LifeFilter, ObjectKey, RequestFilter, Source, Time, WRITE_VERBS, say,
};

use super::logged::with_log_lines;
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, MAX_NAMESAKES};
use crate::record::filter_of;

const MAX_CHOICES: usize = 20;

#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// `KIND[.GROUP]/NAME`, or a bare name.
    pub object: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub uid: Option<&'a str>,
    pub at: Option<Time>,
}

/// Takes the fields that every question about one object has.
macro_rules! target {
    ($question:expr) => {
        crate::answers::resolve::Target {
            object: $question.object.as_deref(),
            namespace: $question.namespace.as_deref(),
            uid: $question.uid.as_deref(),
            at: $question.at,
        }
    };
}
pub(crate) use target;

pub struct Resolved {
    pub case: Rc<Case>,
    pub life: Rc<Life>,
    /// Set if its name has had other lives.
    pub note: Option<String>,
}

fn not_found(message: String) -> AnswerError {
    AnswerError::new(ErrorKind::NotFound, message)
}

pub fn resolve(inquiry: &Inquiry, target: Target<'_>) -> Result<Resolved, AnswerError> {
    // A life that has no UID is picked by a time, which unlike `at` hides nothing that came later.
    let moment: Option<Time> = target.uid.and_then(|uid| uid.strip_prefix('@')?.parse().ok());
    let target = Target { uid: target.uid.filter(|_| moment.is_none()), ..target };
    let by_uid = target.uid.and_then(|uid| {
        inquiry
            .lookups
            .read(|history| history.lives(&LifeFilter { uid: Some(uid.to_owned()), ..Default::default() }))
            .pop()
    });
    let key = match (&by_uid, target.object) {
        (Some(found), object)
            if object.is_none_or(|object| object.rsplit('/').next() == Some(&found.key.name)) =>
        {
            found.key.clone()
        }
        (_, Some(object)) => find_key(inquiry, object, target.namespace)
            .map_err(|error| with_log_lines(&inquiry.lookups, object, target.namespace, error))?,
        (_, None) => {
            return Err(match target.uid {
                Some(uid) => not_found(format!("no object with the UID {uid} was recorded")),
                None => AnswerError::new(ErrorKind::Invalid, "name an object as KIND/NAME, or give its UID"),
            });
        }
    };
    let latest = || {
        inquiry.lookups.read(|history| history.lives(&LifeFilter { limit: Some(1), ..filter_of(&key) })).pop()
    };
    let case = inquiry.case_near(by_uid.clone().or_else(latest).and_then(|life| life.stamped.or(life.gone)));
    let lives = case.lives.namesakes(&key);
    let name = inquiry.lookups.kinds().reference(&key, "");
    let life = match (target.uid, moment.or(target.at)) {
        (Some(uid), _) => lives
            .iter()
            .find(|life| life.uid() == uid)
            .cloned()
            .or_else(|| case.lives.life(uid).filter(|life| life.key == key)),
        (None, Some(at)) => lives.iter().rfind(|life| life.born <= at).or(lives.first()).cloned(),
        (None, None) => lives.last().cloned(),
    };
    let Some(life) = life else {
        let later = by_uid
            .filter(|found| found.key == key)
            .or_else(|| inquiry.lookups.read(|history| history.lives(&filter_of(&key))).into_iter().next());
        return Err(match (later.filter(|later| later.born > inquiry.lookups.at), target.uid) {
            (Some(later), _) => not_found(format!(
                "{name} did not exist yet at {}: it was created at {}",
                inquiry.lookups.at, later.born
            )),
            (None, Some(uid)) => {
                let uids = lives.iter().rev().filter_map(|life| life.object.uid.as_ref()).take(MAX_CHOICES);
                uids.fold(not_found(format!("no life of {name} has the UID {uid}")), |error, uid| {
                    error.hint(format!("one has the UID {uid}"))
                })
            }
            (None, None) => no_record(inquiry, &name.to_string(), &[&key.resource], &key.namespace),
        });
    };
    let count = Fact::bounded_count(lives.len(), MAX_NAMESAKES, "life");
    let note = (lives.len() > 1)
        .then(|| case.text(&say!("This name has had {}; a UID or a time picks another.", count)));
    let (case, life) = inquiry.about(&life);
    Ok(Resolved { case, life, note })
}

/// The resources that a typed kind can mean; an error if there are none.
pub fn resources<'a>(inquiry: &'a Inquiry, kind: &str) -> Result<Vec<&'a GroupResource>, AnswerError> {
    Some(inquiry.lookups.kinds().typed(kind)).filter(|found| !found.is_empty()).ok_or_else(|| {
        let error =
            not_found(format!("the record knows no kind “{kind}”: it is misspelt, or was not being watched"));
        let known = inquiry.lookups.kinds().all().map(|it| inquiry.lookups.kinds().kind(it).to_lowercase());
        let nearest = known.map(|it| (strsim::damerau_levenshtein(&it, &kind.to_lowercase()), it)).min();
        error.hint(match nearest.filter(|(distance, _)| *distance <= 2 && kind.len() > 4) {
            Some((_, nearest)) => format!("did you mean {nearest}?"),
            None => "`kinquest status` shows what was recorded".to_owned(),
        })
    })
}

fn find_key(inquiry: &Inquiry, object: &str, namespace: Option<&str>) -> Result<ObjectKey, AnswerError> {
    let (kind, name) = object.split_once('/').map_or((None, object), |(kind, name)| (Some(kind), name));
    if name.is_empty() || kind == Some("") {
        return Err(AnswerError::new(ErrorKind::Invalid, format!("“{object}” is not KIND/NAME")));
    }
    let resources = kind.map(|kind| resources(inquiry, kind)).transpose()?.unwrap_or_default();
    let mut keys = BTreeSet::new();
    for resource in resources.iter().map(|it| Some((*it).clone())).chain(kind.is_none().then_some(None)) {
        let name = Some(name.to_owned());
        let lives = LifeFilter {
            resource: resource.clone(),
            name: name.clone(),
            without_events: kind.is_none(),
            ..Default::default()
        };
        keys.extend(inquiry.lookups.read(|history| history.lives(&lives)).into_iter().map(|life| life.key));
        if inquiry.lookups.has_source(Source::Audit) {
            let requests = RequestFilter {
                resource,
                name,
                verbs: &WRITE_VERBS,
                failed: Some(false),
                ..Default::default()
            };
            keys.extend(inquiry.lookups.read(|history| history.requested_keys(&requests)));
        }
    }
    let (here, elsewhere): (Vec<_>, Vec<_>) = keys
        .into_iter()
        .partition(|key| key.namespace.is_empty() || namespace.is_none_or(|it| it == key.namespace));
    let choices = |keys: &[ObjectKey]| {
        keys.iter()
            .take(MAX_CHOICES)
            .map(|key| inquiry.lookups.kinds().reference(key, "").arguments())
            .collect::<Vec<_>>()
    };
    match <[ObjectKey; 1]>::try_from(here) {
        Ok([key]) => Ok(key),
        Err(here) if here.is_empty() => {
            let place =
                namespace.map(|namespace| format!(" in the namespace {namespace}")).unwrap_or_default();
            let mut error =
                no_record(inquiry, &format!("{object}{place}"), &resources, namespace.unwrap_or_default());
            let similar = if elsewhere.is_empty() { similar(inquiry, name, &resources) } else { elsewhere };
            error
                .hints
                .splice(0..0, choices(&similar).into_iter().map(|choice| format!("did you mean {choice}?")));
            Err(error)
        }
        Err(several) => {
            let message = format!(
                "{object} can mean {}; say which",
                Fact::count(several.len(), "object").text(Clock::DATED)
            );
            Err(AnswerError { hints: choices(&several), ..AnswerError::new(ErrorKind::Invalid, message) })
        }
    }
}

fn similar(inquiry: &Inquiry, name: &str, resources: &[&GroupResource]) -> Vec<ObjectKey> {
    let resource = resources.first().map(|it| (*it).clone());
    let filter = LifeFilter {
        resource,
        name_contains: Some(name.to_owned()),
        without_events: true,
        limit: Some(5),
        ..Default::default()
    };
    let mut keys: Vec<_> =
        inquiry.case().record.summaries(&filter).iter().map(|life| life.key.clone()).collect();
    keys.dedup();
    keys
}

/// Says whether the kind was being watched, since only then does no record mean no object.
fn no_record(inquiry: &Inquiry, what: &str, resources: &[&GroupResource], namespace: &str) -> AnswerError {
    let error = not_found(format!("there is no record of {what}"));
    let Some(resource) = resources.first() else { return error };
    let key = ObjectKey::new((*resource).clone(), namespace, "");
    let case = inquiry.case();
    let sight = case.record.sight();
    let extent = |source| {
        let seen = sight.seen(source, &key);
        Some((seen.first()?.from.utc().format("%FT%TZ"), seen.last()?.to.utc().format("%FT%TZ")))
    };
    error.hint(match (extent(Source::Watch), sight.blindness(&key), extent(Source::Dump), extent(Source::Audit)) {
            (Some((from, to)), ..) if from.to_string() == to.to_string() => format!("{resource} were listed at {to}"),
            (Some((from, to)), ..) => format!("{resource} were being watched from {from} to {to}"),
            (None, Some(reason), ..) => format!("{resource} were not being watched: {reason}"),
            (.., Some((_, to)), _) => format!("{resource} were not being watched, but a dump lists them as of {to}"),
            (.., Some((from, to))) if case.record.records(Source::Audit, resource) => {
                format!("{resource} were not being watched, but the audit log shows writes to them from {from} to {to}")
            }
            _ => format!("{resource} were not being watched, so it may well have existed"),
        })
}
