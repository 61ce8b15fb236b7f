//! The records that teach Sayso a team's own programs and MCP servers. They are a key of the baseline, so each save here
//! is a revision of it.

use axum::extract::Query;
use axum::response::Response;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sayso_model::{Ask, AskId, Filter, ProjectId, Revision};
use sayso_policy::{Call, Draft, check_record, draft_record};
use serde::Deserialize;

use super::revisions::restore_control;
use super::views::PolicyHeader;
use crate::ui::live::{Listing, Live, Row, Source};
use crate::ui::parts::{Button, Code, Control, Field, Form, Panel, Tone, shown, text_area};
use crate::ui::{Done, Failure, Section, Visit};

pub(super) const PATH: &str = "/projects/baseline/policy/records";

const EXAMPLE: &str = r#"names = ["acmectl"]
commands = [
  { names = ["status"], effects = ["read"] },
  { names = ["deploy"], effects = ["publish"], says = "deploys the shop" },
]

[examples]
read = ["acmectl status"]
publish = ["acmectl deploy"]
"#;

#[derive(Deserialize)]
pub(super) struct Params {
    /// The record to open.
    name: Option<String>,
    /// The ask whose unknown program to draft a record for.
    ask: Option<AskId>,
}

/// For the card of a program or an MCP tool that Sayso does not know, if the reader may teach it.
pub(in crate::ui) fn teaching_link(visit: &Visit, ask: &Ask) -> Option<AnyView> {
    let call = visit.owns_all().then(|| Call::new(&ask.tool, ask.input.clone()))?;
    let text = draft_record(&call, &ask.verdict.parts)?.name;
    let href = format!("{PATH}?ask={}", ask.id);
    Some(view! { <p class="hint"><a href=href>"Teach Sayso what "<Code text />" does"</a>", once for every project."</p> }.into_any())
}

async fn baseline(visit: &Visit) -> Result<Revision, Failure> {
    Ok(visit.projects().policy(&visit.caller, &ProjectId::baseline()).await?)
}

/// It is made from the log, since the ask may have ended before its link was followed.
async fn draft_for(visit: &Visit, ask: AskId) -> Result<Option<Draft>, Failure> {
    let filter = Filter { ask_id: Some(ask), ..Filter::default() };
    let asked = visit.insight().history(&visit.caller, &filter).await?.items.pop();
    Ok(asked.and_then(|entry| draft_record(&Call::new(entry.tool, entry.input), &entry.verdict.parts)))
}

pub(super) async fn page(visit: Visit, Query(Params { name, ask }): Query<Params>) -> Result<Response, Failure> {
    let project = visit.projects().get(&visit.caller, &ProjectId::baseline()).await?;
    let (saved, listing) = (baseline(&visit).await?, Listing::read(&visit, Source::Records).await?);
    let draft = if let Some(ask) = ask { draft_for(&visit, ask).await? } else { None };
    let wanted = name.or_else(|| Some(draft.as_ref()?.name.clone()));
    let opened = wanted.and_then(|name| Some((saved.policy.records.get(&name)?.clone(), name)));
    let may_save = visit.owns_all();
    let body = move || {
        let is_open = opened.is_some() || draft.is_some();
        let record = match (opened, draft) {
            (Some((text, name)), _) if !may_save => Some(view! { <Panel title=shown(&name)><div class="p-4"><Code text block=true /></div></Panel> }.into_any()),
            _ if !may_save => None,
            (Some((text, name)), _) => Some(form(format!("The record of {}", shown(&name)), name, &text, saved.number)),
            (None, Some(Draft { name, text })) => Some(form(format!("A draft for {}", shown(&name)), String::new(), &text, saved.number)),
            (None, None) => Some(form("A new record".into(), String::new(), "", saved.number)),
        };
        let about = "A record says what a program or an MCP server does, so that the effects of every policy apply to it. It holds in every project.";
        let list = view! { <Panel title="Records" about><Live listing /></Panel> };
        let (above, below) = if is_open { (record, None) } else { (None, record) };
        view! { <PolicyHeader project at="/records" /><div class="stack narrow">{above}{list}{below}</div> }.into_any()
    };
    Ok(visit.page(Section::Baseline, "Records", body).await)
}

/// `replaces` is the name of the saved record that `text` began from, or empty.
fn form(title: String, replaces: String, text: &str, based_on: i64) -> AnyView {
    let (with, text) = ([("replaces", replaces), ("based_on", based_on.to_string())], text_area(text));
    let hint = "TOML, in the format of Sayso’s own catalogue. It is saved only if each of its examples has the effects that it is listed under.";
    view! {
        <Panel title>
            <div class="p-4">
                <Form action=SaveRecord::PATH with>
                    <Field label="Record" hint>
                        <textarea class="typed record" name="text" rows="16" required spellcheck="false" autocapitalize="off" placeholder=EXAMPLE inner_html=text></textarea>
                    </Field>
                    <p><Button tone=Tone::Accent>"Check and save"</Button></p>
                </Form>
            </div>
        </Panel>
    }
    .into_any()
}

pub(in crate::ui) async fn records(visit: &Visit) -> Result<Vec<Row>, Failure> {
    let row = |name: String| {
        let remove = Control::new("Remove", RemoveRecord::PATH, &[("name", &name)]).toned(Tone::Deny);
        let href = format!("{PATH}?name={}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
        Row::new(&name, view! { <a href=href><Code text=name.clone() /></a> }).with(visit.owns_all().then_some(remove))
    };
    let rows = baseline(visit).await?.policy.records.into_keys().map(row).collect();
    Ok(Row::or_empty(rows, "No records yet", "An owner of every project writes one here, or starts from the card of an unknown program."))
}

/// Other changes to the baseline since `based_on` are kept, but one to this record refuses the save.
#[server(prefix = "/ui", endpoint = "save_record")]
async fn save_record(text: String, replaces: Option<String>, based_on: i64) -> Result<Done, Failure> {
    let (visit, id) = (Visit::current()?, ProjectId::baseline());
    visit.caller.everywhere(sayso_model::Role::Owner)?;
    // A browser posts each line break as CR LF.
    let (text, replaces) = (text.replace("\r\n", "\n"), replaces.unwrap_or_default());
    let name = check_record(&text).map_err(|error| Failure::invalid(format!("Nothing was saved: {error}")))?;
    let (Revision { number, mut policy, .. }, base) = (baseline(&visit).await?, super::revisions::numbered(&visit, &id, based_on).await?);
    if policy.records.remove(&replaces).as_ref() != base.policy.records.get(&replaces) {
        return Err(Failure::invalid(format!("Nothing was saved: the record of {replaces} has changed since you opened it. Copy your text, and reload.")));
    }
    if policy.records.insert(name.clone(), text).is_some() {
        return Err(Failure::invalid(format!("Nothing was saved: there is a record of {name} already. Open that one instead.")));
    }
    let saved = visit.projects().save_policy(&visit.caller, &id, &policy, Some(number)).await?;
    Ok(Done::notice(format!("Sayso knows `{name}` now, from revision {saved} of the baseline.")).then_go(PATH))
}

#[server(prefix = "/ui", endpoint = "remove_record")]
async fn remove_record(name: String) -> Result<Done, Failure> {
    let (visit, id) = (Visit::current()?, ProjectId::baseline());
    visit.caller.everywhere(sayso_model::Role::Owner)?;
    let Revision { number, mut policy, .. } = baseline(&visit).await?;
    if policy.records.remove(&name).is_none() {
        return Ok(Done::notice("That record was removed already."));
    }
    let saved = visit.projects().save_policy(&visit.caller, &id, &policy, Some(number)).await?;
    Ok(Done::notice(format!("Removed the record of `{name}`.")).undone_by(restore_control("Undo", &id, number, saved)))
}
