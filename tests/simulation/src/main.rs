//! Judges kinquest on many histories, or shows one.

use std::process::ExitCode;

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
    /// Print the history of one seed, and what was recorded of it
    #[arg(long, value_name = "SEED", conflicts_with_all = ["histories", "from"])]
    show: Option<u64>,
}

fn main() -> ExitCode {
    let Arguments { histories, from, show } = Arguments::parse();
    show.into_iter().for_each(describe);
    let (mut tally, mut outcome) = (Tally::default(), ExitCode::SUCCESS);
    for seed in show.map_or(from..from.saturating_add(histories), |seed| seed..seed.saturating_add(1)) {
        for violation in try_seed(seed, &mut tally) {
            println!("{violation}");
            outcome = ExitCode::FAILURE;
        }
    }
    if show.is_none() {
        print!("\n{tally}");
    }
    outcome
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
