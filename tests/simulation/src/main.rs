//! Judges kinquest on many histories, or shows one.

use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{iter, thread};

use clap::Parser;
use kinquest_model::Record;
use kinquest_simulation::cluster::Kind;
use kinquest_simulation::evidence::{Evidence, Loss};
use kinquest_simulation::{Tally, Truth, try_seed};

/// Generates cluster histories, and holds kinquest's answers against what happened in them
#[derive(Parser)]
struct Arguments {
    /// How many histories
    #[arg(long, default_value_t = 100_000)]
    histories: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Judge these seeds alone
    #[arg(value_name = "SEED", conflicts_with_all = ["histories", "from", "show"])]
    seeds: Vec<u64>,
    /// Print the history of one seed, and what was recorded of it
    #[arg(long, value_name = "SEED", conflicts_with_all = ["histories", "from"])]
    show: Option<u64>,
}

fn main() -> ExitCode {
    let Arguments { histories, from, mut seeds, show } = Arguments::parse();
    show.into_iter().for_each(describe);
    seeds.extend(show);
    let range = from..from.saturating_add(if seeds.is_empty() { histories } else { 0 });
    let (pending, has_failed) = (Mutex::new(seeds.into_iter().chain(range)), AtomicBool::new(false));
    let work = || {
        let mut tally = Tally::default();
        for seed in iter::from_fn(|| pending.lock().expect("no thread panics with the lock").next()) {
            for violation in try_seed(seed, &mut tally) {
                println!("{violation}");
                has_failed.store(true, Ordering::Relaxed);
            }
        }
        tally
    };
    let tally = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|it| it.join().expect("a tally")).fold(Tally::default(), Tally::plus)
    });
    if show.is_none() {
        print!("\n{tally}");
    }
    if has_failed.into_inner() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn describe(seed: u64) {
    let truth = Truth::of(seed);
    let evidence = Evidence::of(&truth, Loss::of(seed));
    println!("{:?}, fault {:?}, {:?}", truth.distribution, truth.fault, evidence.setup);
    for (number, exchange) in truth.exchanges.iter().enumerate() {
        if exchange.committed > truth.span.from && exchange.call.key.kind != Kind::Lease {
            println!(
                "{}{}",
                if evidence.request(number).is_some() { "" } else { "LOST " },
                truth.describe(number)
            );
            let seen = evidence.records.iter().filter_map(|record| match record {
                Record::Revision(it) => Some(it),
                _ => None,
            });
            let is_own =
                |version: &str| exchange.events.iter().any(|it| it.state.version.to_string() == version);
            seen.filter(|it| is_own(&it.resource_version)).for_each(|it| println!("      seen {}", it.time));
        }
    }
}
