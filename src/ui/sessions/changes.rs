//! What a session's calls really did, from the results that its hook reported.

use std::collections::{HashMap, HashSet};

use leptos::prelude::*;
use sayso_model::{CHANGING_EFFECTS, CallResult, Entry, Page};
use sayso_policy::{Call, Decision, Kind};

use crate::ui::parts::{Badge, Code, Notice, Panel, Tone, number, shown, summary};

/// How many files, and how many calls, the summary names.
const MOST_NAMED: usize = 8;

pub(super) type Results = HashMap<i64, CallResult>;

/// Why Sayso cannot say all that an allowed call changed, if it cannot.
fn doubt(entry: &Entry, result: Option<&CallResult>) -> Option<&'static str> {
    let may_change = entry.verdict.decision == Decision::Allow && CHANGING_EFFECTS.iter().any(|effect| entry.verdict.effects.contains(*effect));
    match result.and_then(|result| result.changes.as_ref()) {
        _ if !may_change => None,
        None => Some("No report of what it changed"),
        Some(_) if Kind::of(&entry.tool) == Kind::Unknown => Some("Sayso cannot see what this tool did beyond the project’s files"),
        Some(_) => None,
    }
}

/// The files that these calls changed, and the calls of which that is not known.
pub(super) fn changed(pages: Vec<Page>, results: &Results) -> AnyView {
    let is_partial = pages.iter().any(|page| page.next_cursor.is_some());
    let mut entries: Vec<_> = pages.into_iter().flat_map(|page| page.items).collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.id));
    entries.dedup_by_key(|entry| entry.id);

    let (mut seen, mut files, mut unlisted) = (HashSet::new(), Vec::new(), 0);
    for (id, changes) in entries.iter().filter_map(|entry| Some((entry.id, results.get(&entry.id)?.changes.as_ref()?))) {
        for (verb, paths) in changes.lists() {
            files.extend(paths.first.iter().filter(|path| seen.insert(path.to_string())).map(|path| (id, Some(verb), path.clone())));
            unlisted += paths.count.saturating_sub(paths.first.len());
        }
    }
    files.sort_by_key(|(_, verb, _)| *verb != Some("deleted"));
    let has_calls = !entries.is_empty();
    entries.retain(|entry| doubt(entry, results.get(&entry.id)).is_some());
    let calls = entries.into_iter().map(|entry| (entry.id, None, summary(&Call::new(entry.tool, entry.input))));
    let calls: Vec<_> = calls.filter(|(.., text)| seen.insert(text.clone())).collect();

    let hint = |text: String| view! { <li class="hint">{text}</li> };
    let none = (files.is_empty() && calls.is_empty()).then(|| match (has_calls, is_partial) {
        (false, _) => hint("Nothing".into()),
        (true, false) => hint("No file of the project".into()),
        (true, true) => hint("No file, in its latest calls".into()),
    });
    let unknown = (!calls.is_empty()).then(|| hint("Sayso cannot know what these changed:".into()));
    let (files, calls) = (lines(files, unlisted, is_partial), lines(calls, 0, is_partial));
    view! { <Panel title="Changed"><ul class="earlier p-4">{files}{unknown}{calls}{none}</ul></Panel> }.into_any()
}

/// The first few, each with a link to its call, and how many more there are.
fn lines(all: Vec<(i64, Option<&'static str>, String)>, unlisted: usize, is_partial: bool) -> impl IntoView {
    let more = all.len().saturating_sub(MOST_NAMED) + unlisted;
    let rest = (more > 0).then(|| format!("And {}{} more", if is_partial { "at least " } else { "" }, number(more)));
    let line = |(id, verb, text): (i64, Option<&'static str>, String)| {
        let verb = verb.map(|verb| view! { <span class="muted text-xs">{format!("{verb} ")}</span> });
        view! { <li><a class="plain-link one-line block" href=format!("/history/{id}")>{verb}<Code text /></a></li> }
    };
    (all.into_iter().take(MOST_NAMED).map(line).collect_view(), rest.map(|text| view! { <li class="hint">{text}</li> }))
}

/// What undo does not cover, as the newest report says.
pub(super) fn uncovered(results: &Results) -> Option<AnyView> {
    let reports = results.iter().filter_map(|(id, result)| Some((id, result.changes.as_ref()?)));
    let (_, newest) = reports.max_by_key(|(id, _)| **id).filter(|(_, newest)| !newest.uncovered.is_empty())?;
    let lines = newest.uncovered.iter().map(|line| view! { <li>{shown(line)}"."</li> }).collect_view();
    Some(view! { <Notice tone=Tone::Ask><ul class="uncovered">{lines}</ul></Notice> }.into_any())
}

/// How one call ended and what it changed, for the line beneath it.
pub(super) fn outcome(entry: &Entry, result: Option<&CallResult>) -> Option<AnyView> {
    let status = result.and_then(|result| {
        let text = result.exit_status.map(|status| format!("exit status {status}")).or_else(|| result.failed.then(|| "failed".into()))?;
        Some(view! { <Badge tone=if result.failed { Tone::Deny } else { Tone::Plain } text /> }.into_any())
    });
    let changes = result.and_then(|result| result.changes.as_ref());
    let lists = changes.iter().flat_map(|changes| changes.lists());
    let mut parts: Vec<_> = lists.map(|(verb, paths)| view! { <span>{verb}" "<Code text=paths.to_string() /></span> }.into_any()).collect();
    let doubt = doubt(entry, result);
    if let Some(changes) = changes {
        let lost = (changes.lost.count > 0).then(|| view! { <Badge tone=Tone::Deny text="lost work" /> });
        let undo = format!("sayso undo {}", changes.undo_id);
        match parts.is_empty() {
            false => parts.push(view! { <span>{lost}" "<Code text=undo /></span> }.into_any()),
            true if doubt.is_none() => parts.push(view! { <span>"changed no file"</span> }.into_any()),
            true => {}
        }
    }
    parts.splice(..0, status);
    parts.extend(doubt.map(|doubt| view! { <span>{doubt}</span> }.into_any()));
    (!parts.is_empty()).then(|| view! { <p class="call-result hint">{parts}</p> }.into_any())
}
