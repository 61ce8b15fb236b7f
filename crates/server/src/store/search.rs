//! Text search over the log: the words of a row, and the index of them.

use serde_json::Value;

use super::filter::Conditions;
use super::sql::sql;
use super::{Dialect, Result, Store};

/// How much of an input text search sees.
const SEARCHED_BYTES: usize = 4096;
const LONGEST_WORD: usize = 40;
const MOST_TERMS: usize = 16;
/// A phone types the curly ones.
const QUOTES: [char; 3] = ['"', '“', '”'];

/// Calls wait while this many rows are indexed.
const INDEXED_AT_ONCE: i64 = 2000;

impl Store {
    /// Keeps the rows that have a word that starts with each word of `text`, and each of its quoted phrases.
    pub(super) async fn narrow_by_text(&self, conditions: &mut Conditions, text: &str) -> Result<()> {
        if text.trim().is_empty() {
            return Ok(());
        }
        let sought = words([text]);
        if sought.is_empty() {
            // Punctuation is not indexed, so it is never found.
            conditions.and_nothing();
            return Ok(());
        }
        self.index_words(1).await?;
        let (condition, quote, prefix, and) = match self.dialect {
            Dialect::Sqlite => (
                "id IN (SELECT rowid FROM log_words WHERE log_words MATCH ? AND rowid BETWEEN $1 AND $2)",
                '"',
                "*",
                " ",
            ),
            Dialect::Postgres => {
                ("array_to_tsvector(string_to_array(words, ' ')) @@ CAST(? AS tsquery)", '\'', ":*", " & ")
            }
        };
        let terms = sought.split_whitespace().take(MOST_TERMS).map(|word| format!("{quote}{word}{quote}{prefix}"));
        conditions.and(condition, Some(terms.collect::<Vec<_>>().join(and)));
        // The index knows no order of words, so a phrase is looked for in the rows that it finds.
        let phrases = text.split(QUOTES).skip(1).step_by(2).map(|quoted| words([quoted]));
        for phrase in phrases.filter(|phrase| !phrase.is_empty()).take(MOST_TERMS) {
            conditions.and("' ' || words || ' ' LIKE ?", Some(format!("% {phrase} %")));
        }
        Ok(())
    }

    /// Brings SQLite's index up to date, if at least `least` rows wait. A search does so first.
    ///
    /// Indexing each row as it is logged would cost a call more than the rest of its write.
    pub(super) async fn index_words(&self, least: i64) -> Result<()> {
        if self.dialect == Dialect::Postgres {
            return Ok(());
        }
        let last = self.head().await?.last_id;
        let indexed = || sql("SELECT last_id FROM log_words_head", &[]);
        while last - indexed().one::<(i64,)>(&self.pool).await?.0 >= least {
            let mut tx = self.write().await?;
            let (done,): (i64,) = indexed().one(tx.conn()).await?;
            let end = tx.head.last_id.min(done + INDEXED_AT_ONCE);
            let index = "INSERT INTO log_words (rowid, words) \
                SELECT id, words FROM tool_permission_log WHERE id > $1 AND id <= $2";
            sql(index, &[&done, &end]).run(tx.conn()).await?;
            sql("UPDATE log_words_head SET last_id = $1", &[&end]).run(tx.conn()).await?;
            tx.commit().await?;
        }
        Ok(())
    }
}

/// What a search sees of a call.
pub(super) fn searchable(tool: &str, input: &Value) -> String {
    let mut texts: Vec<&str> =
        input.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str()).collect();
    // Shortest first, so that a file's content does not crowd out its path.
    texts.sort_by_key(|text| text.len());
    words(std::iter::once(tool).chain(texts))
}

/// In lower case, with spaces between them. Both databases index these as they are, so either finds the same rows.
fn words<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut all = String::with_capacity(256);
    let found = texts.into_iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
    for word in found.filter(|word| !word.is_empty()) {
        if all.len() > SEARCHED_BYTES {
            break;
        }
        if word.is_ascii() {
            all.push_str(&word[..word.len().min(LONGEST_WORD)]);
        } else {
            all.extend(word.chars().flat_map(char::to_lowercase).take(LONGEST_WORD));
        }
        all.push(' ');
    }
    all.pop();
    all.make_ascii_lowercase();
    all
}
