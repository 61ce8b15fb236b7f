//! The content of a card: what is at stake, the call, and what the agent was doing.

use leptos::prelude::*;
use sayso_model::{Ask, Entry, Filter, Role};
use sayso_policy::{self, Call, Decision, Kind, Verdict};

use super::card::{Answers, Card};
use super::{plan, remember};
use crate::ui::parts::{
    Badge, CallLine, CallView, Code, EffectBadges, FactList, Html, Notice, Reason, Tone, code_in_words, count, listed, marks, number,
    shown, weight,
};
use crate::ui::{Failure, Visit, sessions};

/// A command longer than this may not fit on the screen, so the card says how long it is.
const LONG_COMMAND: usize = 2000;
const EARLIER_CALLS: usize = 3;

/// With `whole`, an ask that was cut short is fetched in full.
pub(super) async fn card(visit: &Visit, ask: Ask, whole: bool) -> Result<Card, Failure> {
    let ask = if whole && ask.clipped { visit.gate().whole_ask(&visit.caller, &ask.id).await? } else { ask };
    let earlier = earlier_calls(visit, &ask).await?;
    let lifts = if plan::is_plan(&ask) { Some(plan::Lifts::read(visit, &ask.project_id).await?) } else { None };
    let role = visit.caller.role_over(&ask.readership());
    let answers = match &lifts {
        _ if role < Some(Role::Approver) => Answers::None,
        _ if ask.clipped => Answers::ReadFirst,
        Some(lifts) => Answers::Plan { can_lift: lifts.any() },
        None => Answers::Call { stop_asking: remember::controls(visit, &ask).await?.map(Html::of) },
    };
    let weight = ask.verdict.effects.iter().map(weight).max().unwrap_or_default();
    let is_readers = ask.person_id.as_ref().is_none_or(|id| *id == visit.person.id);
    let cause = lifts.map_or_else(|| cause(&ask), |lifts| lifts.view());
    let cause = (cause, crate::ui::editor::teaching_link(visit, &ask)).into_any();
    let hears_approval = hears_approval(&ask);
    Ok(Card { id: ask.id.clone(), weight, answers, hears_approval, body: Html::of(body(ask, is_readers, earlier, cause)) })
}

/// Whether a message that goes with an approval can reach the ask's agent.
pub(super) fn hears_approval(ask: &Ask) -> bool {
    sayso_machine::agents::Agent::named(&ask.agent).is_none_or(|agent| agent.takes_a_message_with_an_allow())
}

/// The session's last few calls that were decided before this one was asked, oldest first.
async fn earlier_calls(visit: &Visit, ask: &Ask) -> Result<Vec<Entry>, Failure> {
    let filter = Filter {
        project: Some(ask.project_id.clone()),
        session_id: Some(ask.session().to_owned()),
        // An ask and its answer are two rows, and other asks may be waiting beside this one.
        limit: Some(4 * EARLIER_CALLS as u32),
        ..Filter::default()
    };
    let mut entries = visit.insight().history_in_brief(&visit.caller, &filter).await?.items;
    entries.retain(|entry| entry.verdict.decision != Decision::Ask && entry.created_at <= ask.created_at);
    Ok(entries.into_iter().take(EARLIER_CALLS).rev().collect())
}

fn body(mut ask: Ask, is_readers: bool, earlier: Vec<Entry>, cause: AnyView) -> AnyView {
    let description = take_description(&mut ask);
    let call = Call::new(&ask.tool, std::mem::take(&mut ask.input));
    let (header, length, marks) = (header(&ask, &call, is_readers), length_notice(&ask, &call), marks(&ask.verdict));
    let words = |text: String| view! { <span class="spoken">{shown(&text)}</span> }.into_any();
    let facts = vec![
        ("Would lose", ask.loss.map(|text| shown(&text).into_any())),
        ("Pushes to", ask.push_target.map(|text| view! { <Code text /> }.into_any())),
        ("Agent says", description.map(words)),
        ("Task", ask.prompt.filter(|prompt| !prompt.trim().is_empty()).map(words)),
        ("Before this", (!earlier.is_empty()).then(|| earlier_list(earlier))),
    ];
    let warning = |text: String| view! { <Notice tone=Tone::Ask>{shown(&text)}</Notice> };
    let warnings = ask.verdict.warnings.into_iter().map(warning).collect_view();
    view! { {header}{length}<CallView call marks /><FactList facts />{cause}{warnings} }.into_any()
}

/// What the agent says of its own command. In any other tool's input, a description may be what is acted on.
fn take_description(ask: &mut Ask) -> Option<String> {
    let fields = ask.input.as_object_mut().filter(|_| Kind::of(&ask.tool) == Kind::Command)?;
    let text = fields.get("description")?.as_str()?.to_owned();
    fields.shift_remove("description");
    Some(text)
}

fn header(ask: &Ask, call: &Call, is_readers: bool) -> AnyView {
    let owner = if is_readers { String::new() } else { format!("{}’s ", ask.person) };
    let who = shown(&format!("{owner}{} {}", ask.agent, intent(call, &ask.verdict)));
    let (title, who) = match changes_to_files(call).or_else(|| ask.verdict.stake.clone()).filter(|_| !plan::is_plan(ask)) {
        Some(text) => (view! { <Reason text /> }.into_any(), Some(who)),
        None => (who.into_any(), None),
    };
    let code = |text: String| view! { <li><Code text /></li> };
    let session = ask.session();
    let left = ask.expires_at.timestamp().duration_since(jiff::Timestamp::now()).as_secs().max(0);
    let effects = ask.verdict.effects;
    view! {
        <header>
            <h2>{title}</h2>
            {(!plan::is_plan(ask)).then(|| view! { <EffectBadges effects /> })}
            <p class="countdown" role="timer">
                <span class="visually-hidden">"Time left before it is denied: "</span>
                <time datetime=ask.expires_at.to_string() data-as="countdown">{format!("{}:{:02}", left / 60, left % 60)}</time>
            </p>
            <ul class="origin">
                {who.map(|who| view! { <li>{who}</li> })}
                <li><a class="plain-link" href=format!("/projects/{}", ask.project_id)>{shown(&ask.project)}</a></li>
                {ask.branch.as_deref().map(|branch| view! { <li>"on "<Code text=branch /></li> })}
                {ask.cwd.clone().or_else(|| ask.root.clone()).map(code)}
                <li><a class="plain-link" href=sessions::url(&ask.project_id, session)>{sessions::short_name(session)}</a></li>
            </ul>
        </header>
    }
    .into_any()
}

/// Names every file of a patch that has several, those that it deletes first. The verdict's own words are about one file.
fn changes_to_files(call: &Call) -> Option<String> {
    const MOST_NAMED: usize = 3;
    let paths = Some(call.paths()).filter(|paths| paths.len() > 1 && call.kind() == Kind::Edit)?;
    let lines = call.input.as_object()?.values().filter_map(|value| value.as_str()).flat_map(str::lines);
    let deleted = Vec::from_iter(lines.filter_map(|line| Some(line.trim().strip_prefix("*** Delete File:")?.trim())));
    let changed = Vec::from_iter(paths.into_iter().filter(|path| !deleted.contains(path)));
    let clause = |(verb, paths): (&str, Vec<&str>)| match paths.len() {
        0 => None,
        1..=MOST_NAMED => Some(format!("{verb} {}", listed(&Vec::from_iter(paths.iter().map(|path| format!("`{path}`")))))),
        many => Some(format!("{verb} {}", count(many, "file"))),
    };
    let clauses = Vec::from_iter([("deletes", deleted), ("writes", changed)].into_iter().filter_map(clause));
    Some(format!("The patch {}.", clauses.join(", and ")))
}

fn intent(call: &Call, verdict: &Verdict) -> String {
    match call.kind() {
        _ if call.tool == sayso_policy::PLAN_TOOL => "has a plan".to_owned(),
        _ if verdict.code == sayso_policy::Code::NewHost => "is running code in the sandbox".to_owned(),
        Kind::Command if call.tool == "Bash" => "wants to run a command".to_owned(),
        Kind::Command => format!("wants to run a command with {}", call.tool),
        Kind::Edit if call.paths().len() > 1 => format!("wants to change {} files with {}", call.paths().len(), call.tool),
        Kind::Edit => format!("wants to change a file with {}", call.tool),
        _ => format!("wants to use {}", call.tool),
    }
}

fn length_notice(ask: &Ask, call: &Call) -> Option<AnyView> {
    let text = if ask.clipped {
        "This call is long, so only its start is shown.".to_owned()
    } else {
        let length = call.command().map(|command| command.chars().count()).filter(|length| *length > LONG_COMMAND)?;
        format!("This command is {} characters long. All of it is below, and the buttons follow it.", number(length))
    };
    Some(view! { <Notice tone=Tone::Ask>{text}</Notice> }.into_any())
}

fn earlier_list(entries: Vec<Entry>) -> AnyView {
    let line = |entry: Entry| {
        let denied = (entry.verdict.decision == Decision::Deny).then(|| view! { <Badge tone=Tone::Deny text="denied" />" " });
        let (href, call) = (format!("/history/{}", entry.id), Call::new(entry.tool, entry.input));
        view! { <li><a class="plain-link one-line block" href=href>{denied}<CallLine call /></a></li> }
    };
    view! { <ol class="earlier">{entries.into_iter().map(line).collect_view()}</ol> }.into_any()
}

/// Why a person is asked.
fn cause(Ask { verdict, session_id, .. }: &Ask) -> AnyView {
    let mut text = verdict.reason_for(sayso_policy::Audience::Person).into_owned();
    if verdict.code == sayso_policy::Code::NewHost && session_id.is_some() {
        text += " Approving opens it to this program for the rest of the session.";
    }
    let tone = if verdict.routine { Tone::Plain } else { Tone::Ask };
    view! { <p class="hint"><Badge tone text=code_in_words(verdict.code) />" "<Reason text /></p> }.into_any()
}
