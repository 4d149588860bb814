//! The limits of a store.

use std::time::Duration;

use kinquest_store::Retention;

use super::duration;

/// Below this, a store's own tables leave no room for history.
const LEAST_SIZE: u64 = 1 << 20;

#[derive(Debug, clap::Args)]
#[group(id = "retention")]
#[command(next_help_heading = "Retention")]
pub struct RetentionArgs {
    // The full path keeps clap from taking these for flags that may be absent.
    /// Drop records this long after they were stored, or `off`. Objects that still exist are kept
    #[arg(long, value_name = "DURATION", default_value = "14d", value_parser = age)]
    retention_age: std::option::Option<Duration>,

    /// Drop the oldest records when the store outgrows this, or `off`. A nearly full disk does so earlier
    #[arg(long, value_name = "SIZE", default_value = "5GiB", value_parser = size)]
    retention_size: std::option::Option<u64>,
}

impl RetentionArgs {
    pub fn retention(&self) -> Retention {
        Retention { max_age: self.retention_age, max_bytes: self.retention_size }
    }
}

fn age(text: &str) -> Result<Option<Duration>, String> {
    match (text != "off").then(|| duration(text)).transpose()? {
        Some(Duration::ZERO) => Err("that would keep nothing; to keep everything, write off".into()),
        age => Ok(age),
    }
}

/// Takes Kubernetes quantities too, so that a volume's size can be pasted.
fn size(text: &str) -> Result<Option<u64>, &'static str> {
    if text == "off" {
        return Ok(None);
    }
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000_f64), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"].into_iter().zip(0..).find(|(each, _)| *each == prefix);
    let (Ok(number), Some((_, power))) = (number.trim().parse::<f64>(), power) else {
        return Err("write a size such as 500MiB, 5GiB or 8Gi, or off");
    };
    let bytes = (number * base.powi(power)) as u64;
    if bytes < LEAST_SIZE {
        Err("a store needs at least 1MiB; to lift the limit, write off")
    } else {
        Ok(Some(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_and_kubernetes_write_them() {
        let read = ["5GiB", "8Gi", "1.5 gb", "500M", "2097152"].map(|text| size(text).unwrap().unwrap());
        assert_eq!(read, [5 << 30, 8 << 30, 1_500_000_000, 500_000_000, 2 << 20]);
        assert_eq!((size("off"), age("off")), (Ok(None), Ok(None)));
        assert!(["", "0", "5", "-1G", "G", "5 parsecs", "NaN"].iter().all(|text| size(text).is_err()));
        assert!(age("0s").is_err() && age("14").is_err());
    }
}
