//! Signs that a controller which still runs no longer handles a finalizer.

use kinquest_model::answer::{Citation, Confidence, Statement, Step};
use kinquest_model::{LifeFilter, Pick, RequestFilter, Revision, Span, Time, WRITE_VERBS, say};

use super::advice;
use crate::attribution::{Suspect, template_image};
use crate::case::Case;
use crate::lives::{Life, cite, holds};
use crate::record::Reading;

/// How many other objects are read for what the handler does now.
const SAMPLED: usize = 50;

pub struct Loss {
    /// Follows the handler's name.
    pub clause: Statement,
    pub evidence: Vec<Citation>,
    pub remedy: Step,
    pub confidence: Confidence,
}

struct Upgrade {
    revision: Revision,
    old: String,
    new: String,
}

/// The finalizer has been neither added nor removed anywhere since the handler's image changed, or since
/// the handler began to use another in its place.
pub fn retired(
    case: &Case,
    life: &Life,
    finalizer: &str,
    handler: &Suspect,
    workload: Option<&Life>,
    waiting: Span,
) -> Option<Loss> {
    let holders = case.lives.holders(&life.key.resource, finalizer, Span::ALL, SAMPLED);
    let touches = holders.iter().flat_map(|holder| {
        let own = holds(holder).into_iter().filter(|hold| hold.name == finalizer);
        own.flat_map(|hold| [hold.added_at(holder), hold.until])
    });
    let last_handled = touches.flatten().filter(|time| *time <= waiting.to).max()?;
    let since = Span::new(last_handled, waiting.to);
    let renamed = renamed(case, life, finalizer, handler, since);
    let Some((workload, upgrade)) = workload.and_then(|it| Some((it, upgrade(case, it, since)?))) else {
        return renamed;
    };

    // A controller that still works on the object under this finalizer has not dropped it.
    let user = Some(handler.user.clone());
    let attempts = case.record.requests(RequestFilter {
        user,
        verbs: &WRITE_VERBS,
        span: waiting,
        ..RequestFilter::on(&life.key)
    });
    let uses_another = holds(life).iter().any(|hold| {
        hold.name != finalizer
            && [hold.added_at(life), hold.until].iter().any(|it| *it > Some(upgrade.revision.time))
    });
    if !uses_another && renamed.is_none() && !attempts.is_empty() {
        return None;
    }
    let Upgrade { revision, old, new } = upgrade;
    let cited = cite(workload, &revision, format!("the image became {new}"));
    Some(Loss {
        clause: say!(
            "which has not handled it since {} went from {} to {} at {}",
            &workload.object,
            &old,
            &new,
            revision.time
        ),
        evidence: [cited].into_iter().chain(renamed.into_iter().flat_map(|loss| loss.evidence)).collect(),
        remedy: advice::look(
            say!(
                "look for a renamed or retired finalizer in the release notes of {}; {} is the last version that is seen to handle it",
                &new,
                &old
            ),
            None,
        ),
        confidence: Confidence::Inferred,
    })
}

/// A change of image in a span, by an edit or by making the workload again.
fn upgrade(case: &Case, workload: &Life, span: Span) -> Option<Upgrade> {
    let namesakes = case.lives.namesakes(&workload.key);
    let then = namesakes.iter().rfind(|it| it.born <= span.from).map_or(workload, |it| it);
    let old = template_image(&case.lives.body_at(then, span.from))?;
    let image = |revision: &Revision| template_image(&revision.body.as_ref()?.value());
    let revisions = case.record.revisions(&workload.id, Pick::Within { span, limit: 200 });
    let new = image(revisions.last()?).filter(|new| *new != old)?;
    let revision = revisions.into_iter().find(|it| image(it).is_some_and(|image| image != old))?;
    Some(Upgrade { revision, old, new })
}

/// The handler gives newer objects of the kind a finalizer that it never used before, and not this one.
pub fn renamed(case: &Case, life: &Life, finalizer: &str, handler: &Suspect, since: Span) -> Option<Loss> {
    let kin = case.lives.matching(LifeFilter {
        resource: Some(life.key.resource.clone()),
        limit: Some(SAMPLED),
        ..Default::default()
    });
    let was_in_use = |name: &str| {
        let holders = case.lives.holders(&life.key.resource, name, Span::new(Time::MIN, since.from), SAMPLED);
        holders
            .iter()
            .any(|it| holds(it).iter().any(|hold| hold.name == name && hold.added.time() <= since.from))
    };
    let (name, request, other) = kin.iter().filter(|other| since.contains(other.born)).find_map(|other| {
        let holds = Some(holds(other)).filter(|holds| holds.iter().all(|hold| hold.name != finalizer))?;
        let mut new =
            holds.iter().filter(|hold| !case.catalogue.is_platform(hold.name) && !was_in_use(hold.name));
        new.find_map(|hold| {
            Some((
                hold.name,
                case.authors.adder(other, hold).filter(|it| it.username() == handler.user)?,
                other,
            ))
        })
    })?;
    Some(Loss {
        clause: say!(
            "which has not handled it since {}, and gives newer objects {} instead",
            since.from,
            name
        ),
        evidence: vec![request.cite(&other.object)],
        remedy: advice::look(say!("look for a renamed finalizer in the controller's release notes"), None),
        confidence: Confidence::Inferred,
    })
}
