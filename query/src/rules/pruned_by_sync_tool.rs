//! A sync tool deleted something that it had not created, or a Namespace, a CRD or a claim.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity, short_user};
use kinquest_model::{Limit, Request, RequestFilter, Span};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{DEFINITIONS, Reading};
use crate::wording::clock;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    diagnose(case, life).into_iter().collect()
}

fn diagnose(case: &Case, life: &Life) -> Option<Draft> {
    let attribution = case.deletions.of(life)?;
    let request = attribution.request.as_ref()?;
    let tool_of = |request: &Request| case.catalogue.sync_tool(request.username(), &request.user_agent);
    let tool = tool_of(request)?;
    let is_tools = |request: &Request| tool_of(request).is_some_and(|other| other.name == tool.name);
    let creation = case.creations.of(life);
    let span = Span::new(life.born.whole_second(), request.received);
    let filter = RequestFilter {
        user: Some(request.username().to_owned()),
        verbs: &["update", "patch"],
        span,
        limit: Some(Limit::Last(5)),
        ..RequestFilter::on(&life.key)
    };
    let is_marked = tool.manages(&life.body()["metadata"]);
    let is_applied = creation.as_deref().is_some_and(is_tools)
        || case.record.requests(filter).iter().any(|write| write.took_effect() && is_tools(write));
    let stakes = [
        ("namespaces", "with everything in it"),
        (DEFINITIONS, "with all its instances"),
        ("persistentvolumeclaims", "and perhaps its data"),
    ];
    let stake = stakes.into_iter().find(|(resource, _)| life.is(resource)).map(|(_, stake)| stake);
    let foreign = match &creation {
        _ if is_applied => None,
        Some(creation) => {
            let copied = if is_marked {
                ", and carries the tool's tracking label or annotation, perhaps copied from its parent"
            } else {
                ""
            };
            Some(format!("it had been created by {}{copied}", short_user(creation.username())))
        }
        None if life.shape().controller().is_some() => Some("it belonged to a controller".to_owned()),
        None => {
            (!is_marked && !life.turns.is_empty()).then(|| "nothing marks it as the tool's own".to_owned())
        }
    };
    let mut summary = format!(
        "{} ({}) deleted {} at {}",
        tool.name,
        short_user(request.username()),
        life.label(),
        clock(attribution.at)
    );
    summary += &stake.map(|stake| format!(", {stake}")).unwrap_or_default();
    summary += &foreign.as_ref().map(|foreign| format!("; {foreign}")).unwrap_or_default();
    let step = match (&foreign, stake) {
        (Some(_), _) => format!(
            "keep the tracking labels and annotations of {} off what controllers create, or exclude this kind from pruning",
            tool.name
        ),
        (None, Some(_)) => format!(
            "if this was not meant, restore it in the source that {} applies and protect it from pruning",
            tool.name
        ),
        (None, None) => {
            format!("look for the change that dropped it from the source that {} applies", tool.name)
        }
    };
    let draft = Draft::new(&life.object, attribution.at, summary)
        .severity(if foreign.is_some() || stake.is_some() { Severity::Warning } else { Severity::Info })
        .confidence(if foreign.is_some() && creation.is_none() {
            Confidence::Inferred
        } else {
            attribution.confidence
        })
        .ended(life.gone_at().map(|gone| (gone, format!("{} went", life.label()))))
        .citing(case.deletions.cite_deletion(life))
        .citing(creation.map(|it| it.cite(&life.object)));
    Some(draft.next([step, advice::actor_timeline(request.username())]))
}
