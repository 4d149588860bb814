//! The key, and the form of the hashes made with it.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const PREFIX: &str = "redacted:";
const ID_BYTES: usize = 4;
const DIGEST_BYTES: usize = 12;
const MIN_KEY_BYTES: usize = 16;

/// What hashes are keyed with. Without it, a guessed value cannot be checked against a hash.
#[derive(Clone)]
pub struct Key {
    mac: Hmac<Sha256>,
    id: String,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a key needs at least {MIN_KEY_BYTES} bytes")]
pub struct ShortKey;

impl Key {
    /// Takes any text or bytes. White space around them is ignored, as editors add it to key files.
    pub fn new(material: &[u8]) -> Result<Key, ShortKey> {
        let material = material.trim_ascii();
        if material.len() < MIN_KEY_BYTES {
            return Err(ShortKey);
        }
        let mac = Hmac::<Sha256>::new_from_slice(material).map_err(|_| ShortKey)?;
        let id = hex::encode(&mac.clone().chain_update("key id").finalize().into_bytes()[..ID_BYTES]);
        Ok(Key { mac, id })
    }

    /// The public name that each of its hashes carries.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn hash(&self, parts: [&[u8]; 4]) -> String {
        let mut mac = self.mac.clone();
        for part in parts {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part);
        }
        format!("{PREFIX}{}:{}", self.id, hex::encode(&mac.finalize().into_bytes()[..DIGEST_BYTES]))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({})", self.id)
    }
}

fn key_id(value: &str) -> Option<&str> {
    let (id, digest) = value.strip_prefix(PREFIX)?.split_once(':')?;
    let is_hex = |text: &str, bytes| text.len() == bytes * 2 && text.bytes().all(|b| b.is_ascii_hexdigit());
    (is_hex(id, ID_BYTES) && is_hex(digest, DIGEST_BYTES)).then_some(id)
}

/// Whether a value is a hash that stands for a secret one.
pub fn is_hash(value: &str) -> bool {
    key_id(value).is_some()
}

/// Whether a hash stands anywhere in a text.
pub fn holds_hash(text: &str) -> bool {
    let length = PREFIX.len() + (ID_BYTES + DIGEST_BYTES) * 2 + 1;
    text.match_indices(PREFIX).any(|(start, _)| text.get(start..start + length).is_some_and(is_hash))
}

/// Whether both values are hashes and their keys differ, so that nobody knows if the secret changed.
pub fn under_different_keys(a: &str, b: &str) -> bool {
    key_id(a).zip(key_id(b)).is_some_and(|(a, b)| a != b)
}
