//! Why the API server refused a request, as its reply and its audit record say.

use std::collections::BTreeSet;

use kinquest_model::Request;
use serde_json::Value;

use crate::messages::between;

/// A routine 404 or 409 is none of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Rbac,
    Webhook {
        name: String,
        is_down: bool,
    },
    Policy {
        name: String,
        binding: String,
    },
    TerminatingNamespace(String),
    /// The name is empty where the reply gives none.
    Budget(String),
    /// An eviction fails outright if more than one budget selects the pod.
    Budgets,
    /// It was invalid once this mutating webhook had changed it.
    Mutated(String),
    Other(u16),
}

impl Refusal {
    pub fn of(request: &Request) -> Option<Refusal> {
        let outcome = request.outcome.as_ref().filter(|outcome| ![404, 409].contains(&outcome.code))?;
        let quoted =
            outcome.causes.iter().chain([&outcome.message]).find_map(|text| Refusal::quoted_in(text));
        let is_forbidden =
            request.annotations.get("authorization.k8s.io/decision").is_some_and(|it| it == "forbid");
        quoted.or(match outcome.code {
            403 if is_forbidden || outcome.message.is_empty() => Some(Refusal::Rbac),
            429 if request.is_eviction() => Some(Refusal::Budget(String::new())),
            422 => Some(mutator(request).map_or(Refusal::Other(422), Refusal::Mutated)),
            code @ (400 | 403 | 413 | 500..) => Some(Refusal::Other(code)),
            _ => None,
        })
    }

    pub fn quoted_in(text: &str) -> Option<Refusal> {
        let webhook = |before, is_down| {
            between(text, before, "\"").map(|name| Refusal::Webhook { name: name.to_owned(), is_down })
        };
        let policy = || {
            let binding = between(text, "with binding '", "'").unwrap_or_default().to_owned();
            between(text, "ValidatingAdmissionPolicy '", "'")
                .map(|name| Refusal::Policy { name: name.to_owned(), binding })
        };
        let namespace = || {
            between(text, "new content in namespace ", " because it is being terminated")
                .map(|it| Refusal::TerminatingNamespace(it.to_owned()))
        };
        let budget =
            || between(text, "The disruption budget ", " ").map(|name| Refusal::Budget(name.to_owned()));
        let budgets = || text.contains("more than one PodDisruptionBudget").then_some(Refusal::Budgets);
        let rbac =
            || (text.contains("is forbidden: User ") && text.contains(" cannot ")).then_some(Refusal::Rbac);
        webhook("admission webhook \"", false)
            .or_else(|| webhook("failed calling webhook \"", true))
            .or_else(policy)
            .or_else(namespace)
            .or_else(budget)
            .or_else(budgets)
            .or_else(rbac)
    }
}

/// The one webhook that an audit record marks as having changed a request.
fn mutator(request: &Request) -> Option<String> {
    let calls =
        request.annotations.iter().filter(|(key, _)| key.starts_with("mutation.webhook.admission.k8s.io/"));
    let calls = calls
        .filter_map(|(_, call)| serde_json::from_str::<Value>(call).ok())
        .filter(|call| call["mutated"] == true);
    let mut names: BTreeSet<_> =
        calls.filter_map(|call| Some(call["webhook"].as_str()?.to_owned())).collect();
    names.pop_first().filter(|_| names.is_empty())
}
