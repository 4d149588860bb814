//! The one source of chance, so that a seed repeats a history.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub struct Dice(StdRng);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(StdRng::seed_from_u64(seed))
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Each order of magnitude is as likely as the next, which makes races common.
    pub fn millis(&mut self, least: f64, most: f64) -> Duration {
        let millis = self.0.random_range(least.ln()..most.ln()).exp();
        Duration::from_micros((millis * 1e3) as u64)
    }
}
