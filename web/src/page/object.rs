//! One object: its verdict above its family's timeline, its state at a time, and who set its fields.

use askama::Template;
use kinquest_evidence::drawing;
use kinquest_model::Time;
use kinquest_model::answer::{Blame, Severity, Shown, Verdict};
use kinquest_model::question::{BlameQuestion, ObjectQuestion, TimelineQuestion};
use kinquest_present::{Detail, answers, parts};

use super::address::Address;
use super::explorer::Explorer;
use super::frame::{Frame, Rendered, render};
use super::words::Moment;
use super::{assets, words};
use crate::http_error::HttpError;

const MOST_WAITS: usize = 500;

#[derive(Template)]
#[template(path = "object.html")]
struct Object<'a> {
    frame: &'a Frame,
    verdict: Verdict,
    explorer: Explorer<'a>,
    /// Not where only requests show it.
    has_state: bool,
}

impl Object<'_> {
    fn told(&self) -> String {
        self.explorer.around(&answers::verdict(&self.verdict, Detail::Folded))
    }

    fn waits(&self) -> String {
        let picture = drawing::wait_chain(&self.verdict, &self.explorer);
        self.frame.html(&answers::verdict::waits(&self.verdict, picture, MOST_WAITS))
    }

    fn background(&self) -> String {
        self.frame.html(&answers::verdict::background(&self.verdict))
    }

    /// The class that colours the verdict.
    fn tone(&self) -> &'static str {
        let worst = self.verdict.findings.iter().map(|finding| finding.severity).max();
        worst.filter(|worst| *worst > Severity::Info).map_or(self.verdict.state.as_str(), Severity::as_str)
    }

    /// Without `at`, which there would pick an earlier state.
    fn restore(&self) -> Address {
        self.frame.about("/restore", &self.verdict.object).without(&["at"])
    }

    fn export(&self) -> Address {
        self.frame.naming(self.frame.export(), &self.verdict.object)
    }
}

pub(super) fn question(frame: &Frame) -> ObjectQuestion {
    ObjectQuestion {
        object: frame.address.text("object"),
        namespace: frame.address.text("namespace"),
        uid: frame.address.text("uid"),
        at: frame.at,
        stall_after: frame.stall_after,
    }
}

pub(super) async fn verdict(frame: Frame) -> Rendered {
    let question = question(&frame);
    let ObjectQuestion { object, namespace, uid, at, .. } = question.clone();
    // Or the whole cluster's timeline would be worked out before the mistake is noticed.
    if object.is_none() && uid.is_none() {
        return Err(HttpError::invalid("name an object, as in /object?object=pod/web&namespace=shop").into());
    }
    let family = TimelineQuestion { object, namespace, uid, at, ..TimelineQuestion::default() };
    let mut explorer = Explorer::open(&frame, family).await?;
    if let Some(part) = explorer.part() {
        return part;
    }
    let (verdict, has_state) =
        frame.app.ask(move |answers| Ok((answers.why(&question)?, answers.show(&question).is_ok()))).await?;
    explorer.said.clone_from(&verdict.notes);
    render(&Object { frame: &frame, verdict, explorer, has_state })
}

#[derive(Template)]
#[template(path = "state.html")]
struct State {
    frame: Frame,
    shown: Shown,
    /// The moment asked about.
    time: Option<Time>,
    hides_managers: bool,
}

impl State {
    fn is_held_back(&self) -> bool {
        self.frame.address.time("time").is_ok_and(|asked| asked > self.time)
    }

    fn yaml(&self) -> String {
        parts::in_full(&self.shown.body, usize::MAX)
    }
}

pub(super) async fn state(frame: Frame) -> Rendered {
    // Not `at`, which the links that lead away from here would carry on.
    let time = frame.address.time("time")?.into_iter().chain(frame.at).min();
    let question = ObjectQuestion { at: time, ..question(&frame) };
    let mut shown = frame.app.ask(move |answers| answers.show(&question)).await?;
    let metadata = shown.body.get_mut("metadata").and_then(|metadata| metadata.as_object_mut());
    let metadata = metadata.filter(|_| frame.address.text("managedFields").is_none());
    let hides_managers = metadata.is_some_and(|metadata| metadata.shift_remove("managedFields").is_some());
    render(&State { frame, shown, time, hides_managers })
}

#[derive(Template)]
#[template(path = "blame.html")]
struct Authors {
    frame: Frame,
    blame: Blame,
}

impl Authors {
    fn told(&self) -> String {
        self.frame.html(&answers::blame(&self.blame, Detail::Folded))
    }
}

pub(super) async fn blame(frame: Frame) -> Rendered {
    let question = BlameQuestion { field: frame.address.text("field"), ..question(&frame).into() };
    let blame = frame.app.ask(move |answers| answers.blame(&question)).await?;
    render(&Authors { frame, blame })
}
