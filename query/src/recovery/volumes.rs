//! Gives a restored claim its volume back, where that has kept the data.

use std::rc::Rc;

use kinquest_model::answer::{Statement, Step};
use kinquest_model::{say, shell_word};
use serde_json::json;

use crate::case::Case;
use crate::lives::Life;
use crate::rules::parts::{advice, data_fate};

pub enum Binding {
    /// The claim goes on naming its volume, which may need this step.
    Kept(Option<Step>),
    /// The volume has kept its disk but is gone itself, so it has to be restored too.
    NeedsVolume(Rc<Life>),
    /// The claim comes back empty.
    Lost(Statement),
    Unknown(Statement),
}

/// `None` for what is no claim, or was never bound.
pub fn binding(case: &Case, claim: &Life) -> Option<Binding> {
    let name = claim.body()["spec"]["volumeName"].as_str().filter(|_| claim.is("persistentvolumeclaims"))?;
    let fate = data_fate(case, claim)?;
    let Some(volume) =
        case.lives.named("persistentvolumes", "", name, claim.until).filter(|it| !it.turns.is_empty())
    else {
        return Some(Binding::Unknown(fate.statement));
    };
    let current = advice::made_again(case, &volume).unwrap_or(volume);
    let holder = &current.body()["spec"]["claimRef"];
    let is_anothers = holder.is_object()
        && (holder["name"] != claim.key.name || holder["namespace"] != claim.key.namespace);
    Some(match fate.is_lost {
        _ if claim.asked.is_none() => Binding::Kept(None),
        _ if fate.savable.is_some() => Binding::Kept(fate.savable.as_deref().map(advice::retain)),
        Some(true) => Binding::Lost(fate.statement),
        None => Binding::Unknown(fate.statement),
        _ if current.asked.is_some() => Binding::NeedsVolume(current),
        _ if is_anothers => Binding::Lost(say!("{} has since been given to another claim", &current.object)),
        _ if holder["uid"] != claim.uid() => Binding::Kept(None),
        _ => {
            // The name stays, so that no other claim can take the volume meanwhile.
            let patch = json!([
                {"op": "test", "path": "/spec/claimRef/uid", "value": claim.uid()},
                {"op": "remove", "path": "/spec/claimRef/uid"},
            ]);
            Binding::Kept(Some(advice::mend(
                say!("let {}, which has kept the data, bind to the new {}", &current.object, &claim.object),
                format!(
                    "kubectl patch {} --type json -p {}",
                    current.object.arguments(),
                    shell_word(&patch.to_string())
                ),
            )))
        }
    })
}

/// Whether a life is a volume whose disk went with it.
pub fn is_reclaimed(case: &Case, life: &Life) -> bool {
    life.is("persistentvolumes")
        && life.asked.is_some()
        && data_fate(case, life).is_some_and(|fate| fate.is_lost == Some(true))
}
