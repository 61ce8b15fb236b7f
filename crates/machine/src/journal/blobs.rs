//! Files' contents, stored once by their hash. A large file is cut into chunks where its content says, so that a small
//! change to it stores little.

use std::io::{Read, Write};

use anyhow::{Context, ensure};
use fastcdc::v2020::StreamCDC;
use rusqlite::params;

use super::Journal;

const SMALLEST_CHUNK: usize = 16 << 10;
const USUAL_CHUNK: usize = 64 << 10;
const LARGEST_CHUNK: usize = 256 << 10;

/// What storing a file came to.
pub(super) struct Stored {
    pub hash: String,
    pub size: u64,
    /// How many bytes the journal grew by.
    pub added: u64,
}

/// The first 160 bits, in hexadecimal.
pub(super) fn short(hash: blake3::Hash) -> String {
    hash.to_hex()[..40].to_owned()
}

impl Journal {
    pub(super) fn store(&self, mut file: impl Read) -> anyhow::Result<Stored> {
        let mut start = Vec::with_capacity(SMALLEST_CHUNK);
        file.by_ref().take(LARGEST_CHUNK as u64 + 1).read_to_end(&mut start)?;
        if start.len() <= LARGEST_CHUNK {
            return self.store_blob(&start);
        }
        let (mut whole, mut hashes, mut added) = (blake3::Hasher::new(), Vec::new(), 0);
        for chunk in StreamCDC::new(start.chain(file), SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK) {
            let data = chunk.map_err(std::io::Error::from)?.data;
            let blob = self.store_blob(&data)?;
            whole.update(&data);
            added += blob.added;
            hashes.push(blob.hash);
        }
        let hash = short(whole.finalize());
        let mut insert = self.db.prepare_cached("INSERT OR IGNORE INTO chunks VALUES (?1, ?2, ?3)")?;
        for (position, blob) in (0_i64..).zip(hashes) {
            insert.execute(params![hash, position, blob])?;
        }
        Ok(Stored { hash, size: whole.count(), added })
    }

    fn store_blob(&self, data: &[u8]) -> anyhow::Result<Stored> {
        let mut stored = Stored { hash: short(blake3::hash(data)), size: data.len() as u64, added: 0 };
        if !self.db.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?1")?.exists([&stored.hash])? {
            let compressed = lz4_flex::block::compress_prepend_size(data);
            self.db.prepare_cached("INSERT INTO blobs VALUES (?1, ?2)")?.execute(params![stored.hash, compressed])?;
            stored.added = compressed.len() as u64;
        }
        Ok(stored)
    }

    /// Writes out the content with that hash. It fails if what was written is not that content.
    pub(super) fn write_content(&self, hash: &str, to: &mut impl Write) -> anyhow::Result<()> {
        let mut select = self.db.prepare_cached("SELECT blob FROM chunks WHERE file = ?1 ORDER BY position")?;
        let chunks: Vec<String> = select.query_map([hash], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let mut select = self.db.prepare_cached("SELECT data FROM blobs WHERE hash = ?1")?;
        let mut whole = blake3::Hasher::new();
        for blob in if chunks.is_empty() { vec![hash.to_owned()] } else { chunks } {
            let compressed: Vec<u8> = select.query_one([blob], |row| row.get(0)).context("its saved copy is gone")?;
            let data = lz4_flex::block::decompress_size_prepended(&compressed)?;
            whole.update(&data);
            to.write_all(&data)?;
        }
        ensure!(short(whole.finalize()) == hash, "its saved copy is damaged");
        Ok(())
    }

    /// Deletes the contents that no known path and no change refers to.
    pub(super) fn sweep_contents(&self) -> anyhow::Result<()> {
        Ok(self.db.execute_batch(
            "CREATE TEMP TABLE needed (hash TEXT PRIMARY KEY) WITHOUT ROWID;
             INSERT OR IGNORE INTO needed SELECT node ->> '$.file.copy' FROM known;
             INSERT OR IGNORE INTO needed SELECT before ->> '$.file.copy' FROM changes;
             INSERT OR IGNORE INTO needed SELECT after ->> '$.file.copy' FROM changes;
             DELETE FROM chunks WHERE file NOT IN needed;
             INSERT OR IGNORE INTO needed SELECT blob FROM chunks;
             DELETE FROM blobs WHERE hash NOT IN needed;
             DROP TABLE needed;",
        )?)
    }
}
