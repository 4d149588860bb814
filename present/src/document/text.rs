//! A run of words, in spans that know what they stand for.

use kinquest_model::answer::{Citation, Clock, Fact, Statement};
use kinquest_model::{Ref, Time};

/// Never markup: each emitter escapes all of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text(pub Vec<Span>);

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub text: String,
    pub role: Role,
    pub tone: Tone,
    pub is_strong: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Words,
    /// Never broken, so that it can be copied.
    Command,
    /// A finalizer, an image, a UID or the like.
    Name,
    /// A word from a closed set, with what it means where that needs saying.
    Badge(Option<&'static str>),
    Time(Time),
    Link(Box<Target>),
}

/// What a span leads to, where the medium has links.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Object(Ref),
    /// A life that has no UID, and a time that tells it from its namesakes.
    Life(Ref, Time),
    /// The history of the field with this path.
    Field(Ref, String),
    User(String),
    Rule(String),
    /// A cited record, and the object that it is cited for.
    Record(Box<Citation>, Option<Ref>),
    Coverage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Faint,
    Accent,
    Good,
    Warning,
    Bad,
}

/// Joins strings, [`Text`]s and options of either.
#[macro_export]
macro_rules! text {
    ($($part:expr),* $(,)?) => {
        $crate::document::Text::joined([$($crate::document::Text::from($part)),*], "")
    };
}

impl Text {
    pub fn new(role: Role, text: impl Into<String>) -> Text {
        Text(vec![Span { text: text.into(), role, tone: Tone::Plain, is_strong: false }])
    }

    pub fn link(target: Target, text: impl Into<String>) -> Text {
        Text::new(Role::Link(Box::new(target)), text)
    }

    pub fn command(command: impl Into<String>) -> Text {
        Text::new(Role::Command, command)
    }

    pub fn name(name: impl Into<String>) -> Text {
        Text::new(Role::Name, name)
    }

    pub fn badge(word: impl ToString, tone: Tone) -> Text {
        Text::new(Role::Badge(None), word.to_string()).toned(tone)
    }

    /// kinquest's own prose, in which backticks mark commands.
    pub fn marked(prose: &str) -> Text {
        Text::filled(&[prose], &[], Clock::DATED)
    }

    /// Reads as [`Statement::text`] does, with its objects, users and times as such.
    pub fn said(statement: &Statement, clock: Clock) -> Text {
        Text::filled(&statement.form.split("{}").collect::<Vec<_>>(), &statement.facts, clock)
    }

    /// A fact follows each part of the form but the last. Only the form can mark a command.
    fn filled(form: &[&str], facts: &[Fact], clock: Clock) -> Text {
        let is_marked = form.iter().map(|part| part.matches('`').count()).sum::<usize>().is_multiple_of(2);
        let (mut text, mut command) = (Text::default(), None::<String>);
        for (position, part) in form.iter().enumerate() {
            for (number, words) in part.split(|c| is_marked && c == '`').enumerate() {
                if number > 0 {
                    match command.take() {
                        Some(whole) => text.push(Text::command(whole)),
                        None => command = Some(String::new()),
                    }
                }
                match &mut command {
                    Some(command) => command.push_str(words),
                    None => text.push(words),
                }
            }
            match (facts.get(position).filter(|_| position + 1 < form.len()), &mut command) {
                (Some(fact), Some(command)) => command.push_str(&fact.text(clock)),
                (Some(fact), None) => text.push(Text::of_fact(fact, clock)),
                (None, _) => {}
            }
        }
        text
    }

    fn of_fact(fact: &Fact, clock: Clock) -> Text {
        match fact {
            Fact::Clause(clause) => Text::said(clause, clock),
            Fact::Object(object) | Fact::Located(object) => {
                Text::link(Target::Object(object.clone()), fact.text(clock))
            }
            Fact::User(user) => Text::link(Target::User(user.clone()), fact.text(clock)),
            Fact::Time(time) => Text::new(Role::Time(*time), fact.text(clock)),
            _ => fact.text(clock).into(),
        }
    }

    /// Those that are not empty, with `separator` between them.
    pub fn joined(parts: impl IntoIterator<Item: Into<Text>>, separator: &str) -> Text {
        let mut whole = Text::default();
        for part in parts.into_iter().map(Into::into).filter(|part| !part.is_empty()) {
            if !whole.is_empty() {
                whole.push(separator);
            }
            whole.push(part);
        }
        whole
    }

    /// `a, b and c`.
    pub fn listed(parts: impl IntoIterator<Item: Into<Text>>) -> Text {
        let mut parts: Vec<Text> = parts.into_iter().map(Into::into).collect();
        let last = parts.pop().unwrap_or_default();
        Text::joined([Text::joined(parts, ", "), last], " and ")
    }

    pub fn push(&mut self, more: impl Into<Text>) {
        self.0.extend(more.into().0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Spans that have a tone of their own keep it.
    pub fn toned(mut self, tone: Tone) -> Text {
        self.0.iter_mut().filter(|span| span.tone == Tone::Plain).for_each(|span| span.tone = tone);
        self
    }

    pub fn faint(self) -> Text {
        self.toned(Tone::Faint)
    }

    pub fn strong(self) -> Text {
        self.strong_if(true)
    }

    pub fn strong_if(mut self, is_strong: bool) -> Text {
        self.0.iter_mut().for_each(|span| span.is_strong |= is_strong);
        self
    }

    pub fn is_only_a_command(&self) -> bool {
        matches!(&self.0[..], [Span { role: Role::Command, .. }])
    }
}

/// The words alone, with nothing escaped.
impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|span| f.write_str(&span.text))
    }
}

impl From<String> for Text {
    fn from(words: String) -> Text {
        if words.is_empty() { Text::default() } else { Text::new(Role::Words, words) }
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Text {
        words.to_owned().into()
    }
}

impl From<&String> for Text {
    fn from(words: &String) -> Text {
        words.clone().into()
    }
}

impl<T: Into<Text>> From<Option<T>> for Text {
    fn from(text: Option<T>) -> Text {
        text.map(Into::into).unwrap_or_default()
    }
}
