//! The facts that calls were judged with and that their rows do not hold, such as local files and scripts.

use std::collections::HashMap;

use sayso_model::Time;
use sayso_model::column::Json;
use serde_json::Value;

use super::sql::{json, sql};
use super::{Result, Store, Tx};

impl Store {
    /// The stored facts with those ids.
    pub(crate) async fn call_facts(&self, ids: &[&str]) -> Result<HashMap<String, Value>> {
        let select = format!("SELECT id, facts_json FROM call_facts WHERE id IN ({})", self.dialect.items_of("$1"));
        let rows: Vec<(String, Json<Value>)> = sql(select, &[&json(&ids)]).all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, facts)| (id, facts.0)).collect())
    }
}

impl Tx {
    pub(super) async fn keep_facts(&mut self, id: &str, facts_json: &str) -> Result<()> {
        let upsert = "INSERT INTO call_facts VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET used_at = $3";
        sql(upsert, &[&id, &facts_json, &Time::now()]).run(self.conn()).await.map(drop)
    }
}
