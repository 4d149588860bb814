//! What an answer says, kept as a fixed form and typed facts until English is made of it.

use std::borrow::Cow;
use std::time::Duration;

use super::FieldChange;
use crate::{Ref, Time};

answers! {
    /// A sentence or a clause. [`Statement::text`] is the one place that makes English of it.
    #[derive(Default)]
    pub struct Statement {
        /// kinquest's own words, with `{}` for each fact. Nothing from the cluster is in it.
        pub form: Cow<'static, str>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub facts: Vec<Fact>,
    }

    pub enum Fact {
        /// An object near the one that is spoken of, which needs no namespace.
        Object(Ref),
        /// An object with its namespace.
        Located(Ref),
        User(String),
        Time(Time),
        /// A duration.
        Seconds(f64),
        Count(Count),
        /// A finalizer, a field, an image or the like, or a phrase from the catalogue.
        Name(String),
        /// What a controller or the API server said. It may repeat a value that is masked elsewhere.
        Quote(String),
        /// A field's old and new value, either of which may have to be masked.
        Change(Box<FieldChange>),
        Clause(Statement),
        List(Vec<Fact>),
    }

    pub struct Count {
        pub count: u64,
        /// In the singular.
        pub noun: Cow<'static, str>,
        /// Counting stopped at a bound.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub at_least: bool,
    }
}

/// Makes a [`Statement`], as `format!` makes a string: `say!("{} went at {}", object, time)`.
#[macro_export]
macro_rules! say {
    ($form:literal $(, $fact:expr)* $(,)?) => {{
        const _: () = assert!(
            $crate::answer::Statement::holes($form) == <[&str]>::len(&[$(stringify!($fact)),*]),
            "a statement needs one fact for each hole"
        );
        $crate::answer::Statement {
            form: ::std::borrow::Cow::Borrowed($form),
            facts: vec![$($crate::answer::Fact::from($fact)),*],
        }
    }};
}

impl Statement {
    /// How many facts a form takes.
    pub const fn holes(form: &str) -> usize {
        let (bytes, mut position, mut holes) = (form.as_bytes(), 1, 0);
        while position < bytes.len() {
            holes += (bytes[position - 1] == b'{' && bytes[position] == b'}') as usize;
            position += 1;
        }
        holes
    }

    pub fn is_empty(&self) -> bool {
        self.form.is_empty()
    }

    /// This, and then more.
    pub fn and(mut self, more: impl Into<Option<Statement>>) -> Statement {
        if let Some(more) = more.into() {
            self.form += more.form;
            self.facts.extend(more.facts);
        }
        self
    }

    /// Visits each fact that is no clause or list, at any depth.
    pub fn visit(&mut self, visit: &mut impl FnMut(&mut Fact)) {
        self.facts.iter_mut().for_each(|fact| fact.visit(visit));
    }

    /// What it has in common with statements that say the same of another subject, at another time or of
    /// another number. Actors stay, so that none stands for another.
    pub fn gist(&self, subject: Option<&Ref>) -> Statement {
        let mut gist = self.clone();
        gist.visit(&mut |fact| match fact {
            Fact::Object(object) | Fact::Located(object) if Some(&*object) == subject => {
                *fact = Fact::Name(std::mem::take(&mut object.kind));
            }
            Fact::Time(_) | Fact::Seconds(_) | Fact::Count(_) => *fact = Fact::List(Vec::new()),
            _ => {}
        });
        gist
    }
}

impl Fact {
    pub fn user(username: &str) -> Fact {
        Fact::User(username.to_owned())
    }

    pub fn quote(text: &str) -> Fact {
        Fact::Quote(text.to_owned())
    }

    pub fn located(object: &Ref) -> Fact {
        Fact::Located(object.clone())
    }

    pub fn count(count: usize, noun: &'static str) -> Fact {
        Fact::bounded_count(count, usize::MAX, noun)
    }

    /// A count of what was read, where no more than `bound` could be.
    pub fn bounded_count(count: usize, bound: usize, noun: &'static str) -> Fact {
        Fact::Count(Count { count: count as u64, noun: noun.into(), at_least: count >= bound })
    }

    pub fn list(items: impl IntoIterator<Item: Into<Fact>>) -> Fact {
        Fact::List(items.into_iter().map(Into::into).collect())
    }

    fn visit(&mut self, visit: &mut impl FnMut(&mut Fact)) {
        match self {
            Fact::Clause(Statement { facts, .. }) | Fact::List(facts) => {
                facts.iter_mut().for_each(|fact| fact.visit(visit));
            }
            fact => visit(fact),
        }
    }
}

macro_rules! facts {
    ($($type:ty => $make:expr,)*) => {$(
        impl From<$type> for Fact {
            fn from(value: $type) -> Fact {
                ($make)(value)
            }
        }
    )*};
}

facts! {
    &Ref => |object: &Ref| Fact::Object(object.clone()),
    Time => Fact::Time,
    // Whole milliseconds read back from JSON as the same number.
    Duration => |duration: Duration| Fact::Seconds(duration.as_millis() as f64 / 1e3),
    &str => |name: &str| Fact::Name(name.to_owned()),
    &String => |name: &String| Fact::Name(name.clone()),
    String => Fact::Name,
    FieldChange => |change| Fact::Change(Box::new(change)),
    Statement => Fact::Clause,
    Option<Statement> => |clause: Option<Statement>| Fact::Clause(clause.unwrap_or_default()),
}
