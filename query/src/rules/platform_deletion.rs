//! Kubernetes itself deleted an object, for a reason that the record shows.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::Life;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let (Some(trigger), Some(attribution)) = (case.triggers.of(life), case.deletions.of(life)) else {
        return Vec::new();
    };
    let owner = case.ties.controller(life, attribution.at);
    let draft =
        Draft::new(&life.object, attribution.at, format!("{} was deleted because {trigger}", life.label()))
            .severity(Severity::Info)
            .confidence(Confidence::Inferred)
            .ended(life.gone_at().map(|gone| (gone, format!("{} went", life.label()))))
            .naming(owner.iter().map(|owner| &owner.object))
            .citing(case.deletions.cite_deletion(life));
    vec![draft.next([advice::timeline(&life.object)])]
}
