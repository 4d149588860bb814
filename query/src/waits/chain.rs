//! What a deletion waits for, followed to the leaves however deep they lie.

use std::collections::HashMap;
use std::rc::Rc;

use kinquest_model::{Ref, Time};

use super::direct::{Wait, Waits};
use crate::lives::{Life, LifeId};

pub const MAX_BLOCKERS: usize = 1_000;

pub struct ChainLink {
    pub wait: Wait,
    pub depth: u32,
    pub is_leaf: bool,
}

#[derive(Default)]
pub struct Chain {
    /// Depth first.
    pub links: Vec<ChainLink>,
    /// Each way in which the waits return to where they started.
    pub cycles: Vec<Vec<Rc<Life>>>,
    pub truncated: bool,
}

impl Chain {
    pub fn of(waits: &Waits, life: &Rc<Life>, at: Time) -> Chain {
        let mut chain = Chain::default();
        // Each life on the way down, with its waits and how many of them have been followed.
        let mut path = vec![(life.clone(), waits.of(life, at), 0)];
        let mut is_leaf: HashMap<LifeId, bool> = HashMap::new();
        while let Some((_, own, followed)) = path.last_mut() {
            let Some(wait) = own.get(*followed).cloned() else {
                path.pop();
                continue;
            };
            *followed += 1;
            if chain.links.len() >= MAX_BLOCKERS {
                chain.truncated = true;
                break;
            }
            let (on, depth) = (wait.on.clone(), path.len() as u32);
            let was_reached = on == *life || is_leaf.contains_key(&on.id);
            let start = was_reached.then(|| path.iter().position(|(earlier, ..)| *earlier == on)).flatten();
            let known = match start {
                _ if wait.is_for_service => Some(true),
                // A wait that is only likely gives way to the one that it would close a circle with.
                Some(_) if wait.is_guess => continue,
                Some(start) => {
                    let guessed = path[start..path.len() - 1]
                        .iter()
                        .any(|(_, own, followed)| own[followed - 1].is_guess);
                    chain.cycles.extend(
                        (!guessed).then(|| path[start..].iter().map(|(it, ..)| it.clone()).collect()),
                    );
                    Some(false)
                }
                None => is_leaf.get(&on.id).copied(),
            };
            let leaf = known.unwrap_or_else(|| {
                let further = waits.of(&on, at);
                let leaf = further.is_empty();
                is_leaf.insert(on.id.clone(), leaf);
                path.push((on, further, 0));
                leaf
            });
            chain.links.push(ChainLink { wait, depth, is_leaf: leaf });
        }
        chain
    }

    pub fn leaves(&self) -> impl Iterator<Item = &Wait> {
        self.links.iter().filter(|link| link.is_leaf).map(|link| &link.wait)
    }

    /// The waits that lead from a life in the chain back up to its start.
    pub fn way_up(&self, from: &Ref) -> Vec<&Wait> {
        let Some(position) = self.links.iter().position(|link| link.wait.on.object == *from) else {
            return Vec::new();
        };
        let mut depth = self.links[position].depth + 1;
        let above = self.links[..=position].iter().rev().filter(|link| {
            let is_next = link.depth + 1 == depth;
            depth -= u32::from(is_next);
            is_next
        });
        above.map(|link| &link.wait).collect()
    }
}
