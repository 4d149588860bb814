//! Which objects to ask about.

use kinquest_model::{AnswerError, Answers};
use kinquest_open::{Naming, Target};

use super::{ScopeArgs, When};
use crate::render;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct TargetArgs {
    /// KIND[.GROUP]/NAME or KIND NAME, with the kind as kubectl takes it; or KIND with -l; or a NAME alone
    #[arg(value_name = "OBJECT", num_args = 0..=2)]
    words: Vec<String>,

    #[command(flatten)]
    pub scope: ScopeArgs,

    /// Pick one life of the name; otherwise the one alive at --at, else the latest
    #[arg(long)]
    uid: Option<String>,

    /// The moment to answer for: RFC 3339, a local time, or how long before the record ends (15m)
    #[arg(long, value_name = "TIME")]
    pub at: Option<When>,
}

impl TargetArgs {
    pub fn naming(&self) -> Naming {
        Naming {
            words: self.words.clone(),
            namespace: self.scope.namespace(),
            selector: self.scope.selector.clone(),
            uid: self.uid.clone(),
            note: render::note,
        }
    }

    /// Finds the mistakes that need no record, before one is opened.
    pub fn validate(&self) -> Result<(), AnswerError> {
        self.naming().validate()
    }

    pub fn resolve(&self, answers: &dyn Answers) -> Result<Target, AnswerError> {
        self.naming().resolve(answers, When::resolve(self.at, answers)?)
    }
}
