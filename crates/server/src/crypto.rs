//! Random identifiers, hashes and signatures, all in hex.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    hex::encode(random)
}

pub(crate) fn new_id<T: From<String>>() -> T {
    random_hex(8).into()
}

/// Sayso's own secrets are random and long, so a fast hash is enough.
pub fn hash_of(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// HMAC-SHA256.
pub fn signature(key: &[u8], message: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    hex::encode(mac.chain_update(message).finalize().into_bytes())
}
