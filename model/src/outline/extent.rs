//! Finds where a value of valid JSON ends, eight bytes at a time. That takes a third of a parser's time.
//!
//! A word of flags has 1 in each byte for which something holds, so multiplying it by [`ONES`] gives each
//! byte the count of the flags up to itself.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The length of the value that `json` starts with. If that is not valid, the result means nothing.
pub fn length_of_value(json: &[u8]) -> Option<usize> {
    if !matches!(json.first()?, b'{' | b'[' | b'"') {
        return json.iter().position(|byte| b",]}".contains(byte) || byte.is_ascii_whitespace());
    }
    let (words, rest) = json.as_chunks::<8>();
    let mut nesting = Nesting::default();
    for (index, word) in words.iter().enumerate() {
        if let Some(length) = nesting.end_in(*word) {
            return Some(8 * index + length);
        }
    }
    let padded = std::array::from_fn(|index| rest.get(index).copied().unwrap_or_default());
    nesting.end_in(padded).map(|length| 8 * words.len() + length)
}

/// How things stand after the words so far. The last two are 0 or 1.
#[derive(Default)]
struct Nesting {
    depth: u64,
    in_string: u64,
    is_escaped: u64,
}

impl Nesting {
    /// How many of the word's bytes the value takes, if it ends there.
    #[inline(always)]
    fn end_in(&mut self, word: [u8; 8]) -> Option<usize> {
        let word = u64::from_le_bytes(word);
        let mut escapes = flags(word, b'\\') & !self.is_escaped;
        if escapes & (escapes << 8) != 0 {
            (0..7).for_each(|byte| escapes &= !((escapes & (1 << (8 * byte))) << 8));
        }
        let quotes = flags(word, b'"') & !(escapes << 8 | self.is_escaped);
        let in_string = (quotes ^ self.in_string).wrapping_mul(ONES) & ONES;
        // Square brackets differ from curly ones in this one bit.
        let curled = word | (ONES * 0x20);
        let opened = (flags(curled, b'{') & !in_string).wrapping_mul(ONES);
        let closed = (flags(curled, b'}') & !in_string).wrapping_mul(ONES);
        // Each byte's top bit is set while the depth is above zero.
        let depths = ONES * (0x7f + self.depth.min(9)) + opened - closed;
        let ended = !(depths >> 7 | in_string) & ONES;
        if ended != 0 {
            return Some(ended.trailing_zeros() as usize / 8 + 1);
        }
        self.depth = (self.depth + (opened >> 56)).saturating_sub(closed >> 56);
        (self.in_string, self.is_escaped) = (in_string >> 56, escapes >> 56);
        None
    }
}

#[inline(always)]
fn flags(word: u64, byte: u8) -> u64 {
    let (differences, low) = (word ^ (ONES * byte as u64), ONES * 0x7f);
    !(((differences & low) + low) | differences) >> 7 & ONES
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    fn value() -> impl Strategy<Value = Value> {
        let text = r#"[a\\"{}\[\],é\x02]{0,12}"#;
        let leaf = prop_oneof![text.prop_map(Value::from), any::<i16>().prop_map(Value::from)];
        leaf.prop_recursive(5, 40, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_value_ends_where_its_text_does(value in value(), depth in 0..20usize, next in r#"[,\]}][\\"{}\]]{0,9}"#) {
            let text = format!("{}{value}{}", "[".repeat(depth), "]".repeat(depth));
            prop_assert_eq!(length_of_value([&*text, &next].concat().as_bytes()), Some(text.len()));
        }

        #[test]
        fn no_text_gives_a_length_beyond_its_own(text in r#"[a\\"{}\[\]]{0,30}"#) {
            prop_assert!(length_of_value(text.as_bytes()) <= Some(text.len()));
        }
    }
}
