//! Which prompts would go if a plan were approved with its prompts lifted, and which would stay.

use leptos::prelude::*;
use sayso_model::{Ask, ProjectId};
use sayso_policy::{Code, DefaultMode, Permissions, Policy, Treatment, effective};

use crate::ui::parts::{Reason, count, listed};
use crate::ui::{Failure, Visit};

/// More rules than this are counted instead of named.
const MOST_NAMED: usize = 5;

pub(super) fn is_plan(ask: &Ask) -> bool {
    ask.verdict.code == Code::Plan
}

/// Each is a list of phrases.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Lifts {
    going: Vec<String>,
    staying: Vec<String>,
}

impl Lifts {
    pub(super) async fn read(visit: &Visit, project: &ProjectId) -> Result<Self, Failure> {
        let policy = visit.projects().policy(&visit.caller, project).await?.policy;
        let files = visit.projects().local_files(&visit.caller, project).await?.map(|seen| seen.files).unwrap_or_default();
        let baseline = visit.projects().policy(&visit.caller, &ProjectId::baseline()).await?.policy;
        let local = effective(&policy, &files);
        let mut lifts = Self::of(&local.policy, &local.settings);
        lifts.staying.extend((!baseline.allows_everything()).then(|| "all that the baseline asks about".to_owned()));
        Ok(lifts)
    }

    fn of(policy: &Policy, settings: &Permissions) -> Self {
        let effects = |lifted: bool| {
            let asks = |treatment: &Treatment| matches!(treatment, Treatment::Ask | Treatment::Confine);
            let asked = policy.effects.iter().filter(|(effect, treatment)| asks(treatment) && effect.is_ordinary() == lifted);
            named("effect", asked.map(|(effect, _)| effect.as_str()))
        };
        let halves = [&policy.permissions, settings];
        let has_mode = halves.iter().any(|half| half.default_mode.is_some_and(|mode| mode != DefaultMode::BypassPermissions));
        let going = [
            has_mode.then(|| "calls that no rule covers".to_owned()),
            effects(true),
            named("ask rule", halves.into_iter().flat_map(|half| &half.ask)),
            named("deny rule", policy.permissions.deny.iter().filter(|_| policy.phase_lifts_deny)),
        ];
        let staying = [
            policy.approve.then(|| "every edit and command, as `approve` is on".to_owned()),
            effects(false),
            named("ask rule", &policy.ask),
        ];
        Self { going: going.into_iter().flatten().collect(), staying: staying.into_iter().flatten().collect() }
    }

    pub(super) fn any(&self) -> bool {
        !self.going.is_empty()
    }

    pub(super) fn view(&self) -> AnyView {
        let going = if self.any() {
            format!("Lifting the prompts lets these through until you end the session’s phase: {}.", self.going.join("; "))
        } else {
            "This policy has no prompt that a plan can lift.".to_owned()
        };
        let staying = (!self.staying.is_empty()).then(|| format!("These still ask: {}.", self.staying.join("; ")));
        let lines = [going].into_iter().chain(staying).map(|text| view! { <p><Reason text /></p> }).collect_view();
        view! { <div class="lifts muted text-sm">{lines}</div> }.into_any()
    }
}

/// "the ask rules `a` and `b`", or "12 ask rules".
fn named(noun: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match names.len() {
        0 => None,
        1 => Some(format!("the {noun} {}", names[0])),
        many if many > MOST_NAMED => Some(count(many, noun)),
        _ => Some(format!("the {noun}s {}", listed(&names))),
    }
}
