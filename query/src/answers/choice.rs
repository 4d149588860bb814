//! Finds the lives that a question about one object, a selector or a list means.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::ErrorKind;
use kinquest_model::{AnswerError, LifeFilter};

use super::resolve::{Target, resolve, resources};
use super::sieve::selector;
use crate::inquiry::Inquiry;
use crate::lives::Life;

const MAX_LISTED: usize = 1_000;

/// The most lives that a selector is tried on.
const MAX_SEARCHED: usize = 20_000;

pub struct Choice<'a> {
    pub target: Target<'a>,
    pub selector: Option<&'a str>,
    /// `KIND[.GROUP]/[NAMESPACE/]NAME`, separated by commas.
    pub objects: Option<&'a str>,
}

fn invalid(message: impl Into<String>) -> AnswerError {
    AnswerError::new(ErrorKind::Invalid, message)
}

impl Choice<'_> {
    /// The lives, each name once. `candidates` narrows what a selector is tried on. What a list names and
    /// the record lacks is noted.
    pub fn lives(
        &self,
        inquiry: &Inquiry,
        candidates: LifeFilter,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Rc<Life>>, AnswerError> {
        let is_named = self.target.uid.is_some() || self.target.object.is_some_and(|it| it.contains('/'));
        let mut lives = match (self.objects, self.selector) {
            (None, None) => vec![resolve(inquiry, self.target)?.life],
            (Some(list), None) if !is_named => self.listed(inquiry, list, notes)?,
            (None, Some(_)) if !is_named => self.selected(inquiry, candidates)?,
            _ => return Err(invalid("give only one of a name, a selector and a list of objects")),
        };
        let mut seen = HashSet::new();
        lives.retain(|life| seen.insert(life.key.clone()));
        // All are read on one clock.
        let case = inquiry.case();
        Ok(lives.into_iter().map(|life| case.lives.life(&life.id).unwrap_or(life)).collect())
    }

    fn listed(
        &self,
        inquiry: &Inquiry,
        list: &str,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Rc<Life>>, AnswerError> {
        let items: Vec<_> = list.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
        if items.is_empty() || items.len() > MAX_LISTED {
            return Err(invalid(format!("a list takes 1 to {MAX_LISTED} objects")));
        }
        let (mut lives, mut absent) = (Vec::new(), Vec::new());
        for item in items {
            let (kind, namespace, name) = match item.split('/').collect::<Vec<_>>()[..] {
                [kind, name] => (kind, self.target.namespace, name),
                [kind, namespace, name] => (kind, Some(namespace), name),
                _ => return Err(invalid(format!("“{item}” is neither KIND/NAMESPACE/NAME nor KIND/NAME"))),
            };
            let object = format!("{kind}/{}", name.replace("%2C", ","));
            match resolve(inquiry, Target { object: Some(&object), namespace, ..self.target }) {
                Ok(resolved) => lives.push(resolved.life),
                Err(error) if error.kind == ErrorKind::NotFound => absent.push(error),
                Err(error) => return Err(error),
            }
        }
        notes.extend(absent.iter().map(|error| format!("Left out: {}.", error.message)));
        match absent.into_iter().next() {
            Some(error) if lives.is_empty() => Err(error),
            _ => Ok(lives),
        }
    }

    /// The latest life of each name comes first.
    fn selected(&self, inquiry: &Inquiry, candidates: LifeFilter) -> Result<Vec<Rc<Life>>, AnswerError> {
        let kind =
            self.target.object.ok_or_else(|| invalid("a selector needs a kind, as in `pods -l app=web`"))?;
        let (case, selector) = (inquiry.case(), selector(self.selector)?);
        let mut lives = Vec::new();
        for resource in resources(inquiry, kind)? {
            let namespace =
                self.target.namespace.filter(|_| !case.record.kinds().is_cluster_scoped(resource));
            let found = case.lives.matching(LifeFilter {
                resource: Some(resource.clone()),
                namespace: namespace.map(str::to_owned),
                limit: Some(MAX_SEARCHED),
                ..candidates.clone()
            });
            if found.len() == MAX_SEARCHED {
                return Err(invalid(format!("there are more than {MAX_SEARCHED} {resource} to choose from"))
                    .hint("give a namespace"));
            }
            lives.extend(found.into_iter().rev().filter(|life| selector.matches(&life.shape().labels)));
        }
        match lives.is_empty() {
            true => Err(AnswerError::new(ErrorKind::NotFound, "no recorded object matches that selector")),
            false => Ok(lives),
        }
    }
}
