//! What it costs to record a watch: speed, delay and memory.

use std::time::Duration;

use anyhow::Result;

use super::recorder::Recorder;
use super::{Bench, parse_only};
use crate::replay::Load;
use crate::report::{self, Amount, Target};

const MOST_LATENCY: Duration = Duration::from_millis(250);
const MOST_MEMORY: u64 = 200_000_000;
const CRDS: u64 = 500;

pub fn throughput(bench: &Bench) -> Result<()> {
    let (load, (ours, plain)) = (bench.flood(), bench.flooded()?);
    let rate = |time: Duration| Amount::PerSecond(load.revisions as f64 / time.as_secs_f64());
    let measure = format!("Recording {} revisions", load.revisions);
    report::beside(&measure, rate(ours.duration()), ("plain", rate(plain.duration())), Target::AtLeast(3.0));
    let limit = rate(parse_only::watches(bench.recording()?, load)?);
    report::beside("The same", rate(ours.duration()), ("parse-only", limit), Target::None);
    let [our_time, plain_time] = [ours, plain].map(|it| Amount::Time(it.processor_time));
    report::beside("Its processor time", our_time, ("plain", plain_time), Target::None);
    let [our_size, plain_size] = [ours, plain].map(|it| Amount::Bytes(super::store_bytes(&it.home)));
    report::beside("Its files", our_size, ("plain", plain_size), Target::None);
    Ok(())
}

pub fn latency(bench: &Bench) -> Result<()> {
    let load = Load { revisions: bench.scaled(30_000), rate: Some(1000), ..Load::default() };
    let ours = Recorder::Kinquest.record(bench.recording()?, load)?;
    let plain = Recorder::Plain.record(bench.recording()?, load)?;
    let (measure, delay) = ("From the wire to queryable at 1,000/s, p99", Amount::Time(ours.latency(load)));
    report::beside(measure, delay, ("limit", Amount::Time(MOST_LATENCY)), Target::AtMost(1.0));
    report::beside("The same", delay, ("plain", Amount::Time(plain.latency(load))), Target::None);
    let [our_time, plain_time] = [&ours, &plain].map(|it| Amount::Time(it.processor_time));
    let measure = format!("Its processor time in {:.0?}", load.due(load.revisions));
    report::beside(&measure, our_time, ("plain", plain_time), Target::None);
    Ok(())
}

pub fn memory(bench: &Bench) -> Result<()> {
    let peak = |objects| -> Result<Amount> {
        let load = Load {
            objects,
            crds: bench.scaled(CRDS),
            revisions: bench.scaled(10_000),
            rate: Some(1000),
            stalls: 0,
        };
        Ok(Amount::Bytes(Recorder::Kinquest.record(bench.recording()?, load)?.peak_memory))
    };
    let (few, many) = (bench.scaled(15_000), bench.scaled(150_000));
    let (measure, smaller) = (format!("Peak memory at {many} objects"), format!("at {few}"));
    let most = peak(many)?;
    report::beside(&measure, most, (&smaller, peak(few)?), Target::AtMost(1.5));
    report::beside("The same", most, ("limit", Amount::Bytes(MOST_MEMORY)), Target::AtMost(1.0));
    Ok(())
}
