//! Finds a mark that tells a controller to leave an object alone.

use std::rc::Rc;

use kinquest_model::answer::Mechanism;
use kinquest_model::{Time, shell_word};
use serde_json::{Value, json};

use super::intent::{last_step, settings};
use crate::case::Case;
use crate::lives::{Life, has_any, share_a_domain};
use crate::record::is_built_in;

pub struct Pause {
    /// The object that has the mark.
    pub marked: Rc<Life>,
    pub path: String,
    pub value: Value,
    /// The catalogue has it; otherwise only its name suggests what it means.
    pub is_known: bool,
}

impl Pause {
    /// The step that takes it off.
    pub fn lifting(&self) -> String {
        let (target, key) = (self.marked.object.arguments(), |prefix: &str| {
            Some(self.path.strip_prefix(prefix)?.trim_matches(['.', '[', ']', '"']).to_owned() + "-")
        });
        match (key("metadata.annotations"), key("metadata.labels")) {
            (Some(key), _) => format!("kubectl annotate {target} {}", shell_word(&key)),
            (_, Some(key)) => format!("kubectl label {target} {}", shell_word(&key)),
            _ => {
                let patch = self.path.rsplit('.').fold(Value::Null, |inner, field| json!({field: inner}));
                format!("kubectl patch {target} --type merge -p {}", shell_word(&patch.to_string()))
            }
        }
    }
}

/// The mark on one life at a moment.
pub fn pause_on(case: &Case, life: &Rc<Life>, at: Time) -> Option<Pause> {
    let pauses = settings(&case.lives.body_at(life, at)).into_iter().filter_map(|(path, value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
        let is_on = !["false", "0", "no", "off"].contains(&text.as_str());
        let known = case.catalogue.pause_mark(&life.key.resource.group, &path);
        let is_pause = match known {
            Some(mark) => mark.value.as_ref().map_or(is_on, |wanted| wanted.eq_ignore_ascii_case(&text)),
            // A Deployment's `paused` and a Job's `suspend` stop no finalizer.
            None if path.starts_with("spec")
                && (is_built_in(&life.key.resource) || path.matches(['.', '[']).count() > 2) =>
            {
                false
            }
            None => {
                let step = last_step(&path).replace(['-', '_', '.'], "");
                let is_about_work = has_any(&step, &["reconcil", "managementstate"]) || step == "managed";
                let says_stop = has_any(&step, &["skip", "disable", "stop", "ignore"]);
                let is_switch = ["true", "", "yes"].contains(&text.as_str());
                (is_switch
                    && (has_any(&step, &["pause", "suspend", "unmanaged"]) || (is_about_work && says_stop)))
                    || (is_about_work
                        && !says_stop
                        && ["false", "disabled", "unmanaged", "paused", "skip"].contains(&text.as_str()))
            }
        };
        is_pause.then(|| Pause { marked: life.clone(), path, value, is_known: known.is_some() })
    });
    pauses.max_by_key(|pause| pause.is_known)
}

/// The object, and the objects of its own project above it or named by it, each with how it bears on the object.
fn overseers(case: &Case, life: &Rc<Life>, at: Time) -> Vec<(Rc<Life>, Mechanism)> {
    let owners = case.ties.owners(life, at);
    let above = owners.iter().flat_map(|owner| case.ties.owners(owner, at)).collect::<Vec<_>>();
    let references = life.shape_at(at).references.iter().flat_map(|it| case.ties.targets(life, it));
    let bare = case
        .mentions
        .bare_references(life)
        .into_iter()
        .flat_map(|(_, key)| case.lives.namesakes(&key).to_vec());
    let owners = owners.into_iter().chain(above).map(|it| (it, Mechanism::Owner));
    let named = references
        .chain(bare)
        .chain(case.ties.label_parents(life))
        .filter(|it| share_a_domain(&it.key.resource.group, &life.key.resource.group));
    let others = owners.chain(named.map(|it| (it, Mechanism::Reference))).filter(|(it, _)| it.exists_at(at));
    [(life.clone(), Mechanism::Symptom)].into_iter().chain(others).collect()
}

/// The nearest mark that bears on a life, and how the object that has it is tied to that life.
pub fn pause_over(case: &Case, life: &Rc<Life>, at: Time) -> Option<(Pause, Mechanism)> {
    overseers(case, life, at).iter().find_map(|(other, tie)| Some((pause_on(case, other, at)?, *tie)))
}
