//! What one identity did, and what happened in a namespace or the whole cluster.

use std::collections::{BTreeSet, HashMap};

use askama::Template;
use kinquest_model::answer::{Actor, Entry, EntryKind, RequestNote, Timeline};
use kinquest_model::question::TimelineQuestion;
use kinquest_model::{Ref, Time};

use super::address::Address;
use super::assets;
use super::explorer::Explorer;
use super::frame::{Frame, Rendered, render};
use super::words::{Count, Moment};
use crate::http_error::HttpError;

const MOST_ROWS: usize = 200;
const MOST_IN_A_ROW: usize = 3;
const MOST_TRAITS: usize = 4;

#[derive(Template)]
#[template(path = "timeline.html")]
struct Everything<'a> {
    frame: &'a Frame,
    explorer: Explorer<'a>,
}

impl Everything<'_> {
    /// A bundle needs a scope: a namespace or a time.
    fn export(&self) -> Option<Address> {
        let link = self.explorer.bounded(self.frame.export());
        ["namespace", "since", "until"].iter().any(|name| link.text(name).is_some()).then_some(link)
    }
}

pub(super) async fn everything(frame: Frame) -> Rendered {
    let question = TimelineQuestion { namespace: frame.address.typed("namespace"), ..Default::default() };
    let explorer = Explorer::open(&frame, question).await?;
    explorer.part().unwrap_or_else(|| render(&Everything { frame: &frame, explorer }))
}

#[derive(Template)]
#[template(path = "actor.html")]
struct Identity<'a> {
    frame: &'a Frame,
    user: &'a str,
    explorer: &'a Explorer<'a>,
    deeds: [Deeds<'a>; 3],
}

pub(super) async fn actor(frame: Frame) -> Rendered {
    let no_user = || HttpError::invalid("name an identity, as in /actor?user=system:kube-scheduler");
    let user = frame.address.text("user").ok_or_else(no_user)?;
    let namespace = frame.address.typed("namespace");
    let question = TimelineQuestion { actor: Some(user.clone()), namespace, ..Default::default() };
    let explorer = Explorer::open(&frame, question).await?;
    explorer.part().unwrap_or_else(|| {
        let user = explorer.timeline.actor.as_ref().unwrap_or(&user);
        let deeds =
            [Deed::Deleted, Deed::Refused, Deed::Changed].map(|it| deeds(&explorer.timeline, user, it));
        render(&Identity { frame: &frame, user, explorer: &explorer, deeds })
    })
}

impl Identity<'_> {
    /// The distinct values of one field among this identity's own requests.
    fn seen<T: Ord>(&self, field: impl Fn(&Actor) -> Option<T>) -> Vec<T> {
        let actors = self.explorer.timeline.entries.iter().filter_map(|entry| entry.actor.as_ref());
        let values: BTreeSet<T> = actors.filter(|actor| actor.user == self.user).filter_map(field).collect();
        values.into_iter().take(MOST_TRAITS).collect()
    }

    fn workloads(&self) -> Vec<Ref> {
        self.seen(|actor| actor.workload.clone().or_else(|| actor.pod.clone()))
    }

    fn impersonators(&self) -> Vec<String> {
        self.seen(|actor| actor.impersonated_by.clone())
    }

    fn traits(&self) -> Vec<(&'static str, Vec<String>)> {
        let all = [
            ("Image", self.seen(|actor| actor.image.clone())),
            ("Client", self.seen(|actor| actor.user_agent.clone())),
            ("From", self.seen(|actor| actor.source_ips.first().cloned())),
            ("Principal", self.seen(|actor| actor.principal.clone())),
        ];
        all.into_iter().filter(|(_, values)| !values.is_empty()).collect()
    }

    fn export(&self) -> Address {
        self.explorer.bounded(self.frame.export()).with("actor", self.user)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Deed {
    Deleted,
    Changed,
    Refused,
}

/// One kind of deed, with a row for each object, latest first.
struct Deeds<'a> {
    id: &'static str,
    title: &'static str,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    /// Never empty. Only entries that say the same are counted together.
    acts: Vec<Act<'a>>,
}

struct Act<'a> {
    latest: &'a Entry,
    time: Time,
    count: u64,
}

fn deed(timeline: &Timeline, entry: &Entry, user: &str) -> Option<Deed> {
    let actor = entry.actor.as_ref()?;
    if actor.user != user && actor.impersonated_by.as_deref() != Some(user) {
        return None;
    }
    match entry.kind {
        EntryKind::Refused => Some(Deed::Refused),
        EntryKind::Stamped => Some(Deed::Deleted),
        // Whoever removes the last finalizer makes an object go, but did not delete it.
        EntryKind::Deleted => match entry.lane.and_then(|lane| timeline.lanes.get(lane as usize)) {
            Some(lane) if lane.stamped_at.is_some() => Some(Deed::Changed),
            _ => Some(Deed::Deleted),
        },
        EntryKind::Created | EntryKind::Changed | EntryKind::FinalizerAdded | EntryKind::FinalizerRemoved => {
            Some(Deed::Changed)
        }
        // Where no revision shows what a write did.
        EntryKind::Request => entry.request.as_ref().filter(|it| is_edit(it)).map(|_| Deed::Changed),
        _ => None,
    }
}

fn is_edit(request: &RequestNote) -> bool {
    let is_dry_run = request.uri.split_once('?').is_some_and(|(_, query)| query.contains("dryRun="));
    ["update", "patch"].contains(&request.verb.as_str()) && request.code.is_some() && !is_dry_run
}

fn deeds<'a>(timeline: &'a Timeline, user: &str, kind: Deed) -> Deeds<'a> {
    let mut rows: Vec<Row> = Vec::new();
    let mut positions: HashMap<&Ref, usize> = HashMap::new();
    for entry in timeline.entries.iter().rev().filter(|entry| deed(timeline, entry, user) == Some(kind)) {
        let position = *positions.entry(&entry.object).or_insert_with(|| {
            rows.push(Row { acts: Vec::new() });
            rows.len() - 1
        });
        let acts = &mut rows[position].acts;
        match acts.iter_mut().find(|act| act.latest.summary == entry.summary) {
            Some(act) => act.count += entry.count,
            None => {
                acts.push(Act { latest: entry, time: entry.last.unwrap_or(entry.time), count: entry.count })
            }
        }
    }
    let (id, title) = match kind {
        Deed::Deleted => ("deleted", "Deleted"),
        Deed::Changed => ("changed", "Created or changed"),
        Deed::Refused => ("refused", "Was refused"),
    };
    Deeds { id, title, rows }
}
