//! How often each rule fires, so that dead ones show.

use axum::extract::Path;
use axum::response::Response;
use leptos::prelude::*;
use sayso_server::insight::{RuleUse, Usage};
use sayso_model::ProjectId;
use sayso_policy::List;

use super::views::PolicyHeader;
use crate::ui::parts::{Badge, Code, Empty, LocalTime, Panel, Tone, count, number};
use crate::ui::{Failure, Section, Visit};

pub(super) async fn page(visit: Visit, Path(id): Path<ProjectId>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &id).await?;
    let Usage { calls, lists } = visit.insight().usage(&visit.caller, &id).await?;
    let body = move || {
        let rules = || lists.iter().flat_map(|(_, rules)| rules);
        let most = rules().map(|rule| rule.calls).max().unwrap_or(0).max(1);
        let intro = if lists.is_empty() {
            view! { <Empty title="No rules yet">"Once the policy has rules, this page shows which of them do any work."</Empty> }.into_any()
        } else {
            let idle = number(rules().filter(|rule| rule.calls == 0).count());
            let text = format!(
                "How often each saved rule fires on the last {}. {idle} of {} never did.",
                count(calls, "call"),
                count(rules().count(), "rule")
            );
            view! { <p class="muted">{text}</p> }.into_any()
        };
        let panels = lists.into_iter().map(|(list, rules)| {
            let rows = rules.into_iter().map(|rule| row(rule, most)).collect_view();
            view! { <Panel title=label_of(list)><ul>{rows}</ul></Panel> }
        });
        let panels = panels.collect_view();
        view! { <PolicyHeader project at="/usage" /><div class="stack narrow">{intro}{panels}</div> }.into_any()
    };
    Ok(visit.page(Section::Projects, "Rule usage", body).await)
}

const fn label_of(list: List) -> &'static str {
    match list {
        List::Deny => "Deny: commands",
        List::Ask => "Ask: commands",
        List::Allow => "Allow: commands",
        List::PermissionsDeny => "Deny: tools",
        List::PermissionsAsk => "Ask: tools",
        List::PermissionsAllow => "Allow: tools",
    }
}

fn row(RuleUse { rule, calls, latest }: RuleUse, most: usize) -> AnyView {
    let figures = match latest {
        None => view! { <Badge tone=Tone::Plain text="never fired" /> }.into_any(),
        Some((id, time)) => view! {
            <a class="plain-link hint" href=format!("/history/{id}")><LocalTime time relative=true /></a>
            <meter max=most value=calls aria-hidden="true"></meter>
            <span class="tally">{count(calls, "call")}</span>
        }
        .into_any(),
    };
    view! { <li class="row usage"><p><Code text=rule /></p>{figures}</li> }.into_any()
}
