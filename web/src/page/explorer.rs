//! A timeline as a picture and a list, which three views share. With `part` in its address, a view
//! renders only that part, which is how the script zooms, scrolls and chooses.

use std::ops::Range;
use std::sync::Arc;

use askama::Template;
use axum::response::{Html, IntoResponse};
use kinquest_evidence::drawing::{self, Links};
use kinquest_model::answer::{Actor, Entry, Lane, RevisionDiff, Timeline};
use kinquest_model::question::TimelineQuestion;
use kinquest_model::{Ref, Span};
use kinquest_present::document::{Block, Target, Text};
use kinquest_present::words::{happening, short_actor};
use kinquest_present::{Detail, Document, Setting, html, parts};

use super::address::Address;
use super::entry::{self, Chosen};
use super::frame::{Frame, Rendered, render};
use super::timelines;
use super::words::{self, Count};
use crate::api::MOST_ITEMS;
use crate::http_error::HttpError;

const ENTRIES: u32 = 5000;
/// The script draws only the groups that are in sight, which keeps hundreds of lanes smooth.
const LANES_IN_GROUP: usize = 16;
const ROWS_IN_LIST: usize = 100;
const MOST_FIELDS: usize = 300;
/// The longest value that a diff shows; the object's state has it whole.
const LONGEST_VALUE: usize = 4000;
/// Parameters that the script adds to a request, and that must not end up in links.
const FOR_PARTS: [&str; 3] = ["part", "width", "group"];

pub(super) struct Explorer<'a> {
    pub frame: &'a Frame,
    pub timeline: Arc<Timeline>,
    /// This view, with no entry chosen.
    here: Address,
    view: drawing::Viewport,
    group: usize,
    pub chosen: Option<Chosen>,
    /// Notes that the view shows elsewhere.
    pub said: Vec<String>,
}

impl<'a> Explorer<'a> {
    pub async fn open(frame: &'a Frame, mut question: TimelineQuestion) -> Result<Explorer<'a>, HttpError> {
        let address = &frame.address;
        question.at = frame.at;
        question.since = address.time("since")?;
        question.until = address.time("until")?.into_iter().chain(frame.at).min();
        question.limit = Some(address.number("limit")?.unwrap_or(ENTRIES).min(MOST_ITEMS));

        let timeline = timelines::ask(frame, question.clone()).await?;
        let with_change = matches!(address.get("part"), "" | "entry");
        let chosen = entry::choose(frame, &question, &timeline, with_change).await?;
        let mut view = drawing::Viewport { elastic: address.text("even").is_none(), ..Default::default() };
        view.window = address.time("from")?.zip(address.time("to")?).map(|(from, to)| Span::new(from, to));
        view.width = address.number("width")?.unwrap_or(view.width);
        view.selected = chosen.as_ref().map(|chosen| chosen.index);
        let here = address.without(&FOR_PARTS).without(&entry::CHOICES);
        let group = address.number("group")?.unwrap_or(0);
        Ok(Explorer { frame, timeline, here, view, group, chosen, said: Vec::new() })
    }

    /// The part that the address asks for, if it asks for one.
    pub fn part(&self) -> Option<Rendered> {
        Some(match self.frame.address.get("part") {
            "" => return None,
            "axis" => Ok(Html(self.axis()).into_response()),
            "lanes" => Ok(Html(self.lanes(self.group)).into_response()),
            "list" => render(&List { frame: self.frame, explorer: self }),
            "entry" => render(&Pane { frame: self.frame, explorer: self }),
            _ => Err(HttpError::invalid("`part` is axis, lanes, list or entry").into()),
        })
    }

    pub fn html(&self) -> askama::Result<String> {
        Whole { frame: self.frame, explorer: self }.render()
    }

    fn notes(&self) -> Vec<String> {
        self.timeline.notes.iter().filter(|note| !self.said.contains(note)).cloned().collect()
    }

    fn legend(&self) -> String {
        drawing::legend(&self.timeline)
    }

    fn axis(&self) -> String {
        drawing::time_axis(&self.timeline, &self.view)
    }

    fn lanes(&self, group: usize) -> String {
        let first = group.saturating_mul(LANES_IN_GROUP);
        let lanes = first..first.saturating_add(LANES_IN_GROUP);
        drawing::timeline(
            &self.timeline,
            &drawing::Viewport { lanes, axis: false, ..self.view.clone() },
            self,
        )
    }

    fn height(&self, lanes: Range<usize>) -> u32 {
        lanes.map(|lane| drawing::lane_height(&self.timeline, lane)).sum()
    }

    fn group_heights(&self) -> Vec<u32> {
        let count = self.lane_count();
        (0..count)
            .step_by(LANES_IN_GROUP)
            .map(|first| self.height(first..count.min(first + LANES_IN_GROUP)))
            .collect()
    }

    fn lane_count(&self) -> usize {
        drawing::lane_count(&self.timeline)
    }

    fn window(&self) -> Span {
        self.view.window.unwrap_or_else(|| drawing::extent(&self.timeline))
    }

    /// Where to scroll to: the chosen entry's lane, or else the object's own.
    fn top_of_lane_in_focus(&self) -> u32 {
        let Timeline { lanes, object, .. } = &*self.timeline;
        let lane = match &self.chosen {
            Some(chosen) => self.entry_of(chosen).lane.map_or(lanes.len(), |lane| lane as usize),
            None => lanes.iter().position(|lane| Some(&lane.object) == object.as_ref()).unwrap_or(0),
        };
        self.height(0..lane.min(lanes.len()))
    }

    fn entry_of(&self, chosen: &Chosen) -> &Entry {
        &self.timeline.entries[chosen.index]
    }

    /// The one of its repeats that was chosen, or else the entry.
    fn shown<'b>(&'b self, chosen: &'b Chosen) -> &'b Entry {
        chosen.repeat.as_ref().unwrap_or(self.entry_of(chosen))
    }

    /// The entries in the window: those around the chosen one, or else the latest.
    fn rows(&self) -> Rows<'_> {
        let window = self.window();
        let is_inside =
            |entry: &Entry| window.overlaps(Span::new(entry.time, entry.last.unwrap_or(entry.time)));
        let inside: Vec<_> = self.timeline.entries.iter().enumerate().filter(|it| is_inside(it.1)).collect();
        let chosen = inside.iter().position(|(index, _)| Some(*index) == self.view.selected);
        let end =
            chosen.map_or(inside.len(), |at| (at + ROWS_IN_LIST / 2).max(ROWS_IN_LIST).min(inside.len()));
        let start = end.saturating_sub(ROWS_IN_LIST);
        let beyond = |position: usize| inside.get(position).map(|(_, entry)| self.choosing(entry));
        Rows {
            earlier: start.checked_sub(1).and_then(beyond).map(|link| (start, link)),
            later: beyond(end).map(|link| (inside.len() - end, link)),
            shown: inside[start..end]
                .iter()
                .map(|(i, entry)| (Some(*i) == self.view.selected, *entry))
                .collect(),
        }
    }

    pub fn choosing(&self, entry: &Entry) -> Address {
        self.here.with("entry", entry::key(entry))
    }

    fn neighbour(&self, step: isize) -> Option<Address> {
        let index = self.chosen.as_ref()?.index.checked_add_signed(step)?;
        self.timeline.entries.get(index).map(|entry| self.choosing(entry))
    }

    fn previous(&self) -> Option<Address> {
        self.neighbour(-1)
    }

    fn next(&self) -> Option<Address> {
        self.neighbour(1)
    }

    /// As HTML, in which a link to a cited record stays in this view where its timeline has the record.
    pub fn around(&self, document: &Document) -> String {
        let here = |target: &Target| {
            let Target::Record(citation, _) = target else { return None };
            let entry = &self.timeline.entries[entry::cited(&self.timeline, citation)?];
            let is_in_fold = entry.count > 1 && citation.request.is_some();
            Some(format!(
                "{}#timeline",
                if is_in_fold { self.here.citing(citation) } else { self.choosing(entry) }
            ))
        };
        html::Html(&|target| here(target).or_else(|| self.frame.link(target))).document(document)
    }

    fn whereabouts(&self, actor: &Actor) -> String {
        self.frame.text(&parts::whereabouts(Setting::dated(Detail::Wide), actor))
    }

    fn diff(&self, change: &RevisionDiff) -> String {
        let write = |value: &_| parts::in_full(value, LONGEST_VALUE);
        let fields = parts::fields(Setting::dated(Detail::Folded), &change.fields, MOST_FIELDS, write);
        self.frame.html(&Document(vec![Block::Change(Text::default(), fields)]))
    }

    /// This view for the time before its first entry.
    fn earlier(&self) -> Option<Address> {
        let first = self.timeline.entries.first().filter(|_| self.timeline.truncated)?;
        Some(self.here.without(&["from", "to"]).with("until", first.time))
    }

    /// `link`, kept to the namespace and the times that this view is kept to.
    pub fn bounded(&self, link: Address) -> Address {
        let time = |name| self.here.time(name).ok().flatten();
        let link = link.with_some("namespace", self.here.typed("namespace"));
        link.with_some("since", time("since")).with_some("until", time("until"))
    }
}

impl Links for Explorer<'_> {
    fn object(&self, object: &Ref) -> Option<String> {
        (!object.name.is_empty()).then(|| self.frame.object(object).to_string())
    }

    fn lane(&self, lane: &Lane) -> Option<String> {
        let alive = lane.created_at.or(lane.stamped_at).or(lane.gone_at.map(|gone| gone.shifted(-1)));
        Some(self.frame.to("/object").with_life(&lane.object, alive).to_string())
    }

    fn entry(&self, _: usize, entry: &Entry) -> Option<String> {
        Some(format!("{}#timeline", self.choosing(entry)))
    }
}

struct Rows<'a> {
    /// How many are left out on this side, and the link to the nearest of them.
    earlier: Option<(usize, Address)>,
    later: Option<(usize, Address)>,
    /// With whether each is the chosen one.
    shown: Vec<(bool, &'a Entry)>,
}

#[derive(Template)]
#[template(path = "explorer.html")]
struct Whole<'a> {
    frame: &'a Frame,
    explorer: &'a Explorer<'a>,
}

#[derive(Template)]
#[template(path = "list.html")]
struct List<'a> {
    frame: &'a Frame,
    explorer: &'a Explorer<'a>,
}

#[derive(Template)]
#[template(path = "entry.html")]
struct Pane<'a> {
    frame: &'a Frame,
    explorer: &'a Explorer<'a>,
}
