//! Logged calls, made ready to be judged again.

use std::collections::BTreeMap;
use std::sync::Arc;

use sayso_model::{Context, ProjectId, Time};
use sayso_policy::{Call, Code, Engine, Facts, Policy};
use serde_json::Value;

use super::Insight;
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result};
use crate::judge::Judge;
use crate::store::insight::{Rows, StoredCall};

/// How far back a study looks.
const MOST_ROWS: usize = 10_000;
const ROWS_AT_ONCE: usize = 250;

/// This many `*` in a row are taken for a mask; a glob has one or two.
const SHORTEST_MASK: &str = "***";
/// A rare letter that replaces a secret when a call is judged again, where a `*` would be read as shell syntax.
pub(super) const MASKED: char = '\u{a7ae}';

pub(super) struct PastCall {
    pub(super) id: i64,
    pub(super) created_at: Time,
    pub(super) code: Code,
    /// The name of the person whose agent made it.
    pub(super) person: Option<String>,
    /// As it is in the log.
    pub(super) logged: Call,
    /// With a plain word in place of each mask.
    pub(super) call: Call,
    /// With the local files that were last seen, as the log does not keep them.
    pub(super) facts: Facts,
}

impl PastCall {
    fn new(stored: StoredCall, files: &BTreeMap<String, String>) -> Result<Self> {
        let (logged, context) = stored.read()?;
        let call = Call::new(&logged.tool, unstarred(&logged.input));
        let facts = context.into_facts(files.clone());
        Ok(Self {
            id: stored.id,
            created_at: stored.created_at,
            code: stored.code,
            person: stored.person,
            logged,
            call,
            facts,
        })
    }
}

fn unstarred(input: &Value) -> Value {
    match input {
        // `*** ` begins each header of a patch.
        Value::String(text) if text.contains(SHORTEST_MASK) => {
            let line = |line: &str| match line.strip_prefix("*** ") {
                Some(rest) => format!("*** {}", unstarred_text(rest)),
                None => unstarred_text(line),
            };
            text.split_inclusive('\n').map(line).collect::<String>().into()
        }
        Value::Array(items) => items.iter().map(unstarred).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), unstarred(value))).collect(),
        other => other.clone(),
    }
}

fn unstarred_text(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some(start) = text.find(SHORTEST_MASK) {
        plain.push_str(&text[..start]);
        plain.push(MASKED);
        text = text[start..].trim_start_matches('*');
    }
    plain + text
}

/// Runs `work` on a blocking thread, so that it delays no other request.
pub async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Error::new(Fault::Unavailable, format!("the history could not be studied: {error}")))
}

impl Insight {
    /// Where the project's latest call was made, and its local files.
    pub async fn latest_facts(&self, caller: &Caller, project: &ProjectId) -> Result<Facts> {
        let files = self.files_last_seen(caller, project).await?;
        let latest = self.store.stored_calls(project, Rows::Calls, i64::MAX, 1).await?.pop();
        let context = latest.map(|stored| stored.read()).transpose()?.unwrap_or_default().1;
        let Context { root, home, worktrees, protected, can_confine, .. } = context;
        Ok(Facts { root, home, worktrees, protected, files, can_confine, ..Facts::default() })
    }

    /// Passes `see` each of the project's latest rows, newest first, off the async threads.
    pub(super) async fn study<S: Send + 'static>(
        &self,
        caller: &Caller,
        project: &ProjectId,
        rows: Rows,
        mut study: S,
        see: fn(&mut S, PastCall),
    ) -> Result<S> {
        let files = self.files_last_seen(caller, project).await?;
        let (mut before, mut left) = (i64::MAX, MOST_ROWS);
        while left > 0 {
            let batch = self.store.stored_calls(project, rows, before, left.min(ROWS_AT_ONCE)).await?;
            let Some(oldest) = batch.last() else { break };
            before = oldest.id;
            left -= batch.len();
            let files = files.clone();
            let see_batch = move || -> Result<S> {
                for stored in batch {
                    see(&mut study, PastCall::new(stored, &files)?);
                }
                Ok(study)
            };
            study = off_the_runtime(see_batch).await??;
        }
        Ok(study)
    }

    /// The judge that the gate would have for `project` once `draft` was saved: a policy, with the id of the project or
    /// baseline that it is for. For the baseline itself, it is the judge of a project with the empty policy.
    pub async fn judge(
        &self,
        caller: &Caller,
        project: &ProjectId,
        draft: Option<(&ProjectId, &Policy)>,
    ) -> Result<Judge> {
        let (mut own, mut baseline) = self.policies(caller, project).await?;
        if project.is_baseline() {
            own = Policy::default();
        }
        if let Some((drafted, draft)) = draft {
            draft.clone_into(if drafted.is_baseline() { &mut baseline } else { &mut own });
        }
        let engine = off_the_runtime(move || Engine::with_baseline(&own, &baseline)).await?;
        Ok(Judge::new(Arc::new(engine), self.store.standing(project).await?))
    }

    /// The policy in force in the project, and the baseline over it.
    pub(super) async fn policies(&self, caller: &Caller, project: &ProjectId) -> Result<(Policy, Policy)> {
        let own = self.projects.policy(caller, project).await?.policy;
        Ok((own, self.projects.policy(caller, &ProjectId::baseline()).await?.policy))
    }

    async fn files_last_seen(&self, caller: &Caller, project: &ProjectId) -> Result<BTreeMap<String, String>> {
        Ok(self.projects.local_files(caller, project).await?.map(|seen| seen.files).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mask_becomes_a_word_but_globs_and_patch_headers_stay() {
        let input = json!({"command": "TOKEN=******* ls **/*.rs", "patch": "*** Begin Patch\n*** Add File: a\n"});
        let expected = json!({"command": format!("TOKEN={MASKED} ls **/*.rs"), "patch": input["patch"]});
        assert_eq!(unstarred(&input), expected);
    }
}
