//! Finds a mark that tells a controller to leave an object alone.

use std::rc::Rc;

use kinquest_model::{Time, shell_word};
use serde_json::{Value, json};

use super::intent::{last_step, settings};
use crate::case::Case;
use crate::lives::{Life, has_any};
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
