//! What a draft would have done to past calls, as Markdown that reads well in a terminal and in a pull request.

use sayso_model::{Replayed, ReplayedCall};
use sayso_policy::{Call, Decision, Policy};

use super::Target;
use crate::cli::output::{json_line, one_line, say, subject};

/// Keeps the report within the 65,536 characters of a comment on GitHub.
const MOST_LISTED: usize = 100;
const LONGEST_LINE: usize = 300;

pub(super) fn run(draft: &Policy, as_json: bool, target: &Target) -> anyhow::Result<()> {
    let api = target.access.person()?;
    let replayed: Replayed = api.post(&format!("/projects/{}/replay", target.find(&api, false)?.0), draft)?;
    Ok(say(if as_json { json_line(&replayed)? } else { report(&replayed) })?)
}

fn report(Replayed { calls, changes }: &Replayed) -> String {
    let total = |changes: &[ReplayedCall]| changes.iter().map(|change| change.times).sum::<usize>();
    let mut lines = vec![format!("Calls replayed: {calls}. Decided differently: {}.", total(changes))];
    let groups = Vec::from_iter(changes.chunk_by(|a, b| shift(a) == shift(b)));
    for group in &groups {
        let ([from, to], room) = (shift(&group[0]), MOST_LISTED / groups.len());
        let looser = if to < from { ", which is looser" } else { "" };
        let [from, to] =
            [from, to].map(|(decision, is_confined)| if is_confined { "confine" } else { decision.as_str() });
        lines.push(format!("\n**From {from} to {to}{looser}: {}**\n", total(group)));
        lines.extend(group.iter().take(room).map(line));
        lines.extend((group.len() > room).then(|| format!("\nAnd {} more, which --json lists.", group.len() - room)));
    }
    lines.join("\n")
}

/// The decision before and after, each with whether the call is confined.
const fn shift(change: &ReplayedCall) -> [(Decision, bool); 2] {
    [(change.from, change.from_confined), (change.to, change.to_confined)]
}

/// The indent makes this a Markdown code block, where an agent's text can neither link nor mention anyone.
fn line(ReplayedCall { tool, input, times, .. }: &ReplayedCall) -> String {
    let call = one_line(&format!("{tool}: {}", subject(&Call::new(tool, input.clone()))));
    format!("    {times:>4} × {}", String::from_iter(call.chars().take(LONGEST_LINE)))
}
