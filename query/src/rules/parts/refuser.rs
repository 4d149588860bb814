//! Names the binding, webhook, policy or budget behind a refusal, and who changed it.

use std::cmp::Reverse;
use std::rc::Rc;

use kinquest_model::answer::{Citation, EntryKind, Fact, FieldChange, Statement, Step};
use kinquest_model::{ObjectKey, Ref, Request, Span, Time, say, shell_word};
use serde_json::Value;

use super::advice;
use super::refusal::Refusal;
use crate::attribution::{Alteration, Deed, deletion_deed, grant, subjects};
use crate::case::Case;
use crate::lives::{Life, cite_state, sounds_like_absence};
use crate::record::{Reading, SLOW_DELIVERY};
use crate::selector::Selector;

pub struct Refuser {
    /// Such as "by RBAC, since ClusterRoleBinding/x was deleted at…".
    pub clause: Statement,
    /// The one at the root first.
    pub objects: Vec<Ref>,
    pub evidence: Vec<Citation>,
    pub remedy: Vec<Step>,
    pub deed: Option<Deed>,
    /// What has changed since the last refusal, so that the next attempt may pass.
    pub mended: Option<Statement>,
}

fn admission(resource: &str) -> String {
    format!("{resource}.admissionregistration.k8s.io")
}

/// `last` is the last refused request, where requests were recorded. `at` is when that, or its report, was.
pub fn refuser(case: &Case, refusal: &Refusal, last: Option<&Request>, at: Time) -> Refuser {
    let says =
        last.map(Request::message).filter(|it| !it.is_empty()).map(|it| say!(" (“{}”)", Fact::quote(it)));
    let mut refuser = match refusal {
        Refusal::Rbac => return lost_grant(case, last),
        Refusal::Webhook { name, is_down: true } => Refuser::new(
            say!("because the webhook {} cannot be reached", name),
            say!(
                "bring back what serves the webhook {}; if that is gone for good, its configuration has to go too",
                name
            ),
        ),
        Refusal::Webhook { name, .. } => Refuser::new(
            say!("by the webhook {}{}", name, says),
            say!("do what the webhook {} asks for, or exempt this request from it", name),
        ),
        Refusal::Mutated(name) => Refuser::new(
            say!("as invalid{} after the mutating webhook {} had changed the request", says, name),
            say!(
                "keep the webhook {} from changing updates, or from matching objects that are being deleted",
                name
            ),
        ),
        Refusal::Policy { name, binding } => Refuser::new(
            say!("by the admission policy {}{}", name, says),
            say!("do what the policy {} asks for, or exempt this request from its binding {}", name, binding),
        ),
        Refusal::TerminatingNamespace(name) => Refuser::new(
            say!("because the namespace {} is being deleted", name),
            say!(
                "nothing can be created in a terminating namespace: do this cleanup from another one or by hand, and next time delete these objects before their namespace"
            ),
        ),
        Refusal::Budget(_) => Refuser::new(
            say!("by a disruption budget"),
            say!(
                "bring up enough ready replicas elsewhere for the disruption budget, or relax it if its pods can be spared"
            ),
        ),
        Refusal::Budgets => Refuser::new(
            say!("because more than one disruption budget selects the pod"),
            say!("narrow the selectors until only one disruption budget selects the pod"),
        ),
        Refusal::Other(code) => Refuser::new(
            say!("with {}{}", code.to_string(), says),
            say!("mend what the API server's message names"),
        ),
    };
    match refusal {
        Refusal::Webhook { name, .. } | Refusal::Mutated(name) => {
            refuser.blame_webhook(case, name, matches!(refusal, Refusal::Webhook { is_down: true, .. }), at);
        }
        Refusal::Policy { name, binding } => {
            refuser.blame(
                case,
                Vec::from_iter(case.lives.named(&admission("validatingadmissionpolicies"), "", name, at)),
                at,
            );
            let binding = case.lives.named(&admission("validatingadmissionpolicybindings"), "", binding, at);
            refuser.objects.extend(binding.map(|it| it.object.clone()));
        }
        Refusal::TerminatingNamespace(name) => {
            if let Some(namespace) = case.lives.named("namespaces", "", name, at) {
                refuser.clause = say!("because {}", advice::deleted(case, &namespace));
                refuser.blame_loss(case, &namespace);
            }
        }
        Refusal::Budget(_) | Refusal::Budgets => {
            let named = if let Refusal::Budget(name) = refusal {
                Some(name).filter(|it| !it.is_empty())
            } else {
                None
            };
            let budgets = last.map(|last| budgets(case, &last.key, named, at)).unwrap_or_default();
            refuser.clause =
                refuser.clause.and(named.filter(|_| budgets.is_empty()).map(|name| say!(", {}", name)));
            refuser.blame(case, budgets, at);
        }
        Refusal::Rbac | Refusal::Other(_) => {}
    }
    refuser
}

/// A webhook or a policy that misses something is not at fault where that was deleted.
pub fn for_lack(case: &Case, life: &Life, refusal: &Refusal, last: &Request) -> Option<Refuser> {
    let checker = match refusal {
        Refusal::Webhook { name, is_down: false } => say!("the webhook {}", name),
        Refusal::Policy { name, .. } => say!("the admission policy {}", name),
        _ => return None,
    };
    let (message, at) = (Some(last.message()).filter(|it| sounds_like_absence(it))?, last.completed);
    let lost = case.mentions.named_in(life, message, at).into_iter().find(|it| !it.exists_at(at))?;
    let clause =
        say!("by {} (“{}”), since {}", checker.clone(), Fact::quote(message), advice::deleted(case, &lost));
    let mut refuser = Refuser::new(clause, say!("exempt objects that are being deleted from {}", checker));
    refuser.remedy.splice(0..0, advice::restore(case, &lost));
    refuser.blame_loss(case, &lost);
    refuser.mended = restored(case, &lost);
    Some(refuser)
}

fn restored(case: &Case, lost: &Life) -> Option<Statement> {
    advice::made_again(case, lost).map(|it| say!("{} was created again at {}", &it.object, it.born))
}

/// The budget that a reply names, or else those that select a pod.
fn budgets(case: &Case, pod: &ObjectKey, name: Option<&String>, at: Time) -> Vec<Rc<Life>> {
    let mut budgets = case.lives.existing("poddisruptionbudgets.policy", Some(&pod.namespace), at);
    let pod = case.lives.named("pods", &pod.namespace, &pod.name, at).filter(|it| !it.turns.is_empty());
    budgets.retain(|budget| match name {
        Some(name) => budget.key.name == *name,
        None => pod.as_ref().is_some_and(|pod| {
            Selector::of_object(&case.lives.body_at(budget, at)["spec"]["selector"])
                .is_some_and(|it| it.matches(&pod.shape_at(at).labels))
        }),
    });
    budgets
}

impl Refuser {
    fn new(clause: Statement, remedy: Statement) -> Refuser {
        let remedy = vec![advice::mend(remedy, None)];
        Refuser { clause, objects: Vec::new(), evidence: Vec::new(), remedy, deed: None, mended: None }
    }

    /// Names objects, each with who last changed more than its status. The one changed last is the root.
    fn blame(&mut self, case: &Case, lives: Vec<Rc<Life>>, at: Time) {
        let is_wish =
            |field: &FieldChange| !field.path.starts_with("status") && !field.path.starts_with("metadata");
        let mut blamed: Vec<_> = lives
            .iter()
            .map(|life| {
                let unchanged =
                    || case.edits.creation(life).filter(|_| life.body()["metadata"]["generation"] == 1);
                (life, case.edits.last(life, at, is_wish).or_else(unchanged))
            })
            .collect();
        blamed.sort_by_key(|(_, deed)| Reverse(deed.as_ref().map(|it| it.at)));
        let told = blamed.iter().map(|(life, deed)| match deed {
            Some(deed) if deed.kind == EntryKind::Created => {
                say!("{} (created {})", &life.object, deed.when())
            }
            Some(deed) => say!("{} ({} changed {})", &life.object, deed.what(), deed.when()),
            None => say!("{}", &life.object),
        });
        self.clause = std::mem::take(&mut self.clause)
            .and((!blamed.is_empty()).then(|| say!(": {}", Fact::list(told))));
        for (life, deed) in blamed {
            self.objects.push(life.object.clone());
            self.evidence.extend(
                deed.as_ref().and_then(|it| it.citation.clone()).or_else(|| cite_state(life, "as it stood")),
            );
            self.deed = self.deed.take().or(deed);
            let changed = || case.edits.last(life, Time::MAX, is_wish).filter(|it| it.at > at);
            let mended = life.gone_at().filter(|gone| *gone > at).map(|_| advice::deleted(case, life));
            self.mended = self
                .mended
                .take()
                .or(mended)
                .or_else(|| changed().map(|it| say!("{} {}", it.effect(), it.when())));
        }
    }

    fn blame_loss(&mut self, case: &Case, lost: &Life) {
        self.objects.insert(0, lost.object.clone());
        self.evidence.extend(case.deletions.cite_deletion(lost));
        self.deed = deletion_deed(&case.deletions, lost);
    }

    fn blame_webhook(&mut self, case: &Case, name: &str, is_down: bool, at: Time) {
        let kinds = ["validatingwebhookconfigurations", "mutatingwebhookconfigurations"];
        let mut all = kinds.iter().flat_map(|it| case.lives.existing(&admission(it), None, at));
        let hook_of = |life: &Life| {
            case.lives.body_at(life, at)["webhooks"].as_array()?.iter().find(|it| it["name"] == name).cloned()
        };
        let Some((hook, configuration)) = all.find_map(|life| Some((hook_of(&life)?, life))) else { return };
        self.blame(case, vec![configuration], at);
        let service = &hook["clientConfig"]["service"];
        let service = service["namespace"].as_str().zip(service["name"].as_str());
        let service = service.and_then(|(namespace, name)| case.lives.named("services", namespace, name, at));
        if let Some(service) = service.filter(|service| is_down && !service.exists_at(at)) {
            self.clause =
                std::mem::take(&mut self.clause).and(say!(", and its {}", advice::deleted(case, &service)));
            self.blame_loss(case, &service);
            self.mended = self.mended.take().or(restored(case, &service));
        }
    }
}

/// The latest change to a binding or a role that took away what a refused request needed.
fn lost_grant(case: &Case, refused: Option<&Request>) -> Refuser {
    let mut plain = Refuser::new(say!("by RBAC"), say!("grant the handler the right that it lacks"));
    let Some(refused) = refused else { return plain };
    let (user, at) = (refused.username(), refused.completed + SLOW_DELIVERY);
    plain.remedy.push(advice::look(
        say!("see what rights it has"),
        format!("kubectl auth can-i --list --as {}", shell_word(user)),
    ));
    let allows =
        |role: &Value| grant(role, &[&refused.verb], &refused.key.resource, &refused.subresource).is_some();
    let bindings = case.rbac.bindings_of(user, Some(&refused.key.namespace));
    let grants_at = |binding: &Life, at: Time| {
        let role = case.rbac.role_of(binding, at).filter(|role| role.exists_at(at));
        binding.exists_at(at)
            && subjects(binding, at).iter().any(|it| it == user)
            && role.is_some_and(|role| allows(&case.lives.body_at(&role, at)))
    };
    let back = bindings
        .iter()
        .find(|it| grants_at(it, case.record.now()) && !grants_at(it, refused.received - SLOW_DELIVERY));
    let mended = back.map(|binding| say!("{} has given that right back", &binding.object));

    let deleted = |life: &Rc<Life>| {
        let mut refuser =
            Refuser::new(say!("by RBAC, since {}", advice::deleted(case, life)), Statement::default());
        refuser.remedy = Vec::from_iter(advice::restore(case, life));
        refuser.blame_loss(case, life);
        Some((life.deleted()?, refuser))
    };
    let changed = |life: &Rc<Life>, what: Statement, is_loss: &dyn Fn(&Alteration) -> bool| {
        let alterations = case.edits.within(life, Span::new(Time::MIN, at), 20);
        let alteration = alterations.iter().rfind(|it| is_loss(it))?;
        let deed = case.edits.deed(life, alteration, alteration.wishes());
        let mut refuser = Refuser::new(
            say!("by RBAC, since {} {} {}", what, &life.object, deed.when()),
            Statement::default(),
        );
        refuser.remedy = vec![advice::mend(
            say!("undo that change"),
            format!("kinquest diff {}", life.object.arguments()),
        )];
        (refuser.objects, refuser.evidence) =
            (vec![life.object.clone()], Vec::from_iter(deed.citation.clone()));
        Some((deed.at, Refuser { deed: Some(deed), ..refuser }))
    };
    let losses = bindings.iter().filter(|binding| binding.born <= at).filter_map(|binding| {
        let role = case.rbac.role_of(binding, at).filter(|role| !role.turns.is_empty());
        let took_the_right = |it: &Alteration| {
            allows(&it.before.value()) && !it.revision.body.as_ref().is_some_and(|body| allows(&body.value()))
        };
        let (time, mut refuser) = match &role {
            Some(role) if !allows(&case.lives.body_at(role, at)) => {
                changed(role, say!("that right was taken out of"), &took_the_right)?
            }
            _ if !binding.exists_at(at) => deleted(binding)?,
            _ if !subjects(binding, at).iter().any(|it| it == user) => {
                changed(binding, say!("it was taken out of"), &|it| {
                    it.wishes().any(|field| field.path.starts_with("subjects"))
                })?
            }
            role => deleted(role.as_ref().filter(|role| !role.exists_at(at))?)?,
        };
        // A binding is no use without its role, and both often go in one uninstall.
        for other in role
            .iter()
            .chain([binding])
            .filter(|it| !refuser.objects.contains(&it.object))
            .collect::<Vec<_>>()
        {
            refuser.remedy.extend(advice::restore(case, other));
            refuser.objects.extend((other == binding || other.gone.is_some()).then(|| other.object.clone()));
        }
        Some((time, refuser))
    });
    Refuser { mended, ..losses.max_by_key(|(time, _)| *time).map_or(plain, |(_, refuser)| refuser) }
}
