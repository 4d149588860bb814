//! Who acted.

use kinquest_model::answer::Actor;
use kinquest_model::service_account;

use crate::document::Text;
use crate::words::{user, user_in_short};
use crate::{Setting, text};

/// `by USER`, or else `by field manager "NAME"`, or else nothing.
pub fn author(setting: Setting, actor: Option<&Actor>, manager: Option<&str>) -> Text {
    match (actor, manager) {
        (Some(actor), _) if setting.is_wide() => text!["by ", user(&actor.user)],
        (Some(actor), _) => text!["by ", user_in_short(&actor.user)],
        (None, manager) => manager.map(|manager| format!("by field manager \"{manager}\"")).into(),
    }
}

/// Where an actor ran and who stood behind it, since several controllers often share one account.
pub fn whereabouts(setting: Setting, actor: &Actor) -> Text {
    let wide = setting.is_wide();
    let say = |words: &str, value: Option<Text>| value.map(|value| text![words, " ", value]);
    let place = actor.workload.as_ref().or(actor.pod.as_ref());
    let at_home = Setting { home: service_account(&actor.user).map(|(namespace, _)| namespace), ..setting };
    let is_person = !actor.user.starts_with("system:");
    let agent = actor.user_agent.as_deref();
    let program = agent.and_then(|agent| agent.split(' ').next()).filter(|_| is_person);
    let shows_addresses = !actor.source_ips.is_empty() && (wide || is_person && place.is_none());
    let parts = [
        say("in", place.map(|place| at_home.object(place))),
        say("pod", actor.pod.as_ref().filter(|pod| wide && Some(*pod) != place).map(|pod| text![&pod.name])),
        say("image", actor.image.as_ref().map(Text::name)),
        say("impersonated by", actor.impersonated_by.as_deref().map(user)),
        say("signed in as", actor.principal.as_ref().map(Text::name)),
        say("with", if wide { agent } else { program }.map(Text::name)),
        say("from", shows_addresses.then(|| Text::joined(&actor.source_ips, ", "))),
    ];
    Text::joined(parts, ", ")
}
