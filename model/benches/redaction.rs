//! What redaction costs for each sort of record in a recording, beside the cost of decoding that record:
//! `zstd -dc demo/recording.jsonl.zst | cargo bench -p kinquest-model`

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use kinquest_model::Record;
use kinquest_model::redact::{Key, Redactor};

const ROUNDS: usize = 200;

fn sort_of(record: &Record) -> Option<&'static str> {
    Some(match record {
        Record::Revision(revision) if revision.key.resource.is("secrets") => "Secrets",
        Record::Revision(revision) if revision.key.resource.is("events") => "Events",
        Record::Revision(revision) if revision.key.resource.is("pods") => "pods",
        Record::Revision(_) => "other objects",
        Record::Request(request) if request.request_body.is_some() => "requests with bodies",
        Record::Request(_) => "other requests",
        Record::Log(_) => "log lines",
        _ => return None,
    })
}

/// The best round, since other work on the machine only ever adds time.
fn nanoseconds_each<T: Clone>(items: &[T], work: impl Fn(&mut T)) -> u128 {
    let round = |_| {
        let mut items = items.to_vec();
        let began = Instant::now();
        black_box(&mut items).iter_mut().for_each(&work);
        began.elapsed()
    };
    (0..ROUNDS).map(round).min().unwrap_or(Duration::ZERO).as_nanos() / items.len() as u128
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut sorts: BTreeMap<_, (Vec<String>, Vec<Record>)> = BTreeMap::new();
    for line in std::io::stdin().lines() {
        let line = line?;
        let record = Record::decode(&line)?;
        let Some(sort) = sort_of(&record) else { continue };
        let (lines, records) = sorts.entry(sort).or_default();
        lines.push(line);
        records.push(record);
    }
    let redactor = Redactor::new(Key::new(b"a key for the benchmark")?);
    println!("{:22}{:>8}{:>8}{:>12}{:>12}", "", "records", "bytes", "redact, ns", "decode, ns");
    for (sort, (lines, records)) in sorts {
        let bytes = lines.iter().map(String::len).sum::<usize>() / lines.len();
        let redacting = nanoseconds_each(&records, |record| redactor.record(record));
        let decoding = nanoseconds_each(&lines, |line| drop(black_box(Record::decode(line))));
        println!("{sort:22}{:>8}{bytes:>8}{redacting:>12}{decoding:>12}", records.len());
    }
    Ok(())
}
