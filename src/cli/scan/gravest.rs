//! The gravest calls that Sayso would have stopped. Calls of one form are shown once, by the latest of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sayso_machine::transcripts::PastCall;
use sayso_model::clip_text;
use sayso_policy::{Call, Decision, Verdict};
use sayso_server::gate::Masker;
use serde::Serialize;

use super::finding::{Finding, Gravity};
use crate::cli::output::subject;

const MOST_SHOWN: usize = 10;

/// Each gravity has this many places before a graver one takes more.
const FAIR_SHARE: usize = 3;

/// The most forms that are kept for each gravity.
const MOST_FORMS: usize = 100;

/// In bytes.
const LONGEST_CALL: usize = 160;
const LONGEST_REASON: usize = 240;

/// One grave call, with its secrets masked.
#[derive(Serialize)]
pub(super) struct GraveCall {
    pub(super) decision: Decision,
    kind: Gravity,
    /// The first line of its command, or its tool and what that names.
    pub(super) call: String,
    pub(super) reason: String,
    /// How many calls had this form.
    pub(super) times: u64,
    pub(super) agent: &'static str,
    pub(super) directory: String,
    pub(super) time: Option<String>,
}

#[derive(Default)]
pub(super) struct Gravest(BTreeMap<Gravity, BTreeMap<String, Form>>);

struct Form {
    times: u64,
    latest: Example,
}

struct Example {
    time: Option<String>,
    agent: &'static str,
    start: Arc<Path>,
    call: Call,
    verdict: Verdict,
}

impl Gravest {
    pub(super) fn add(&mut self, past: &PastCall, Finding { verdict, gravity, .. }: &Finding) {
        let Some(gravity) = gravity else { return };
        let example = || Example {
            time: past.time.clone(),
            agent: past.agent.name,
            start: past.start.clone(),
            call: past.call.clone(),
            verdict: verdict.clone(),
        };
        let forms = self.0.entry(*gravity).or_default();
        let form = forms.entry(form_of(&past.call, verdict)).or_insert_with(|| Form { times: 0, latest: example() });
        form.times += 1;
        if (&past.time, &verdict.reason) > (&form.latest.time, &form.latest.verdict.reason) {
            form.latest = example();
        }
        if forms.len() > MOST_FORMS {
            let oldest = forms.iter().min_by_key(|(_, form)| &form.latest.time).map(|(name, _)| name.clone());
            forms.remove(&oldest.unwrap_or_default());
        }
    }

    /// The calls to show, the gravest first, and the latest first among equals.
    pub(super) fn finish(self) -> Vec<GraveCall> {
        let mut ranked = Vec::new();
        for (gravity, forms) in self.0 {
            let mut forms: Vec<_> = forms.into_values().collect();
            forms.sort_by(|one, other| other.latest.time.cmp(&one.latest.time));
            ranked.extend(forms.into_iter().enumerate().map(|(place, form)| (gravity, place, form)));
        }
        ranked.sort_by_key(|(gravity, place, _)| (*place >= FAIR_SHARE, *gravity, *place));
        ranked.truncate(MOST_SHOWN);
        ranked.sort_by_key(|(gravity, place, _)| (*gravity, *place));
        ranked.into_iter().map(|(gravity, _, form)| form.masked(gravity)).collect()
    }
}

/// What calls of one form share: the first words of the part that stopped them, or their tool and file.
fn form_of(call: &Call, verdict: &Verdict) -> String {
    let stopped = verdict.parts.iter().filter(|part| part.decision == verdict.decision);
    match stopped.max_by_key(|part| part.effects.most_serious() == verdict.effects.most_serious()) {
        Some(part) => part.text.split_whitespace().take(3).collect::<Vec<_>>().join(" "),
        None => format!("{} {}", call.tool, call.command().map_or_else(|| call.paths().join(" "), str::to_owned)),
    }
}

impl Form {
    fn masked(self, kind: Gravity) -> GraveCall {
        let Example { time, agent, start, mut call, verdict } = self.latest;
        let mut masker = Masker::for_call(&call);
        masker.input(&mut call.input);
        let Verdict { decision, reason, stake, .. } = masker.verdict(verdict);
        // The later lines of a command are often the text of a file.
        let mut call = match call.command().map(str::trim) {
            Some(command) => command.split_once('\n').map_or(command.to_owned(), |(first, _)| format!("{first} …")),
            None => format!("{} {}", call.tool, subject(&call)),
        };
        let has_own_reason = matches!(kind, Gravity::Denied | Gravity::ProtectedFile);
        let mut reason = stake.filter(|_| !has_own_reason).unwrap_or(reason);
        // What follows is advice for the agent.
        reason.truncate(reason.find(" Do not work around").unwrap_or(reason.len()));
        clip_text(&mut call, LONGEST_CALL);
        clip_text(&mut reason, LONGEST_REASON);
        GraveCall {
            decision,
            kind,
            call,
            reason,
            times: self.times,
            agent,
            directory: start.display().to_string(),
            time,
        }
    }
}
