//! The lives of a name that only requests show.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{Limit, ObjectKey, Request, RequestFilter, Source, Span, Time};

use super::fitting::Askings;
use super::life::{Asked, Life, Turn};
use crate::record::{Chronicle, Reading, SECOND, SLOW_DELIVERY};

/// How long before its first request a life is searched for a `deletecollection`: twice a pod's usual grace.
const UNHEARD: Duration = Duration::from_secs(60);

/// A life has one create, so one that was received when it already existed made another.
fn creates_another(request: &Request, life: &Life) -> bool {
    let replied = life.turns.iter().find(|turn| turn.revision.source == Source::Audit);
    let existed = replied.map_or(Time::MAX, Turn::time).min(life.born + SECOND);
    request.is_creation() && request.took_effect() && request.received > existed
}

pub struct Requested {
    pub record: Rc<Chronicle>,
    pub askings: Rc<Askings>,
}

impl Requested {
    pub fn of(&self, key: &ObjectKey, recorded: &[Rc<Life>]) -> Vec<Life> {
        let mut requests = Vec::new();
        for span in self.record.audited_only(key) {
            // What a life that began before this span and outlasts it leaves no room for.
            if !recorded
                .iter()
                .any(|life| life.born <= span.from && life.gone.is_none_or(|gone| span.to <= gone.from))
            {
                requests.extend(self.record.requests_on(key, &["create", "delete"], span).iter().cloned());
                let subresource = Some(String::new());
                let applies = RequestFilter {
                    verbs: &["patch", "update"],
                    subresource,
                    span,
                    ..RequestFilter::on(key)
                };
                requests.extend(self.record.requests(applies).iter().filter(|it| it.is_creation()).cloned());
            }
        }
        // A slow request waits for admission, and takes effect at its end.
        requests.sort_by_key(|request| request.completed);
        if requests.is_empty() && recorded.is_empty() {
            let filter =
                RequestFilter { failed: Some(false), limit: Some(Limit::Last(1)), ..RequestFilter::on(key) };
            requests.extend(self.record.requests(filter).iter().cloned());
        }
        // A life that went during a gap had gone by the time that its name was created again.
        let end_of = |life: &Life| {
            let gone = life.gone.unwrap_or(Span::instant(Time::MAX));
            let is_next = |it: &&Rc<Request>| creates_another(it, life) && gone.contains(it.received);
            requests.iter().find(is_next).map_or(gone.to, |create| create.received.shifted(-1))
        };
        let ends: Vec<_> = recorded.iter().map(|life| end_of(life)).collect();
        let is_explained = |request: &Request| {
            recorded.iter().zip(&ends).any(|(life, end)| {
                match request.carried_uid().filter(|_| life.object.uid.is_some()) {
                    Some(uid) => uid == life.id,
                    None => {
                        let from =
                            if life.is_birth_known { life.born_second() } else { life.born - SLOW_DELIVERY };
                        from <= request.completed
                            && request.received <= *end
                            && !creates_another(request, life)
                    }
                }
            })
        };
        requests.retain(|request| request.source == Source::Audit && !is_explained(request));

        let mut segments: Vec<Vec<Rc<Request>>> = Vec::new();
        for request in requests {
            // A life that began with no create was made by the one that ran during its first request.
            let is_running = |it: &Request| !it.is_creation() && it.completed > request.received;
            let unmade = segments.iter_mut().skip(1).next_back().filter(|it| is_running(&it[0]));
            if let Some(segment) = unmade.filter(|_| request.is_creation() && request.took_effect()) {
                segment.insert(0, request);
                continue;
            }
            let is_open = segments.last().is_some_and(|segment| {
                let between = Span::new(segment[0].completed, request.received);
                let begins_another = request.is_creation() && request.took_effect();
                let own = segment.iter().filter(|it| it.took_effect()).find_map(|it| it.carried_uid());
                let hit_another = request.took_effect()
                    && own.zip(request.carried_uid()).is_some_and(|(own, its)| own != its);
                !begins_another && !hit_another && !recorded.iter().any(|life| between.contains(life.born))
            });
            match segments.last_mut() {
                Some(segment) if is_open => segment.push(request),
                _ if request.took_effect() || request.hit_terminating() => segments.push(vec![request]),
                _ => {}
            }
        }
        let starts: Vec<Time> =
            segments.iter().map(|it| it[0].received).chain(recorded.iter().map(|it| it.born)).collect();
        let next_start = |segment: &[Rc<Request>]| {
            starts.iter().copied().filter(|start| *start > segment[0].received).min()
        };
        let ended = segments.iter().filter_map(|it| it.last()).map(|it| it.completed).chain(ends);
        let ended: Vec<Time> = ended.collect();
        let life = |segment: &Vec<Rc<Request>>| {
            let previous_end = ended.iter().copied().filter(|end| *end < segment[0].received).max();
            self.requested_life(key, segment, previous_end, next_start(segment))
        };
        segments.iter().map(life).collect()
    }

    fn requested_life(
        &self,
        key: &ObjectKey,
        requests: &[Rc<Request>],
        previous_end: Option<Time>,
        successor: Option<Time>,
    ) -> Life {
        let born = requests[0].received;
        let is_birth_known = requests[0].is_creation() && requests[0].took_effect();
        // A `deletecollection` names nothing, so one may have stamped it before it was first heard of.
        let earliest = match is_birth_known {
            true => born,
            false => (born - UNHEARD).max(previous_end.map_or(Time::MIN, |end| end.shifted(1))),
        };
        let done = || requests.iter().filter(|request| request.took_effect());
        let uid = done().find_map(|request| request.carried_uid()).unwrap_or_default();
        let last_heard =
            requests.iter().rfind(|it| it.took_effect() || it.hit_terminating()).unwrap_or(&requests[0]);
        let lists = [Source::Watch, Source::Dump]
            .into_iter()
            .flat_map(|it| self.record.sight().seen(it, key).to_vec());
        let lacked = lists.map(|list| list.from).filter(|listed| *listed > last_heard.completed + SECOND);
        let not_found =
            requests.iter().filter(|it| it.code() == Some(404) && it.received > last_heard.received);
        let missed = lacked.chain(successor).chain(not_found.map(|request| request.received)).min();

        let deletions: Vec<_> = done().filter(|request| request.is_deletion()).collect();
        let refused_create = requests.iter().find(|request| request.hit_terminating());
        let stamped = refused_create.map(|refused| {
            deletions.first().map_or(refused.received, |it| it.received.min(refused.received))
        });
        let gone = match (deletions.last(), missed) {
            (Some(last), _) if last.removes_at_once() => Some(Span::instant(last.completed)),
            (_, Some(missed)) => Some(Span::new(last_heard.completed.min(missed), missed)),
            // Without bodies nothing shows whether a finalizer held it, unless a create ran into it.
            (Some(last), None) if !last_heard.hit_terminating() => {
                Some(Span::new(last.completed, self.record.now().max(last.completed)))
            }
            _ => None,
        };
        let asked_by = refused_create.map(|refused| refused.completed).or(gone.map(|gone| gone.to));
        let mut object = self.record.kinds().reference(key, &uid);
        if !requests[0].api_version.is_empty() && requests[0].subresource.is_empty() {
            object.api_version.clone_from(&requests[0].api_version);
        }
        let mut life = Life {
            id: if uid.is_empty() {
                format!("{}/{}/{}@{born}", key.resource, key.namespace, key.name)
            } else {
                uid
            },
            key: key.clone(),
            focus: None,
            object,
            turns: Vec::new(),
            born,
            is_birth_known,
            asked: asked_by.map(|by| Asked::Within(Span::new(earliest, by))),
            stamped,
            gone,
            disappearance: None,
            until: gone.map_or(self.record.now(), |gone| gone.from),
        };
        if life.asked.is_none() {
            let sweeps = self.askings.of(&life, Span::new(last_heard.completed, self.record.now()));
            if let Some(sweep) =
                sweeps.iter().find(|it| it.covers && it.request.received > last_heard.received)
            {
                life.until = sweep.request.completed;
                life.gone = Some(Span::new(life.until, self.record.now().max(life.until)));
                life.asked = Some(Asked::Within(Span::new(born, life.until)));
            }
        }
        life
    }
}
