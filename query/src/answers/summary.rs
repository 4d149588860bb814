//! One life in a list.

use std::rc::Rc;

use kinquest_model::answer::ObjectSummary;

use crate::inquiry::Inquiry;
use crate::lives::Life;
use crate::record::Reading;

pub fn summary(inquiry: &Inquiry, life: &Rc<Life>) -> ObjectSummary {
    let (case, life) = &inquiry.about(life);
    let attribution = case.deletions.of(life);
    ObjectSummary {
        object: life.object.clone(),
        state: life.state(),
        created_at: life.is_birth_known.then_some(life.born),
        deleted_at: attribution.as_ref().map(|attribution| attribution.at),
        gone_at: life.gone_at(),
        deleted_by: attribution.and_then(|it| Some(it.request.as_ref()?.username().to_owned())),
    }
}
