//! Standing approvals for what people keep approving and have never refused.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sayso_model::{Person, PersonId, ProjectId, Standing};
use sayso_policy::{
    Call, Code, Effect, Engine, Facts, LintKind, Permissions, Policy, Standings, Treatment, Verdict, lint,
    suggest_rules,
};
use serde::Serialize;

use super::Insight;
use super::past::{MASKED, PastCall, off_the_runtime, taught_by};
use crate::accounts::Caller;
use crate::error::Result;
use crate::judge::{Asker, Judge};
use crate::store::insight::Rows;

/// One or two approvals are not yet a habit.
pub const FEWEST_APPROVALS: usize = 3;
const MOST_SUGGESTIONS: usize = 50;
const MOST_EXAMPLES: usize = 3;

/// A rule for a standing approval, and the case for it.
#[derive(Default, Serialize, utoipa::ToSchema)]
pub struct Suggestion {
    /// A tool rule, such as `Bash(cargo test *)`.
    pub rule: String,
    /// How many approved calls needed it.
    pub approvals: usize,
    /// How many of those needed no other new rule.
    pub saves: usize,
    /// The names of the people whose agents made those calls, by id.
    #[schema(value_type = BTreeMap<String, String>)]
    pub people: BTreeMap<PersonId, String>,
    /// The latest few of the calls.
    pub examples: Vec<Example>,
}

/// An approved call.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Example {
    /// Its row in the log.
    pub id: i64,
    #[schema(value_type = Object)]
    pub call: Call,
}

struct Study {
    judge: Judge,
    /// Asks about every command and edit, so that each can be tested against a rule.
    strict: Judge,
    /// The approvals that have no end.
    approvals: Vec<Standing>,
    people: Vec<Person>,
    candidates: BTreeMap<String, Suggestion>,
    /// Each refused call, and each simple command in it.
    refused: Vec<(Call, Facts, Verdict)>,
}

impl Study {
    fn new(policy: &Policy, baseline: &Policy, approvals: Vec<Standing>, people: Vec<Person>) -> Self {
        let engine = Engine::with_baseline(policy, baseline);
        // A rule covers no effect that the policy asks about and its own words do not show, such as that of `--force`.
        let effects = engine
            .policy()
            .effects
            .iter()
            .map(|(effect, treatment)| (*effect, Treatment::Ask.min(*treatment)))
            .collect();
        let strict = taught_by(baseline, &Policy { approve: true, effects, ..Policy::default() });
        let [judge, strict] = [engine, strict].map(|engine| Judge::new(Arc::new(engine), approvals.clone()));
        Self { judge, strict, approvals, people, candidates: BTreeMap::new(), refused: Vec::new() }
    }

    fn see(&mut self, past: PastCall) {
        if past.code == Code::Rejected {
            return self.see_refusal(past);
        }
        let Some(person) = self.people.iter().find(|person| person.id == past.person) else { return };
        // A call that today's policy would not ask about, or that no rule may answer, has no prompt to save.
        let verdict = past.verdict(&self.judge);
        if !verdict.routine {
            return;
        }
        let mut rules: BTreeSet<String> = suggest_rules(&past.call, &past.facts, &verdict).into_iter().collect();
        rules.retain(|rule| !self.is_covered(rule, &past.facts, &person.id));
        let alone = rules.len() == 1;
        // A secret of one or two bytes leaves a mask that cannot be told from a glob, so no `*` of the call's is kept.
        for rule in rules.into_iter().filter(|rule| !rule.contains(MASKED) && !holds_inner_star(rule)) {
            let suggestion =
                self.candidates.entry(rule.clone()).or_insert_with(|| Suggestion { rule, ..Suggestion::default() });
            suggestion.approvals += 1;
            suggestion.people.insert(person.id.clone(), person.name.clone());
            suggestion.saves += usize::from(alone);
            let examples = &mut suggestion.examples;
            if examples.len() < MOST_EXAMPLES && examples.iter().all(|example| example.call != past.logged) {
                examples.push(Example { id: past.id, call: past.logged.clone() });
            }
        }
    }

    fn see_refusal(&mut self, past: PastCall) {
        // The strict engine passes over some tools that the policy asks about, such as those that only read.
        self.refused.push((past.call.clone(), past.facts.clone(), self.judge.engine.judge(&past.call, &past.facts)));
        let facts = Facts { root: past.facts.root, cwd: past.facts.cwd, home: past.facts.home, ..Facts::default() };
        let verdict = self.strict.engine.judge(&past.call, &facts);
        let commands =
            verdict.parts.iter().filter(|_| past.call.command().is_some()).map(|part| Call::bash(&part.text));
        for call in commands.collect::<Vec<_>>().into_iter().chain([past.call]) {
            let verdict = self.strict.engine.judge(&call, &facts);
            self.refused.push((call, facts.clone(), verdict));
        }
    }

    /// Whether that person's agents have a standing approval with this rule, or with a wider one for the same command.
    fn is_covered(&self, rule: &str, facts: &Facts, person: &PersonId) -> bool {
        let covers =
            |command: String| self.strict.judge(&Call::bash(&command), facts, Asker::imagined(person)).1.is_some();
        self.approvals.iter().any(|approval| approval.rule == rule && approval.reaches(person))
            || command_of(rule).is_some_and(|command| covers(command.replace('*', "anything")))
    }

    fn finish(self) -> Vec<Suggestion> {
        let never_refused = |rule: &str| {
            Standings::new([rule]).is_ok_and(|rule| {
                self.refused.iter().all(|(call, facts, verdict)| rule.answer(call, facts, verdict).is_none())
            })
        };
        let mut habits: Vec<_> =
            self.candidates.into_values().filter(|habit| habit.approvals >= FEWEST_APPROVALS).collect();
        habits.sort_by_key(|habit| std::cmp::Reverse((habit.saves, habit.approvals)));
        habits
            .into_iter()
            .filter(|habit| !runs_any_code(&habit.rule) && never_refused(&habit.rule))
            .take(MOST_SUGGESTIONS)
            .collect()
    }
}

/// A `*` anywhere but at the end of a prefix or a directory.
pub fn holds_inner_star(rule: &str) -> bool {
    [" *)", "/**)"].iter().find_map(|end| rule.strip_suffix(end)).unwrap_or(rule).contains('*')
}

/// The linter lets an exact command pass, but what `python x.py` runs is whatever the agent last wrote. So an exact rule
/// is judged by its program, unless its words say what it does. One that spells out a whole script is never taken.
pub fn runs_any_code(rule: &str) -> bool {
    let rule = match command_of(rule).filter(|command| !command.ends_with(" *")) {
        Some(script) if script.contains([';', '&', '|', '$', '`', '(', '<', '>']) => return true,
        Some(exact) if has_a_known_purpose(exact) => return false,
        Some(exact) => format!("Bash({} *)", exact.split(' ').find(|word| !word.contains('=')).unwrap_or_default()),
        None => rule.to_owned(),
    };
    let policy =
        Policy { permissions: Permissions { allow: vec![rule], ..Permissions::default() }, ..Policy::default() };
    lint(&policy).iter().any(|lint| matches!(lint.kind, LintKind::RunsAnyCode | LintKind::NotUnderstood))
}

/// Whether a command is there to do something other than read or run code, as `git stash drop` is.
fn has_a_known_purpose(command: &str) -> bool {
    let effects = Engine::new(&Policy::default()).judge(&Call::bash(command), &Facts::default()).effects;
    (effects.contains(Effect::Discard) || !effects.contains(Effect::Run))
        && !effects.contains(Effect::Unknown)
        && effects.iter().any(|effect| effect != Effect::Read)
}

fn command_of(rule: &str) -> Option<&str> {
    rule.strip_prefix("Bash(")?.strip_suffix(')')
}

impl Insight {
    /// From the project's latest answers, with the rule that would have saved most prompts first.
    pub async fn suggestions(&self, caller: &Caller, project: &ProjectId) -> Result<Vec<Suggestion>> {
        let (policy, baseline) = self.policies(caller, project).await?;
        let people = self.store.people().await?;
        let mut lasting = self.standing(caller, project).await?;
        lasting.retain(|approval| approval.session_id.is_none() && approval.expires_at.is_none());
        let study = off_the_runtime(move || Study::new(&policy, &baseline, lasting, people)).await?;
        let study = self.study(caller, project, Rows::Answers, study, Study::see).await?;
        off_the_runtime(move || study.finish()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_runs_any_code_is_known_however_exact_its_rule() {
        for command in ["python *", "python3 x.py", "A=b .venv/bin/python x.py", "npx cowsay", "cd a && node x.js"] {
            assert!(runs_any_code(&format!("Bash({command})")), "{command}");
        }
        for rule in [
            "Bash(cargo test *)",
            "Bash(make lint)",
            "Edit(/src/**)",
            "Bash(kubectl apply -f k.yaml)",
            "Bash(git stash drop)",
            "Bash(docker compose down -v)",
        ] {
            assert!(!runs_any_code(rule), "{rule}");
        }
    }
}
