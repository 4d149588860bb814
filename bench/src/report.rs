//! The results, printed as a Markdown table while they arrive.

use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Amount {
    Time(Duration),
    Bytes(u64),
    PerSecond(f64),
}

/// What the ratio of two amounts should be. It is always kinquest's amount over the other.
#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

pub fn header() {
    println!("| Measure | kinquest | Against | Ratio | Target |\n|---|---|---|---|---|");
}

pub fn alone(measure: &str, ours: Amount) {
    println!("| {measure} | {ours} | | | |");
}

pub fn unfinished(measure: &str, so_far: Amount) {
    println!("| {measure} | over {so_far} | | | stopped at the time limit: **missed** |");
}

pub fn beside(measure: &str, ours: Amount, (name, theirs): (&str, Amount), target: Target) {
    let ratio = ours.number() / theirs.number();
    let outcome = |is_met| if is_met { "met" } else { "**missed**" };
    let verdict = match target {
        Target::None => String::new(),
        Target::AtLeast(least) => format!("≥ {}: {}", times(least), outcome(ratio >= least)),
        Target::AtMost(most) => format!("≤ {}: {}", times(most), outcome(ratio <= most)),
    };
    println!("| {measure} | {ours} | {name}: {theirs} | {} | {verdict} |", times(ratio));
}

fn times(ratio: f64) -> String {
    if ratio < 0.2 { format!("1/{:.1}", 1.0 / ratio) } else { format!("{ratio:.2}×") }
}

impl Amount {
    fn number(self) -> f64 {
        match self {
            Amount::Time(time) => time.as_secs_f64(),
            Amount::Bytes(bytes) => bytes as f64,
            Amount::PerSecond(rate) => rate,
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.number();
        match self {
            Amount::Time(_) if number < 1.0 => write!(f, "{:.1} ms", number * 1e3),
            Amount::Time(_) => write!(f, "{number:.2} s"),
            Amount::Bytes(_) => write!(f, "{:.1} MB", number / 1e6),
            Amount::PerSecond(_) => write!(f, "{number:.0}/s"),
        }
    }
}
