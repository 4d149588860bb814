//! Objects that one answer is about together.

use std::path::PathBuf;

use kinquest_model::Answers;
use kinquest_model::question::ObjectQuestion;
use kinquest_open::manifests;

use super::{TargetArgs, When};
use crate::render;

#[derive(Debug, clap::Args)]
pub struct ObjectsArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// The objects in this file or folder of manifests, or with - on standard input [repeatable]
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["words", "uid", "selector"])]
    filename: Vec<PathBuf>,
}

impl ObjectsArgs {
    /// Finds the mistakes that need no record, and returns what the files name.
    pub fn listed(&self) -> anyhow::Result<Option<String>> {
        if self.filename.is_empty() {
            return Ok(self.target.validate().map(|()| None)?);
        }
        manifests::objects_in(&self.filename, render::note).map(Some)
    }

    /// The one object, or else the kind and the namespace in which a selector or a list picks.
    pub fn subject(&self, answers: &dyn Answers) -> anyhow::Result<ObjectQuestion> {
        let naming = self.target.naming();
        if self.filename.is_empty() && naming.selector.is_none() {
            return Ok(self.target.resolve(answers)?.questions()[0].clone());
        }
        let (object, at) = (naming.words.first().cloned(), When::resolve(self.target.at, answers)?);
        Ok(ObjectQuestion { object, namespace: naming.namespace, at, ..ObjectQuestion::default() })
    }
}
