//! A tool call, laid out for a person to judge. Every field of its input is shown.

use leptos::prelude::*;
use sayso_model::{SUBJECTS, summary};
use serde_json::{Map, Value};
use sayso_policy::{Call, Decision, Kind, PLAN_TOOL, Verdict};

use super::{Code, Diff, Mark, Notice, Patch, Tone, markdown, shown};

/// The pairs of fields in which an edit gives the text before and after.
const REPLACEMENTS: [(&str, &str); 2] = [("old_string", "new_string"), ("old_text", "new_text")];

/// The parts of a command that were not allowed.
pub(crate) fn marks(verdict: &Verdict) -> Vec<Mark> {
    if verdict.routine && verdict.parts.iter().all(|part| part.decision == Decision::Ask) {
        // No part stands out.
        return Vec::new();
    }
    let stopped = verdict.parts.iter().filter(|part| part.decision != Decision::Allow);
    // Where one part has a cause of its own, `approve` on all the others would only drown it.
    let causes: Vec<_> = stopped.clone().filter(|part| part.code == verdict.code).collect();
    let parts = if causes.is_empty() { stopped.collect() } else { causes };
    parts.into_iter().filter_map(|part| Some((part.span.clone()?, part.decision.into()))).collect()
}

/// The whole call: a command with its `marks`, an edit as a diff, a plan as Markdown, and then all other fields.
#[component]
pub(crate) fn CallView(call: Call, #[prop(optional)] marks: Vec<Mark>) -> impl IntoView {
    let kind = call.kind();
    let mut fields = match call.input {
        Value::Object(fields) => fields,
        other => Map::from_iter([("input".to_owned(), other)]),
    };
    let mut blocks = Vec::new();
    if call.tool == PLAN_TOOL {
        blocks.extend(take(&mut fields, "plan").map(plan));
    } else if kind == Kind::Command {
        blocks.extend(take(&mut fields, "command").map(|text| view! { <Code text marks block=true /> }.into_any()));
    } else {
        let subject = SUBJECTS.into_iter().filter(|_| kind != Kind::Unknown).find_map(|field| take(&mut fields, field));
        blocks.extend(subject.map(|text| view! { <p class="font-semibold"><Code text /></p> }.into_any()));
        if call.tool == "apply_patch" {
            let patches = ["command", "patch", "input"].into_iter().filter_map(|field| take(&mut fields, field));
            blocks.extend(patches.map(|text| view! { <Patch text /> }.into_any()));
        } else if kind == Kind::Edit {
            blocks.extend(changes(&mut fields));
        }
    }
    blocks.extend(others(fields));
    view! { <div class="flex flex-col gap-2">{blocks}</div> }.into_any()
}

/// A call in one line. A path says nothing without its tool, and a command needs none.
#[component]
pub(crate) fn CallLine(call: Call) -> impl IntoView {
    let text = summary(&call);
    let tool = (call.command().is_none() && text != call.tool).then(|| format!("{} ", shown(&call.tool)));
    view! { {tool.map(|tool| view! { <span class="muted text-xs">{tool}</span> })}<Code text /> }.into_any()
}

/// Removes a field that holds text, so that it is not listed again with the others.
fn take(fields: &mut Map<String, Value>, name: &str) -> Option<String> {
    let text = fields.get(name)?.as_str().filter(|text| !text.is_empty())?.to_owned();
    fields.shift_remove(name);
    Some(text)
}

fn plan(text: String) -> AnyView {
    match markdown::to_html(&text) {
        Some(html) => view! { <div class="prose" inner_html=html></div> }.into_any(),
        None => view! { <Code text block=true /> }.into_any(),
    }
}

fn changes(fields: &mut Map<String, Value>) -> Vec<AnyView> {
    let mut blocks = replacements(fields);
    for name in ["content", "new_source"] {
        if let Some(new) = fields.get(name).and_then(Value::as_str).map(str::to_owned) {
            fields.shift_remove(name);
            blocks.push(whole_content(new));
        }
    }
    let edits = fields.get("edits").and_then(Value::as_array);
    let edits: Option<Vec<_>> = edits.and_then(|edits| edits.iter().map(|edit| edit.as_object().cloned()).collect());
    if let Some(edits) = edits {
        fields.shift_remove("edits");
        for mut edit in edits {
            blocks.extend(replacements(&mut edit));
            blocks.extend(others(edit));
        }
    }
    blocks
}

fn whole_content(new: String) -> AnyView {
    let lines = (!new.is_empty()).then(|| view! { <Diff old="" new=new.clone() /> });
    if new.trim().is_empty() {
        view! { {lines}<Notice tone=Tone::Deny>"This empties the file. Whatever is there now is lost."</Notice> }.into_any()
    } else {
        view! { {lines}<p class="hint">"This replaces whatever is there now."</p> }.into_any()
    }
}

fn replacements(fields: &mut Map<String, Value>) -> Vec<AnyView> {
    let diffs = REPLACEMENTS.into_iter().filter_map(|(before, after)| {
        let [old, new] = [before, after].map(|name| fields.get(name).and_then(Value::as_str).map(str::to_owned));
        let (old, new) = old.zip(new)?;
        fields.retain(|name, _| name != before && name != after);
        Some(view! { <Diff old new /> }.into_any())
    });
    diffs.collect()
}

fn others(fields: Map<String, Value>) -> Option<AnyView> {
    if fields.is_empty() {
        return None;
    }
    let rows = fields.into_iter().map(|(name, value)| {
        let text = match value {
            Value::String(text) if !text.is_empty() => text,
            other => format!("{other:#}"),
        };
        view! { <dt>{shown(&name)}</dt><dd><Code text /></dd> }
    });
    Some(view! { <dl class="facts">{rows.collect_view()}</dl> }.into_any())
}
