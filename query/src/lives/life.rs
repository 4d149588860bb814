//! One life of one object, reduced to the turns that matter.

use std::cell::OnceCell;
use std::time::Duration;

use kinquest_model::answer::State;
use kinquest_model::{Json, ObjectKey, Ref, Revision, Shape, Span, Time};
use serde_json::Value;

/// The UID, or for a life that has none, its name and start.
pub type LifeId = String;

/// A revision that changed the object's shape, or its latest one.
pub struct Turn {
    pub revision: Revision,
    pub shape: Shape,
    pub(super) value: OnceCell<Value>,
}

impl Turn {
    pub(super) fn new(revision: Revision) -> Option<Turn> {
        Some(Turn { shape: revision.shape()?, revision, value: OnceCell::new() })
    }

    pub fn time(&self) -> Time {
        self.revision.time
    }

    /// The last moment at which the object surely had not changed again. A backlog shows only old states.
    pub fn current_at(&self) -> Time {
        self.revision.since.filter(|_| !self.revision.relisted).unwrap_or(self.time())
    }

    pub fn body(&self) -> &Value {
        self.value.get_or_init(|| self.revision.body.as_ref().map(Json::value).unwrap_or_default())
    }
}

/// What the record shows of when the deletion was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asked {
    /// In this second, by the object's own timestamp. `seen` is when a prompt watch showed it.
    Stamp { second: Time, seen: Option<Time> },
    /// A prompt watch saw it go without a stamp.
    Removal { seen: Time },
    /// Somewhere in this span: the change was seen late, or only requests show it.
    Within(Span),
}

pub struct Life {
    pub id: LifeId,
    pub key: ObjectKey,
    pub object: Ref,
    /// When it was deleted, as recorded. Clocks are compared there for every answer about it.
    pub focus: Option<Time>,
    /// Oldest first, without the disappearance. Empty where only requests show the life.
    pub turns: Vec<Turn>,
    /// When it was created, or else first heard of.
    pub born: Time,
    pub is_birth_known: bool,
    pub asked: Option<Asked>,
    /// Since when it was Terminating; `None` if it never was, or nothing shows it.
    pub stamped: Option<Time>,
    /// It went somewhere in this span, which is an instant where that was seen.
    pub gone: Option<Span>,
    /// The revision that shows it go.
    pub disappearance: Option<Revision>,
    /// When it went, or else the last moment at which its state is known.
    pub until: Time,
}

impl PartialEq for Life {
    fn eq(&self, other: &Life) -> bool {
        self.id == other.id
    }
}

impl Life {
    pub fn uid(&self) -> &str {
        self.object.uid.as_deref().unwrap_or_default()
    }

    pub fn is(&self, resource: &str) -> bool {
        self.key.resource.is(resource)
    }

    pub fn state(&self) -> State {
        self.state_at(Time::MAX)
    }

    pub fn state_at(&self, time: Time) -> State {
        if self.gone_at().is_some_and(|gone| gone <= time) {
            State::Gone
        } else if self.stamped.is_some_and(|stamped| stamped <= time) {
            State::Terminating
        } else {
            State::Live
        }
    }

    /// The second in which it was created. A slow watch can put `born` into the next.
    pub fn born_second(&self) -> Time {
        self.shape().created.unwrap_or(self.born).min(self.born).whole_second()
    }

    pub fn gone_at(&self) -> Option<Time> {
        self.gone.map(|gone| gone.to)
    }

    /// When it was stamped or, failing that, went.
    pub fn deleted(&self) -> Option<Time> {
        self.stamped.or(self.gone_at())
    }

    pub fn is_deleted_by(&self, time: Time) -> bool {
        self.deleted().is_some_and(|deleted| deleted <= time)
    }

    pub fn exists_at(&self, time: Time) -> bool {
        self.born <= time && self.state_at(time) != State::Gone
    }

    /// It exists, and nobody has asked for it to go.
    pub fn is_live_at(&self, time: Time) -> bool {
        self.born <= time && self.state_at(time) == State::Live
    }

    pub fn span(&self) -> Span {
        Span::new(self.born, self.gone_at().unwrap_or(Time::MAX))
    }

    pub fn last_turn(&self) -> Option<&Turn> {
        self.turns.last()
    }

    /// The last turn seen by then, or else the first.
    pub fn turn_at(&self, time: Time) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| turn.time() <= time).or(self.turns.first())
    }

    pub fn shape_at(&self, time: Time) -> &Shape {
        static EMPTY: std::sync::LazyLock<Shape> = std::sync::LazyLock::new(Shape::default);
        self.turn_at(time).map_or(&EMPTY, |turn| &turn.shape)
    }

    pub fn shape(&self) -> &Shape {
        self.shape_at(Time::MAX)
    }

    /// Its last known state; `Null` where none was recorded.
    pub fn body(&self) -> &Value {
        self.last_turn().map_or(&Value::Null, Turn::body)
    }

    /// From when its finalizers keep it waiting: the stamp, plus what is left of a pod's grace period.
    pub fn deadline(&self) -> Option<Time> {
        let stamped = self.stamped?;
        // Forcing a pod rewrites its timestamp, to a later time if its grace period was already over.
        let mut had_grace = false;
        let deadlines = self.turns.iter().filter_map(|Turn { shape, revision, .. }| {
            let is_original = shape.grace > Duration::ZERO && shape.stamped() <= Some(stamped);
            had_grace |= is_original;
            // A grace period lasts until it is cut short, whatever time is then written.
            let cut = if had_grace && revision.is_prompt() { revision.time.whole_second() } else { stamped };
            let rewritten = shape.deadline?.max(stamped).max(cut);
            Some(if is_original { stamped + shape.grace } else { rewritten })
        });
        Some(deadlines.min().unwrap_or(stamped))
    }

    /// The node that a pod was scheduled to.
    pub fn node_name(&self) -> Option<&str> {
        let references = &self.shape().references;
        let node = references.iter().find(|it| it.field == "spec.nodeName").filter(|_| self.is("pods"))?;
        Some(&node.name)
    }
}
