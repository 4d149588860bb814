//! What commands print and the API returns. The JSON names are a public contract.

/// Declares answer types, which all serialise in camel case and describe themselves for OpenAPI.
macro_rules! answers {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

/// Declares closed sets of words, each with its spelling.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name { $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)* }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    )*};
}

mod blame;
mod cause;
mod evidence;
mod impact;
mod object;
mod statement;
mod survey;
mod timeline;
mod verdict;
mod wording;

pub use blame::*;
pub use cause::*;
pub use evidence::*;
pub use impact::*;
pub use object::*;
pub use statement::*;
pub use survey::*;
pub use timeline::*;
pub use verdict::*;
pub use wording::*;

use crate::HistoryError;
use crate::question::{
    BlameQuestion, DiffQuestion, ImpactQuestion, ObjectQuestion, RestoreQuestion, SearchQuestion,
    SurveyQuestion, TimelineQuestion,
};

/// A store, a bundle, a live snapshot and a remote server differ only in how this is opened. Calls block.
pub trait Answers: Send + Sync {
    fn why(&self, question: &ObjectQuestion) -> Result<Verdict, AnswerError>;
    fn show(&self, question: &ObjectQuestion) -> Result<Shown, AnswerError>;
    fn tree(&self, question: &ObjectQuestion) -> Result<Tree, AnswerError>;
    fn diff(&self, question: &DiffQuestion) -> Result<Diffs, AnswerError>;
    fn timeline(&self, question: &TimelineQuestion) -> Result<Timeline, AnswerError>;
    fn stuck(&self, question: &SurveyQuestion) -> Result<Stuck, AnswerError>;
    fn check(&self, question: &SurveyQuestion) -> Result<Check, AnswerError>;
    fn search(&self, question: &SearchQuestion) -> Result<Search, AnswerError>;
    fn status(&self) -> Result<Status, AnswerError>;

    fn blame(&self, _question: &BlameQuestion) -> Result<Blame, AnswerError> {
        Err(AnswerError::new(ErrorKind::Failed, "this source cannot say who set a field"))
    }

    fn impact(&self, _question: &ImpactQuestion) -> Result<Impact, AnswerError> {
        Err(AnswerError::new(ErrorKind::Failed, "this source cannot say what a deletion would do"))
    }

    fn restore(&self, _question: &RestoreQuestion) -> Result<Restore, AnswerError> {
        Err(AnswerError::new(ErrorKind::Failed, "this source cannot bring objects back"))
    }
}

words! {
    ErrorKind {
        /// There is no record of that object.
        NotFound = "not-found",
        /// The question is malformed or ambiguous.
        Invalid = "invalid",
        /// The record could not be read.
        Failed = "failed",
    }
}

answers! {
    #[derive(thiserror::Error)]
    #[error("{message}")]
    pub struct AnswerError {
        pub kind: ErrorKind,
        pub message: String,
        /// What to try next, a line each.
        pub hints: Vec<String>,
    }
}

impl AnswerError {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> AnswerError {
        AnswerError { kind, message: message.into(), hints: Vec::new() }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> AnswerError {
        self.hints.push(hint.into());
        self
    }
}

impl From<HistoryError> for AnswerError {
    fn from(error: HistoryError) -> AnswerError {
        AnswerError::new(ErrorKind::Failed, error.0)
    }
}
