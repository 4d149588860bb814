//! Before and after a deletion: what it would do, and the manifests that undo it.

use askama::Template;
use kinquest_model::Ref;
use kinquest_model::answer::Propagation;
use kinquest_model::question::{ImpactQuestion, ObjectQuestion, RestoreQuestion};
use kinquest_present::{Detail, Document, answers};

use super::assets;
use super::frame::{Frame, Rendered, render};
use super::object::question;
use super::words::Moment;
use crate::http_error::HttpError;

const POLICIES: [Propagation; 3] = [Propagation::Background, Propagation::Foreground, Propagation::Orphan];

#[derive(Template)]
#[template(path = "deletion.html")]
struct Deletion {
    frame: Frame,
    object: Ref,
    caption: &'static str,
    /// The other values of `cascade`, each with its button's words.
    choices: Vec<(&'static str, String)>,
    document: Document,
}

pub(super) async fn impact(frame: Frame) -> Rendered {
    let ObjectQuestion { object, namespace, uid, at, .. } = question(&frame);
    let asked = frame.address.text("cascade");
    let cascade = POLICIES.into_iter().find(|it| asked.as_ref().is_none_or(|asked| asked == it.as_str()));
    let cascade =
        cascade.ok_or_else(|| HttpError::invalid("`cascade` should be background, foreground or orphan"))?;
    let question =
        ImpactQuestion { object, namespace, uid, at, cascade: Some(cascade), ..Default::default() };
    let impact = frame.app.ask(move |answers| answers.impact(&question)).await?;
    let others = POLICIES.into_iter().filter(|it| *it != cascade);
    render(&Deletion {
        frame,
        object: impact.objects.first().cloned().unwrap_or_default(),
        caption: "What if it is deleted",
        choices: others.map(|it| (it.as_str(), format!("With --cascade={it}"))).collect(),
        document: answers::impact(&impact, Detail::Folded),
    })
}

pub(super) async fn restore(frame: Frame) -> Rendered {
    let ObjectQuestion { object, namespace, uid, at, .. } = question(&frame);
    let cascade = frame.address.get("cascade") == "true";
    let question =
        RestoreQuestion { object, namespace, uid, at, cascade: Some(cascade), ..Default::default() };
    let restore = frame.app.ask(move |answers| answers.restore(&question)).await?;
    let other = if cascade { ("false", "Only this object") } else { ("true", "With all that went") };
    render(&Deletion {
        frame,
        object: restore.objects.first().cloned().unwrap_or_default(),
        caption: "Bring it back",
        choices: vec![(other.0, other.1.to_owned())],
        document: answers::restore(&restore, Detail::Folded),
    })
}
