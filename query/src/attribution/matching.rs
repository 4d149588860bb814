//! Writes in quick succession cannot be told apart by time. But each revision was made by one write, and a
//! write that ended before another began made the earlier revision.

use std::rc::Rc;

use kinquest_model::Request;

use crate::record::Reading;

/// Beyond this many writes that fit one revision, order is not worth following.
const MAX_RIVALS: usize = 32;

const MAX_ROUNDS: usize = 8;

/// An eviction marks a pod and then stamps it; every other request makes one revision at most.
fn may_precede(first: &Rc<Request>, then: &Rc<Request>) -> bool {
    match Rc::ptr_eq(first, then) {
        true => first.is_deletion(),
        false => first.possible_span().from <= then.possible_span().to,
    }
}

/// Takes the writes that fit each revision, in the revisions' order, and leaves those that order allows.
///
/// A revision that nothing fits was made by a write that the policy leaves out. Where the rest cannot all
/// have a maker, some write is missing, and none of those revisions keeps any.
pub fn narrow(fits: &mut [Vec<Rc<Request>>]) {
    let mut chain: Vec<_> = fits.iter_mut().filter(|fit| (1..=MAX_RIVALS).contains(&fit.len())).collect();
    let end = |fit: &[Rc<Request>]| fit.iter().map(|it| it.possible_span().to).max();
    let start = |fit: &[Rc<Request>]| fit.iter().map(|it| it.possible_span().from).min();
    for burst in chain.chunk_by_mut(|earlier, later| end(earlier) >= start(later)) {
        let count = |burst: &[&mut Vec<Rc<Request>>]| burst.iter().map(|fit| fit.len()).sum::<usize>();
        for _ in 0..MAX_ROUNDS {
            let before = count(burst);
            follow(burst);
            if count(burst) == before {
                break;
            }
        }
        if burst.iter().any(|fit| fit.is_empty()) {
            burst.iter_mut().for_each(|fit| fit.clear());
        }
    }
}

fn follow(burst: &mut [&mut Vec<Rc<Request>>]) {
    for place in 1..burst.len() {
        let (earlier, later) = burst.split_at_mut(place);
        later[0].retain(|then| earlier[place - 1].iter().any(|first| may_precede(first, then)));
    }
    for place in (1..burst.len()).rev() {
        let (earlier, later) = burst.split_at_mut(place);
        earlier[place - 1].retain(|first| later[0].iter().any(|then| may_precede(first, then)));
    }
    let taken: Vec<_> = burst
        .iter()
        .filter(|fit| fit.len() == 1 && !fit[0].is_deletion())
        .map(|fit| fit[0].clone())
        .collect();
    for fit in burst.iter_mut() {
        let own = usize::from(fit.len() == 1);
        fit.retain(|write| taken.iter().filter(|other| Rc::ptr_eq(write, other)).count() <= own);
    }
}
