//! Folds findings that say the same of many objects, as when one operator leaves forty behind.

use std::collections::HashMap;

use kinquest_model::Ref;
use kinquest_model::answer::Finding;

pub(super) struct Alike<'a> {
    pub first: &'a Finding,
    pub others: Vec<&'a Finding>,
}

impl<'a> Alike<'a> {
    /// What the others are about.
    pub fn subjects(&self) -> Vec<&'a Ref> {
        self.others.iter().filter_map(|finding| finding.objects.first()).collect()
    }
}

/// In the order of each group's first finding.
pub(super) fn fold(findings: &[Finding]) -> Vec<Alike<'_>> {
    let mut groups: Vec<Alike> = Vec::new();
    let mut positions = HashMap::new();
    for finding in findings {
        let namespace = finding.objects.first().map(|subject| &subject.namespace);
        let key = (&finding.rule, finding.severity, finding.to.is_some(), namespace, gist(finding));
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.others.push(finding),
            None => groups.push(Alike { first: finding, others: Vec::new() }),
        }
    }
    groups
}

/// The summary without its times, its counts and its subject's name. Actors stay, so none stands for another.
fn gist(finding: &Finding) -> String {
    let subject = finding.objects.first().map(|subject| format!("{}/", subject.kind));
    let telling = |word: &'_ str| -> Option<String> {
        let is_figure = word.starts_with(|c: char| c.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_digit() || ":.,;dhms".contains(c));
        let kind = subject.as_ref().filter(|kind| word.starts_with(kind.as_str()));
        (!is_figure).then(|| kind.map_or(word, String::as_str).to_owned())
    };
    finding.summary.split(' ').filter_map(telling).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use kinquest_model::Time;
    use kinquest_model::answer::{Confidence, Severity};

    use super::*;

    fn deleted(name: &str, at: &str, by: &str) -> Finding {
        let (api_version, kind) = ("v1".into(), "Pod".into());
        Finding {
            rule: "deleted-while-wanted".into(),
            severity: Severity::Error,
            confidence: Confidence::Proven,
            summary: format!("Pod/{name} was deleted at {at} by {by}"),
            objects: vec![Ref { api_version, kind, namespace: None, name: name.into(), uid: None }],
            evidence: Vec::new(),
            next: Vec::new(),
            from: Time::default(),
            to: None,
            ended_by: None,
            statement: Default::default(),
            steps: Vec::new(),
            symptom: false,
        }
    }

    #[test]
    fn names_and_times_may_differ_but_actors_may_not() {
        let findings = [
            deleted("a", "10:00:01", "ci-1"),
            deleted("b", "10:00:01", "ci-2"),
            deleted("c", "10:00:07", "ci-1"),
        ];
        let groups = fold(&findings);
        assert_eq!(groups.len(), 2);
        assert_eq!((groups[0].subjects()[0].name.as_str(), groups[1].others.len()), ("c", 0));
    }
}
