//! Logged calls, made ready to be judged again.

use std::collections::HashMap;
use std::sync::Arc;

use sayso_model::{LocalFiles, Person, PersonId, ProjectId, Standing, Time};
use sayso_policy::{Call, Code, Engine, Facts, LOCAL_FILES, Policy, Verdict};
use serde_json::{Value, json};

use super::Insight;
use crate::accounts::Caller;
use crate::error::{Error, Fault, Result};
use crate::judge::{Asker, Judge};
use crate::store::insight::{Rows, StoredCall};

/// How far back a study looks.
const MOST_ROWS: usize = 10_000;
const ROWS_AT_ONCE: usize = 250;
/// "Try a call" knows the scripts of this many of the latest calls.
const ROWS_FOR_A_TRIAL: usize = 100;

/// This many `*` in a row are taken for a mask; a glob has one or two.
const SHORTEST_MASK: &str = "***";
/// A rare letter that replaces a secret when a call is judged again, where a `*` would be read as shell syntax.
pub(super) const MASKED: char = '\u{a7ae}';

pub(super) struct PastCall {
    pub(super) id: i64,
    pub(super) created_at: Time,
    pub(super) code: Code,
    /// The person whose agent made it.
    pub(super) person: PersonId,
    session: Option<String>,
    digest: Option<String>,
    /// As it is in the log.
    pub(super) logged: Call,
    /// With a plain word in place of each mask.
    pub(super) call: Call,
    pub(super) facts: Facts,
}

/// What stands in for the facts that a row from before version 0.3.0 lacks.
#[derive(Clone)]
struct Fallbacks {
    people: Vec<Person>,
    reader: PersonId,
    last_seen: Option<LocalFiles>,
}

impl PastCall {
    fn new(stored: StoredCall, kept: &HashMap<String, Value>, fallbacks: &Fallbacks) -> Result<Self> {
        let (logged, context) = stored.read()?;
        let facts = match context.facts_id.as_ref().and_then(|id| kept.get(id)) {
            Some(rest) => context.with_rest(rest),
            None => {
                let seen = fallbacks.last_seen.as_ref().filter(|seen| seen.root == context.root);
                context.with_rest(&seen.map(|seen| json!({ "files": seen.files })).unwrap_or_default())
            }
        };
        let by_name = || fallbacks.people.iter().find(|person| Some(&person.name) == stored.person.as_ref());
        Ok(Self {
            person: context
                .person_id
                .or_else(|| Some(by_name()?.id.clone()))
                .unwrap_or_else(|| fallbacks.reader.clone()),
            id: stored.id,
            created_at: stored.created_at,
            code: stored.code,
            session: stored.session_id,
            digest: context.digest,
            call: Call::new(&logged.tool, unstarred(&logged.input)),
            logged,
            facts: facts.map_err(crate::store::Error::from)?,
        })
    }

    /// The verdict that `judge` gives if the same agent makes the call again.
    pub(super) fn verdict(&self, judge: &Judge) -> Verdict {
        let asker = Asker { person: &self.person, session: self.session.as_deref(), digest: &|_| self.digest.clone() };
        judge.judge(&self.call, &self.facts, asker).0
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

/// An engine for `policy` alone, which still knows the programs that the baseline has records of.
pub(super) fn taught_by(baseline: &Policy, policy: &Policy) -> Engine {
    Engine::with_baseline(policy, &Policy { records: baseline.records.clone(), ..Policy::default() })
}

/// Runs `work` on a blocking thread, so that it delays no other request.
pub async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| Error::new(Fault::Unavailable, format!("the history could not be studied: {error}")))
}

impl Insight {
    /// The facts to try a call with: the directory, local files and sandbox of the project's latest call, and the scripts
    /// that the calls before it ran there.
    pub async fn latest_facts(&self, caller: &Caller, project: &ProjectId) -> Result<Facts> {
        let fallbacks = self.fallbacks(caller, project).await?;
        let reader = &caller.reader(Some(project))?;
        let batch = self.store.stored_calls(reader, project, Rows::Calls, i64::MAX, ROWS_FOR_A_TRIAL).await?;
        let kept = self.kept_facts(&batch).await?;
        let merge = move || {
            let mut merged: Option<Facts> = None;
            for stored in batch {
                let mut older = PastCall::new(stored, &kept, &fallbacks)?.facts;
                let latest = merged.get_or_insert_with(|| surroundings_of(&older));
                if older.root == latest.root {
                    older.files.retain(|name, _| !LOCAL_FILES.contains(&name.as_str()));
                    older.files.append(&mut latest.files);
                    latest.files = older.files;
                }
            }
            Ok(merged.unwrap_or_default())
        };
        off_the_runtime(merge).await?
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
        let fallbacks = self.fallbacks(caller, project).await?;
        let reader = &caller.reader(Some(project))?;
        let (mut before, mut left) = (i64::MAX, MOST_ROWS);
        while left > 0 {
            let batch = self.store.stored_calls(reader, project, rows, before, left.min(ROWS_AT_ONCE)).await?;
            let Some(oldest) = batch.last() else { break };
            before = oldest.id;
            left -= batch.len();
            let (kept, fallbacks) = (self.kept_facts(&batch).await?, fallbacks.clone());
            let see_batch = move || -> Result<S> {
                for stored in batch {
                    see(&mut study, PastCall::new(stored, &kept, &fallbacks)?);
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
        Ok(Judge::new(Arc::new(engine), self.standing(caller, project).await?))
    }

    /// The project's standing approvals, without those that are private to another person.
    pub(super) async fn standing(&self, caller: &Caller, project: &ProjectId) -> Result<Vec<Standing>> {
        let mut all = self.store.standing(project).await?;
        all.retain(|approval| !approval.private || caller.reads(&approval.readership()));
        Ok(all)
    }

    /// The policy in force in the project, and the baseline over it.
    pub(super) async fn policies(&self, caller: &Caller, project: &ProjectId) -> Result<(Policy, Policy)> {
        let own = self.projects.policy(caller, project).await?.policy;
        Ok((own, self.projects.policy(caller, &ProjectId::baseline()).await?.policy))
    }

    async fn fallbacks(&self, caller: &Caller, project: &ProjectId) -> Result<Fallbacks> {
        let last_seen = self.projects.local_files(caller, project).await?;
        Ok(Fallbacks { people: self.store.people().await?, reader: caller.person()?.id.clone(), last_seen })
    }

    /// The facts that those rows name, by id, with a plain word in place of each mask.
    async fn kept_facts(&self, rows: &[StoredCall]) -> Result<HashMap<String, Value>> {
        let kept =
            self.store.call_facts(&Vec::from_iter(rows.iter().filter_map(|row| row.facts_id.as_deref()))).await?;
        Ok(kept.into_iter().map(|(id, rest)| (id, unstarred(&rest))).collect())
    }
}

/// The facts that any call from the same checkout would have.
fn surroundings_of(facts: &Facts) -> Facts {
    let mut shared = Facts::default();
    (shared.root, shared.home, shared.can_confine) = (facts.root.clone(), facts.home.clone(), facts.can_confine);
    (shared.worktrees, shared.protected, shared.files) =
        (facts.worktrees.clone(), facts.protected.clone(), facts.files.clone());
    shared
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
