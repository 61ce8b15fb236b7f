//! "Stop asking": the widths that a card offers, and approving with one.

use leptos::prelude::*;
use sayso_model::{Ask, AskId, NewAnswer, NewStanding, ProjectId, Reach, Role, Ruling, Span};
use sayso_policy::{Code, Effect, Grant, Kind, Layer, Policy, Treatment, Width, WidthKind};

use crate::ui::editor::{read_lines, restore_control, write_lines};
use crate::ui::parts::{Reason, listed, shown, text_area};
use crate::ui::{Done, Failure, Visit};

const SPANS: [(&str, &str); 3] = [("session", "For this session"), ("hour", "For an hour"), ("always", "Always")];

/// The width that adds to the policy's `grants`.
pub(super) const GRANT: &str = "grant";

/// The fields and buttons of the form, narrowest width first. `None` if nothing could stop such asks.
pub(super) async fn controls(visit: &Visit, ask: &Ask) -> Result<Option<AnyView>, Failure> {
    let effects = effects_to_allow(visit, ask).await?;
    let for_all = visit.projects().may_approve_for_all(&visit.caller, &ask.project_id).await?;
    let is_own = is_own(visit, ask);
    // Nothing that this person may make would answer another's agent.
    if !is_own && !for_all {
        return Ok(None);
    }
    let by_rules = ask.widths.iter().map(|width| {
        let (label, covers) = coverage(ask, width);
        let controls = view! { <p class="hint">{covers}</p>{rules_and_spans(ask, width, label)} };
        (width.kind.as_str(), label.to_owned(), controls.into_any())
    });
    let by_effect = (!effects.is_empty()).then(|| {
        let controls = view! {
            <p class="hint">"This changes the project’s policy, for every agent and from now on."</p>
            <p><button class="button">"Allow it in the policy"</button></p>
        };
        ("effect", format!("Every call whose effect is {}", names(&effects)), controls.into_any())
    });
    let by_grant = may_grant(visit, ask).await?.then(|| {
        let controls = view! {
            <p class="hint">"This adds to the project’s policy, under "<code>"grants"</code>". The code still runs in the sandbox."</p>
            <p><button class="button">"Grant it to the project"</button></p>
        };
        (GRANT, format!("Let this project’s code {}", grants_in_words(ask)), controls.into_any())
    });
    let widths = by_grant.into_iter().chain(by_rules).chain(by_effect).enumerate().map(|(place, (name, label, controls))| {
        view! {
            <div class="width">
                <label class="choice"><input type="radio" name="width" value=name checked={place == 0} /><Reason text=label /></label>
                <div class="width-controls">{controls}</div>
            </div>
        }
    });
    let widths: Vec<_> = widths.collect();
    let reach = (for_all && !ask.widths.is_empty()).then(|| reach_choice((!is_own).then_some(&ask.person)));
    Ok((!widths.is_empty()).then(|| (reach, widths).into_any()))
}

fn is_own(visit: &Visit, ask: &Ask) -> bool {
    ask.person_id.as_ref() == Some(&visit.person.id)
}

/// A width's name, and all that it would approve.
fn coverage(ask: &Ask, Width { kind, rules }: &Width) -> (&'static str, &'static str) {
    let is_form = *kind == WidthKind::Form;
    match Kind::of(&ask.tool) {
        _ if *kind == WidthKind::Exact => ("This exact call", "Only with the same input, directory and target, and the same text in any script that it runs."),
        Kind::Command if is_form => ("Calls of this form", "With any words in place of a *, in any directory and on any branch."),
        Kind::Command => ("These commands, anywhere", "On any branch, with any input, and whatever their scripts hold. One that names a relative path is covered only in the checkout’s root."),
        Kind::Edit if is_form => ("Any change in this directory", "By any tool, to any file under it, emptying or deleting one too."),
        Kind::Edit => ("Any change to this file", "By any tool, emptying or deleting it too."),
        Kind::Read if is_form => ("Any read in this directory", "By any tool, of any file under it."),
        Kind::Read => ("Any read of this path", "By any tool."),
        _ if rules.iter().all(|rule| rule.starts_with("WebFetch(domain:")) => ("Any page of this host", "Whatever its path and query."),
        _ if rules.iter().all(|rule| rule.contains('(')) => ("Any use of this tool with this name", "Whatever the rest of its input."),
        _ => ("Any use of this tool", "Whatever its input."),
    }
}

/// `other` is the person whose agent asks, if that is not the reader. That person's agents are the default.
fn reach_choice(other: Option<&String>) -> AnyView {
    let narrow = other.map_or(("own", "Only my agents".to_owned()), |name| ("person", format!("Only {}’s agents", shown(name))));
    let choice = |(value, label): (&'static str, String)| {
        view! { <label class="choice"><input type="radio" name="reach" value=value checked={value != "project"} autocomplete="off" />{label}</label> }
    };
    let choices = [narrow, ("project", "Everyone’s agents in this project".to_owned())].into_iter().map(choice).collect_view();
    view! { <div class="reach" role="radiogroup" aria-label="Whose agents">{choices}</div> }.into_any()
}

fn rules_and_spans(ask: &Ask, Width { kind, rules }: &Width, label: &str) -> AnyView {
    let spans = SPANS.into_iter().skip(usize::from(ask.session_id.is_none()));
    let buttons = spans.map(|(span, label)| view! { <button class="button" name="span" value=span>{label}</button> });
    let (name, lines) = (format!("rules[{kind}]"), write_lines(rules).trim_end().to_owned());
    let field = if *kind == WidthKind::Exact {
        view! { <input type="hidden" name=name value=lines /> }.into_any()
    } else {
        let (label, lines) = (format!("Rules for {}", label.to_lowercase()), text_area(&lines));
        view! { <textarea class="typed" name=name aria-label=label rows=rules.len() spellcheck="false" autocapitalize="off" inner_html=lines></textarea> }.into_any()
    };
    view! { {field}<div class="flex flex-wrap gap-2">{buttons.collect_view()}</div> }.into_any()
}

/// The call's effects that the project's own policy asks about, if that is the only cause and the reader may change it.
async fn effects_to_allow(visit: &Visit, ask: &Ask) -> Result<Vec<Effect>, Failure> {
    let verdict = &ask.verdict;
    let by_effect_alone = verdict.routine && verdict.code == Code::Effect && verdict.layer == Some(Layer::Permissions);
    if !by_effect_alone || visit.person.roles.in_project(&ask.project_id) < Some(Role::Owner) {
        return Ok(Vec::new());
    }
    let policy = visit.projects().policy(&visit.caller, &ask.project_id).await?.policy;
    let asks = |effect: &Effect| matches!(policy.effects.get(effect), Some(Treatment::Ask | Treatment::Confine));
    Ok(verdict.effects.iter().filter(asks).collect())
}

fn names(effects: &[Effect]) -> String {
    listed(&effects.iter().map(|effect| format!("`{effect}`")).collect::<Vec<_>>())
}

/// Approves the call and makes standing approvals, unless they would not have answered it.
pub(super) async fn by_rules(visit: &Visit, id: &AskId, message: Option<String>, lines: &str, span: Span, reach: Reach) -> Result<Done, Failure> {
    let rules = read_lines(lines);
    // An ask that has ended, or is not the reader's to answer, is left to `answer`, which says so.
    let ask = visit.gate().pending_ask(&visit.caller, id).await?;
    if let Some(ask) = &ask
        && visit.caller.over(&ask.readership(), Role::Approver).is_ok()
        && ask.widths.iter().all(|offered| offered.rules != rules)
        && !visit.gate().rules_cover(&visit.caller, ask, &rules).await?
    {
        return Err(Failure::invalid("These rules do not cover this call, so it would be asked about again. Nothing was approved."));
    }
    let answer = NewAnswer { message, standing: Some(NewStanding { rules, span, reach, person_id: None }), ..NewAnswer::of(Ruling::Allow) };
    visit.gate().answer(&visit.caller, id, answer).await?;
    Ok(Done::notice("Approved. You can revoke the rule under Standing."))
}

/// Approves the call, and allows its effects in the project's policy.
pub(super) async fn by_effect(visit: &Visit, id: &AskId, message: Option<String>) -> Result<Done, Failure> {
    let ask = visit.gate().whole_ask(&visit.caller, id).await?;
    let effects = effects_to_allow(visit, &ask).await?;
    if effects.is_empty() {
        return Err(Failure::invalid("Allowing an effect would not stop this ask, or is not yours to do. Nothing was approved."));
    }
    let allow = |policy: &mut Policy| policy.effects.extend(effects.iter().map(|effect| (*effect, Treatment::Allow)));
    approve_and_change(visit, &ask, message, allow, format!("The policy now allows {}.", names(&effects))).await
}

/// Whether the call asks for grants, and the reader may give them to its project.
async fn may_grant(visit: &Visit, ask: &Ask) -> Result<bool, Failure> {
    if ask.verdict.grants.is_empty() || visit.person.roles.in_project(&ask.project_id) < Some(Role::Owner) {
        return Ok(false);
    }
    // Where the baseline confines, only its own grants count.
    let baseline = visit.projects().policy(&visit.caller, &ProjectId::baseline()).await?.policy;
    Ok(!baseline.effects.values().any(|treatment| treatment.confines()))
}

fn grants_in_words(ask: &Ask) -> String {
    listed(&Vec::from_iter(ask.verdict.grants.iter().map(Grant::in_words)))
}

/// Approves the call, and adds what it asks for to the `grants` of the project's policy.
pub(super) async fn by_grant(visit: &Visit, id: &AskId, message: Option<String>) -> Result<Done, Failure> {
    let ask = visit.gate().whole_ask(&visit.caller, id).await?;
    if !may_grant(visit, &ask).await? {
        return Err(Failure::invalid("This ask wants no grant, or that is not yours to give. Nothing was approved."));
    }
    let grant = |policy: &mut Policy| policy.grants.extend(ask.verdict.grants.iter().cloned());
    approve_and_change(visit, &ask, message, grant, format!("This project’s code may now {}.", grants_in_words(&ask))).await
}

async fn approve_and_change(visit: &Visit, ask: &Ask, message: Option<String>, change: impl FnOnce(&mut Policy), changed: String) -> Result<Done, Failure> {
    let mut saved = visit.projects().policy(&visit.caller, &ask.project_id).await?;
    change(&mut saved.policy);
    saved.policy.validate().and_then(|()| saved.policy.check_rules()).map_err(Failure::invalid)?;
    visit.gate().answer(&visit.caller, &ask.id, NewAnswer { message, ..NewAnswer::of(Ruling::Allow) }).await?;
    let number = visit.projects().save_policy(&visit.caller, &ask.project_id, &saved.policy, Some(saved.number)).await?;
    Ok(Done::notice(format!("Approved. {changed}")).undone_by(restore_control("Undo", &ask.project_id, saved.number, number)))
}
