//! What the server says of a draft as it is typed. The browser has no engine, so it cannot disagree with the gate.

use std::collections::BTreeMap;

use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sayso_model::ProjectId;
use serde::{Deserialize, Serialize};

use super::draft::Fields;
use crate::ui::Failure;
use crate::ui::parts::Html;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    /// What the draft does. It is `None` while the draft is not a valid policy.
    pub(super) summary: Option<Html>,
    /// Why the server would refuse to save it.
    pub(super) refusal: Option<String>,
    /// The items to list under each control, by its key.
    pub(super) advice: BTreeMap<String, Html>,
    /// The verdict on the call that is being tried.
    pub(super) verdict: Html,
    /// Why there is no verdict.
    pub(super) problem: String,
}

#[server(prefix = "/ui", endpoint = "assess_draft", input = Json)]
pub(super) async fn assess_draft(project: ProjectId, draft: Fields, trial: Fields) -> Result<Assessment, Failure> {
    assess(&crate::ui::Visit::current()?, &project, &draft, trial).await
}

#[cfg(feature = "ssr")]
pub(super) async fn assess(
    visit: &crate::ui::Visit,
    project: &ProjectId,
    draft: &Fields,
    trial: Fields,
) -> Result<Assessment, Failure> {
    use super::{Explanation, advice, sentence_under, trial};

    let hint = |text: &'static str| Html::of(view! { <p class="hint">{text}</p> });
    let facts = visit.insight().latest_facts(&visit.caller, project).await?;
    let Ok(policy) = draft.policy() else {
        return Ok(Assessment {
            verdict: hint("The draft is not a policy yet, so it judges nothing."),
            ..Assessment::default()
        });
    };
    let judge = visit.insight().judge(&visit.caller, project, Some((project, &policy))).await?;
    let baseline =
        if project.is_baseline() { Default::default() } else { crate::ui::projects::baseline(visit).await? };
    let note = crate::ui::projects::baseline_note(&baseline);
    let summary =
        Some(Html::of(view! { <p class="sentence" id="sentence">{sentence_under(&baseline, &policy)}</p>{note} }));
    let (refusal, person) = (policy.check_rules().err().map(|error| error.to_string()), visit.person.id.clone());
    let with_records = if project.is_baseline() { policy.clone() } else { baseline };
    let work = move || {
        (advice::advise(&policy, &with_records, &judge.engine, &facts), trial::judge(&judge, &person, &trial, &facts))
    };
    let (advice, tried) = sayso_server::insight::off_the_runtime(work).await?;
    let (verdict, problem) = match tried {
        None => (hint("Each part’s verdict and rule show here. Nothing is run or logged."), String::new()),
        Some(Ok(verdict)) => (Html::of(view! { <Explanation verdict /> }), String::new()),
        Some(Err(problem)) => (Html::default(), problem),
    };
    Ok(Assessment { summary, refusal, advice: advice::by_key(advice), verdict, problem })
}
