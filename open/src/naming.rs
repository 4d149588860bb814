//! Names objects in the ways that kubectl does.

use std::collections::BTreeSet;

use kinquest_model::answer::{ErrorKind, ObjectSummary, Search};
use kinquest_model::question::{ObjectQuestion, SearchQuestion};
use kinquest_model::{AnswerError, Answers, Time};
use kinquest_process::{Note, usage};

/// How many objects a selector may pick.
const MOST_SELECTED: u32 = 50;
/// How many objects an error offers to choose from.
const MOST_CHOICES: usize = 10;

/// How someone has named objects.
pub struct Naming {
    /// `KIND/NAME`, `KIND NAME`, a kind or a name.
    pub words: Vec<String>,
    pub namespace: Option<String>,
    pub selector: Option<String>,
    pub uid: Option<String>,
    pub note: Note,
}

/// What a naming picked.
pub enum Target {
    One(ObjectQuestion),
    /// By a selector, so that the output is a list however many there are.
    Selected(Vec<ObjectQuestion>),
}

impl Target {
    pub fn questions(&self) -> &[ObjectQuestion] {
        match self {
            Target::One(question) => std::slice::from_ref(question),
            Target::Selected(questions) => questions,
        }
    }
}

impl Naming {
    /// Whether no object was named or selected.
    pub fn is_empty(&self) -> bool {
        !self.names_something() && self.selector.is_none()
    }

    /// Whether a kind, a name or a UID was given.
    pub fn names_something(&self) -> bool {
        !self.words.is_empty() || self.uid.is_some()
    }

    /// Finds the mistakes that need no record, before one is opened.
    pub fn validate(&self) -> Result<(), AnswerError> {
        let named =
            self.words.len() == 2 || self.uid.is_some() || self.words.iter().any(|word| word.contains('/'));
        if self.is_empty() {
            Err(usage("name an object, as KIND/NAME or KIND NAME")
                .hint("`kinquest stuck` lists what hangs, and `kinquest show KIND` what is recorded"))
        } else if self.words.len() == 2 && self.words.iter().any(|word| word.contains('/')) {
            Err(usage("name one object, as KIND/NAME or KIND NAME")
                .hint("-n gives its namespace, and -l picks several"))
        } else if named && self.selector.is_some() {
            Err(usage("a name and a selector cannot be combined")
                .hint("give -l the kind alone, as in `pods -l app=web`"))
        } else {
            Ok(())
        }
    }

    pub fn resolve(&self, answers: &dyn Answers, at: Option<Time>) -> Result<Target, AnswerError> {
        self.validate()?;
        let asked = ObjectQuestion {
            object: Some(self.words.join("/")).filter(|object| !object.is_empty()),
            namespace: self.namespace.clone(),
            uid: self.uid.clone(),
            at,
            stall_after: None,
        };
        match self.lone_word() {
            _ if self.selector.is_some() => self.select(answers, asked.at).map(Target::Selected),
            Some(_) if self.uid.is_some() => Ok(Target::One(ObjectQuestion { object: None, ..asked })),
            Some(name) => self.find_by_name(answers, name, asked).map(Target::One),
            None => Ok(Target::One(asked)),
        }
    }

    /// The objects of a kind, where a kind alone was given.
    pub fn listing(&self, answers: &dyn Answers, at: Option<Time>) -> Option<Search> {
        self.lone_word().filter(|_| self.uid.is_none())?;
        answers.search(&SearchQuestion { until: at, at, ..self.search() }).ok()
    }

    /// A kind or a name, without the other.
    fn lone_word(&self) -> Option<&str> {
        match self.words.as_slice() {
            [word] if !word.contains('/') => Some(word),
            _ => None,
        }
    }

    fn search(&self) -> SearchQuestion {
        SearchQuestion {
            kind: self.lone_word().map(str::to_owned),
            namespace: self.namespace.clone(),
            selector: self.selector.clone(),
            ..SearchQuestion::default()
        }
    }

    fn select(&self, answers: &dyn Answers, at: Option<Time>) -> Result<Vec<ObjectQuestion>, AnswerError> {
        let found =
            answers.search(&SearchQuestion { until: at, limit: Some(MOST_SELECTED), ..self.search() })?;
        if found.objects.is_empty() {
            return Err(AnswerError::new(ErrorKind::NotFound, "no recorded object matches that selector")
                .hint("`kinquest status` shows what was recorded"));
        }
        if found.next_offset.is_some() {
            (self.note)(&format!("more objects match; these are the latest {MOST_SELECTED}"));
        }
        let question = |ObjectSummary { object, .. }| ObjectQuestion {
            object: Some(object.target()),
            namespace: object.namespace,
            uid: object.uid,
            at,
            stall_after: None,
        };
        Ok(found.objects.into_iter().map(question).collect())
    }

    fn find_by_name(
        &self,
        answers: &dyn Answers,
        name: &str,
        asked: ObjectQuestion,
    ) -> Result<ObjectQuestion, AnswerError> {
        let search =
            SearchQuestion { kind: None, text: Some(name.to_owned()), limit: Some(1000), ..self.search() };
        let similar = answers.search(&search)?;
        let mut exact = similar.objects.clone();
        exact.retain(|found| found.object.name == name || found.object.uid.as_deref() == Some(name));
        let choices = |objects: &[ObjectSummary]| -> BTreeSet<String> {
            objects.iter().map(|found| found.object.arguments()).collect()
        };
        let (error, offered) = match (exact.first(), choices(&exact).len()) {
            (Some(ObjectSummary { object, .. }), 1) if similar.next_offset.is_none() => {
                let uid = object.uid.clone().filter(|uid| uid == name);
                return Ok(ObjectQuestion {
                    object: Some(object.target()),
                    namespace: object.namespace.clone(),
                    uid,
                    ..asked
                });
            }
            (Some(_), _) => (usage(format!("\"{name}\" may mean several objects; give its kind")), exact),
            (None, _) => match answers.search(&self.search()) {
                Ok(kind) if !kind.objects.is_empty() => {
                    (usage(format!("name one of the {name}")), kind.objects)
                }
                _ => (
                    AnswerError::new(ErrorKind::NotFound, format!("no record of an object named \"{name}\"")),
                    similar.objects,
                ),
            },
        };
        Err(match offered.is_empty() {
            true => error.hint("with KIND/NAME, the answer says whether that kind was being recorded"),
            false => choices(&offered).into_iter().take(MOST_CHOICES).fold(error, AnswerError::hint),
        })
    }
}
