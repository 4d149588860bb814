//! Carries a life on past the point where the watch stops, from requests and later snapshots.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{
    Change, LifeSummary, Limit, Request, RequestFilter, Revision, Source, Span, Time, WRITE_VERBS,
};

use super::fitting::Askings;
use super::life::{Asked, Life, Turn};
use crate::record::{CLOCK_TOLERANCE, Chronicle, DEFINITIONS, Lack, Reading, SECOND, filter_of, is_built_in};

/// An audit log that outlasts the watch by less than this adds nothing worth reading.
const TAIL: Duration = Duration::from_secs(5);

/// A dump is dated at its end, and may have listed a resource this long before.
const GATHERING: Duration = Duration::from_secs(300);

/// How many writes are read in search of a create.
const MAX_EDITS: usize = 100;

/// Finds a Namespace or a CRD by its resource and name, as it was at a moment.
type Container<'a> = &'a dyn Fn(&str, &str, Time) -> Option<Rc<Life>>;

pub struct Unwatched {
    pub record: Rc<Chronicle>,
    pub askings: Rc<Askings>,
}

impl Unwatched {
    pub fn complete(&self, life: &mut Life, summary: &LifeSummary, container: Container<'_>) {
        let is_watched = life.turns.iter().any(|turn| turn.revision.source == Source::Watch);
        if let Some(disappearance) = &life.disappearance {
            if disappearance.source == Source::Audit && life.stamped.is_none() {
                self.find_stamp_before(life, disappearance.time);
            }
            if !life.is_birth_known {
                self.find_birth(life);
            }
            return;
        }
        let on_one_clock = |seen| if is_watched { self.record.corrected(seen) } else { seen };
        let seen = summary.seen.map(on_one_clock).filter(|seen| *seen <= self.record.lookups.at);
        life.until = life.until.max(seen.unwrap_or(Time::MIN));
        if is_watched {
            life.until = life
                .until
                .max(self.record.sight().seen(Source::Watch, &life.key).last().map_or(Time::MIN, |it| it.to));
            if life.until + TAIL >= self.record.now() {
                return;
            }
        }
        let last_seen = life.until;
        let missed_by = self.first_missed(life, is_watched);
        let rest = Span::new(last_seen, missed_by.unwrap_or(self.record.now()));
        self.follow_requests(life, rest);
        self.follow_containers(life, rest, container);
        if let (Some(stamped), None) = (life.stamped, life.gone) {
            self.follow_release(life, Span::new(stamped.max(last_seen), rest.to));
        }
        if let (Some(missed), None) = (missed_by, life.gone) {
            // No request shows it go, so it may have gone in whatever the log has lost since it was last heard of.
            let heard = life.last_turn().map_or(last_seen, |turn| turn.time().max(last_seen));
            if self.record.lack(Source::Audit, &life.key, Span::new(heard, missed)) == Some(Lack::Gap) {
                life.until = life.until.min(heard);
            }
            life.gone = Some(Span::new(life.until.min(missed), missed));
            life.asked.get_or_insert(Asked::Within(Span::new(last_seen, missed)));
        }
    }

    /// When a complete list first lacked it, or another life had its name.
    fn first_missed(&self, life: &Life, is_watched: bool) -> Option<Time> {
        // A watch that knows the object reports its deletion itself.
        let sources = if is_watched { &[Source::Dump][..] } else { &[Source::Dump, Source::Watch] };
        let lacked = sources.iter().flat_map(|source| {
            let gathering = if *source == Source::Dump { GATHERING } else { Duration::ZERO };
            let after = (life.until + TAIL).max(life.born + gathering);
            self.record
                .sight()
                .seen(*source, &life.key)
                .iter()
                .map(|list| list.from)
                .filter(|listed| *listed > after)
                .min()
        });
        let namesakes = self.record.summaries(&filter_of(&life.key));
        let successors = namesakes.iter().filter(|other| other.uid != life.id && other.born > life.born);
        let created = self.askings.creations.tenure(life, self.record.now()).end();
        lacked.chain(successors.map(|other| other.born).chain(created).map(|born| born.max(life.until))).min()
    }

    /// A policy that logs the replies of deletes alone shows a life only as it goes. The last create before
    /// that made it, unless another life of the name went in between.
    fn find_birth(&self, life: &mut Life) {
        let (subresource, span) = (Some(String::new()), Span::new(Time::MIN, life.born));
        let filter = RequestFilter {
            verbs: &WRITE_VERBS,
            subresource,
            failed: Some(false),
            span,
            limit: Some(Limit::Last(MAX_EDITS)),
            ..RequestFilter::on(&life.key)
        };
        let writes = self.record.requests(filter);
        // A create that ran while it was being removed may have made the next life.
        let removing =
            writes.iter().rfind(|it| it.completed == life.born).map_or(life.born, |it| it.received);
        let is_turning = |it: &&Rc<Request>| {
            let is_its_create = it.is_creation() && it.completed <= removing;
            it.source == Source::Audit && it.took_effect() && (is_its_create || !it.is_about(&life.object))
        };
        let Some(create) =
            writes.iter().rfind(is_turning).filter(|it| it.is_creation() && it.is_about(&life.object))
        else {
            return;
        };
        let between = Span::new(create.completed, life.born);
        let went = |other: &LifeSummary| {
            other.uid != life.id && other.gone.is_some_and(|gone| between.contains(gone))
        };
        if !self.record.summaries(&filter_of(&life.key)).iter().any(went)
            && !matches!(self.record.lack(Source::Audit, &life.key, between), Some(Lack::Server(_)))
        {
            (life.born, life.is_birth_known) = (create.received, true);
            if let Some(Asked::Within(span)) = &mut life.asked {
                span.from = span.from.max(create.received);
            }
        }
    }

    /// The reply that drops the last finalizer is no revision, but it does show the stamp.
    fn find_stamp_before(&self, life: &mut Life, gone: Time) {
        let writes = self.record.requests_on(
            &life.key,
            &["update", "patch"],
            Span::new(gone - Duration::from_secs(60), gone),
        );
        let release = writes.iter().rfind(|write| write.completed == gone && write.succeeded());
        let Some(mut turn) = release.and_then(|write| reply_turn(life, write)) else { return };
        turn.shape.finalizers.clone_from(&life.shape().finalizers);
        life.turns.push(turn);
        life.read_stamp(self.record.lookups.at);
    }

    fn follow_requests(&self, life: &mut Life, rest: Span) {
        if !self.record.records(Source::Audit, &life.key.resource) {
            return;
        }
        let audited = self.record.sight().followed(&life.key);
        let unbroken = audited.iter().find(|span| span.widened(TAIL).contains(rest.from));
        let known_until = unbroken.map_or(rest.from, |span| span.to.min(rest.to));
        let writes = self.record.requests_on(&life.key, &["update", "patch", "delete"], rest);
        for write in writes.iter().filter(|write| write.took_effect() && write.subresource != "status") {
            // The garbage collector's replies have metadata only, which is all that a shape needs.
            let turn = reply_turn(life, write).filter(|turn| turn.shape != *life.shape());
            life.turns.extend(turn);
        }
        life.read_stamp(self.record.lookups.at);
        if life.stamped.is_none() {
            let asked = self.askings.of(life, rest);
            if let Some(first) =
                asked.iter().find(|asked| asked.covers && asked.request.source == Source::Audit)
            {
                life.asked = Some(Asked::Within(rest));
                let is_held = life.node_name().is_some() && life.body()["status"]["phase"] == "Running";
                delete(life, first.request.span(), is_held);
            }
        }
        let removal = writes.iter().find(|write| write.removes_at_once() && write.is_about(&life.object));
        if let (Some(removal), Some(_)) = (removal, life.asked) {
            life.gone.get_or_insert(Span::instant(removal.completed));
        }
        life.until = life.gone_at().unwrap_or(known_until.max(life.until));
    }

    /// A Terminating object is known to be there only until a write that the record does not show the
    /// outcome of, since that may have taken its last finalizer off.
    fn follow_release(&self, life: &mut Life, rest: Span) {
        let requests =
            self.record.requests_on(&life.key, &WRITE_VERBS, Span::new(rest.from - SECOND, rest.to));
        // A reply shows the object as it was at some moment of the request, which need not be the last.
        let shown = requests.iter().find(|it| it.completed == rest.from).map_or(rest.from, |it| it.received);
        let later = || requests.iter().filter(|it| it.source == Source::Audit && it.completed > shown);
        let may_release = |write: &Request| {
            let is_whole = write.subresource != "status" || life.is(DEFINITIONS);
            write.took_effect()
                && ["update", "patch"].contains(&write.verb.as_str())
                && is_whole
                && write.reply().is_none()
        };
        if let Some(write) = later().find(|it| may_release(it)) {
            life.until = life.until.min(write.received.max(rest.from));
        }
        if let Some(Lack::Server(_)) = self.record.lack(Source::Audit, &life.key, rest) {
            life.until = life.until.min(rest.from);
        }
        let is_missed =
            |it: &&Rc<Request>| it.received > rest.from && it.code() == Some(404) && it.verb == "delete";
        if let Some(missed) = later().find(is_missed) {
            life.until = life.until.min(missed.received);
            life.gone = Some(Span::new(life.until, missed.completed));
        }
    }

    /// A CRD takes its instances with it and leaves no record of them; a Namespace that is gone is empty.
    fn follow_containers(&self, life: &mut Life, rest: Span, named: Container<'_>) {
        if life.gone.is_some() || life.is(DEFINITIONS) {
            return;
        }
        let containers = [
            (!is_built_in(&life.key.resource)).then(|| (DEFINITIONS, life.key.resource.to_string())),
            (!life.key.namespace.is_empty()).then(|| ("namespaces", life.key.namespace.clone())),
        ];
        for (resource, name) in containers.into_iter().flatten() {
            let Some(container) = named(resource, &name, rest.from) else { continue };
            let deleted = container.deleted().filter(|deleted| rest.widened(SECOND).contains(*deleted));
            if let (Some(deleted), DEFINITIONS, None) = (deleted, resource, life.asked) {
                life.asked = Some(Asked::Within(Span::new(deleted, deleted + SECOND)));
                delete(life, Span::instant(deleted), false);
            }
            if let Some(gone) =
                container.gone_at().filter(|gone| rest.contains(*gone) && !self.was_forced(&container, *gone))
            {
                life.gone.get_or_insert(Span::new(life.stamped.unwrap_or(rest.from).min(gone), gone));
                life.asked.get_or_insert(Asked::Within(Span::new(rest.from, gone)));
            }
            life.until = life.gone.map_or(life.until, |gone| gone.from);
        }
    }

    /// Whether someone took off the finalizer that keeps a Namespace or a CRD until it is empty.
    fn was_forced(&self, container: &Life, gone: Time) -> bool {
        let span = Span::new(container.stamped.unwrap_or(container.born), gone + CLOCK_TOLERANCE);
        let writes = self.record.requests_on(&container.key, &["update", "patch"], span);
        let was_held =
            container.is(DEFINITIONS) || container.shape().finalizers.iter().any(|it| it == "kubernetes");
        let can_release = |write: &Request| was_held || write.subresource == "finalize";
        let last = writes.iter().rfind(|write| write.may_have_taken_effect() && can_release(write));
        last.is_some_and(|write| write.platform_part().is_none())
    }
}

/// A deletion that no revision shows stamps what finalizers hold, and removes the rest.
fn delete(life: &mut Life, request: Span, is_held: bool) {
    match is_held || !life.shape().finalizers.is_empty() {
        true => life.stamped = Some(request.from),
        false => life.gone = Some(Span::instant(request.to)),
    }
}

/// The metadata in a write's reply, over the references of the life's last turn.
fn reply_turn(life: &Life, write: &Request) -> Option<Turn> {
    let reply = write.reply().filter(|reply| reply.uid == life.id)?;
    let mut turn = Turn::new(Revision {
        time: write.completed,
        source: Source::Audit,
        change: Change::Modified,
        since: None,
        relisted: false,
        key: life.key.clone(),
        api_version: life.object.api_version.clone(),
        kind: life.object.kind.clone(),
        uid: reply.uid,
        resource_version: reply.resource_version,
        body: write.response_body.clone(),
    })?;
    turn.shape.references.clone_from(&life.shape().references);
    if let Some(mut body) =
        life.last_turn().map(|last| last.body().clone()).filter(serde_json::Value::is_object)
    {
        body["metadata"] = turn.body()["metadata"].clone();
        turn.value = body.into();
    }
    Some(turn)
}
