//! The form's three parts: the effects, the rules, and every other key of the policy.

use leptos::prelude::*;
use sayso_policy::Effect;

use super::controls::{Group, Meaning, Setting};
use super::draft::{ALLOW_MODE, RECORDS, SHELL_UNCHOSEN, effect_key, note_keys};
use super::state::Editor;
use crate::ui::parts::{Code, Notice, Panel, Tone, capitalised, count};

const TREATMENTS: &[(&str, &str)] = &[
    ("", "Not set"),
    ("allow", "Allow"),
    ("confine_or_allow", "Confine or allow"),
    ("confine", "Confine"),
    ("ask", "Ask"),
    ("deny", "Deny"),
];
const OFFLINE: &str = "Seconds that hooks may judge by this policy while the server is out of reach";
const MODES: &[Meaning] = &[
    ("allow_all", "Any command", "The effects and rules above decide."),
    ("allow_list", "Allow list", "Deny every command that Allow does not list."),
    ("read_only", "Read only", "No commands and no edits."),
];
const SHELLS: &[Meaning] = &[
    ("false", "Refuse", "Deny any command with pipes, quotes or other syntax."),
    ("parsed", "Parsed", "Judge every command inside it. Recommended."),
    ("true", "Unchecked", "Reduces both lists to suggestions."),
];
const DEFAULT_MODES: &[(&str, &str)] = &[
    ("", "Allow it"),
    ("default", "default: reads pass, and the rest asks"),
    ("acceptEdits", "acceptEdits: reads and edits pass, and the rest asks"),
    ("dontAsk", "dontAsk: reads pass, and the rest is denied"),
    ("plan", "plan: edits and commands are denied, and the rest asks"),
    ("bypassPermissions", "bypassPermissions: allow it"),
];

#[component]
pub(super) fn Effects(editor: Editor) -> impl IntoView {
    let counts = editor.props.read_value().effect_counts.clone();
    let row = |(&effect, calls): (&Effect, usize)| {
        view! {
            <li class="effect">
                <p><strong>{capitalised(effect.as_str())}</strong>" "<span class="muted">{effect.summary()}</span></p>
                <p class="hint"><Code text=effect.example() /></p>
                <p class="hint figures">{count(calls, "call")}</p>
                {Group::draft(editor).select(&effect_key(effect), format!("Effect {effect}"), TREATMENTS)}
            </li>
        }
    };
    let rows = Effect::ALL.iter().zip(counts).map(row).collect_view();
    let about = "A call’s strictest effect decides it. Confine runs it in a sandbox, and asks if there is none; Confine or allow lets it run then. Counts are last week’s.";
    view! { <Panel title="What a call does" about><ul>{rows}</ul></Panel> }.into_any()
}

#[component]
pub(super) fn Rules(editor: Editor) -> impl IntoView {
    let draft = Group::draft(editor);
    let list =
        |key, label, example| view! { <Setting editor key label>{draft.lines(key, example)}</Setting> }.into_any();
    let lists = vec![
        list("allow", "Allow", "git push origin *\nEdit(~/notes/**)"),
        list("ask", "Ask", "npm install *\nEdit(migrations/**)"),
        list("deny", "Deny", "sudo\nRead(./.env)"),
    ];
    let about = "One a line: a command, where a last * is any ending, or a tool rule as in Claude Code. Deny beats ask, ask beats allow, and all beat the effects.";
    view! { <Panel title="Rules" about><div class="settings">{lists}{draft.hidden(ALLOW_MODE)}{draft.hidden(RECORDS)}<ShellSetting editor /></div></Panel> }.into_any()
}

#[component]
fn ShellSetting(editor: Editor) -> impl IntoView {
    let (draft, typed) = (Group::draft(editor), Group::draft(editor).text("shell"));
    // A first rule may have chosen for the person.
    let chosen = Memo::new(move |_| {
        editor.policy.read().as_ref().map_or_else(|_| typed.get(), |policy| policy.shell.to_string())
    });
    view! {
        <Setting editor key="shell" label="Shell syntax, for rules written as commands">
            {draft.hidden(SHELL_UNCHOSEN)}
            {options(draft, "shell", SHELLS, chosen)}
            <div class="shell-warning">
                <Notice tone=Tone::Deny>
                    "This reduces both lists to suggestions: rules see only the leading words, so "
                    <Code text="npm test; sudo rm -rf /" />" passes a rule for "<Code text="npm" />"."
                </Notice>
            </div>
        </Setting>
    }
    .into_any()
}

#[component]
pub(super) fn OtherSettings(editor: Editor) -> impl IntoView {
    let draft = Group::draft(editor);
    let setting = |key, label, control: AnyView| view! { <Setting editor key label>{control}</Setting> }.into_any();
    // These keys do nothing in the baseline, so there they have no control.
    let is_baseline = editor.props.read_value().project.is_baseline();
    let in_project = |key, control: AnyView| if is_baseline { draft.hidden(key) } else { control };
    let unmatched = "When neither a rule nor an effect decides";
    let settings = vec![
        setting(
            "permissions.defaultMode",
            unmatched,
            draft.select("permissions.defaultMode", unmatched.into(), DEFAULT_MODES),
        ),
        setting("mode", "Which commands may run at all", options(draft, "mode", MODES, draft.text("mode"))),
        draft.switch(
            "approve",
            "Ask before anything that edits, writes or runs",
            "No allow rule lifts this. Reads are never interrupted.",
        ),
        in_project(
            "approve_in_pipe_mode",
            draft.switch(
                "approve_in_pipe_mode",
                "In pipe mode, allow what would be asked",
                "For CI tokens. Opaque commands and protected files still ask.",
            ),
        ),
        in_project(
            "phase_lifts_deny",
            draft.switch(
                "phase_lifts_deny",
                "An approved plan lifts the tool deny rules too",
                "Rules written as commands hold whatever the phase.",
            ),
        ),
        draft.switch("only_tools", "Offer only some tools", "Every other tool is denied, future ones too."),
        setting("tools", "Offered tools", draft.lines("tools", "Read\nGrep\nBash")),
        in_project(
            "approval_timeout",
            setting(
                "approval_timeout",
                "Seconds until an unanswered ask is denied",
                draft.line("approval_timeout", "Seconds until an unanswered ask is denied".into(), "90"),
            ),
        ),
        setting(
            "directories",
            "More directories that count as the project",
            draft.lines("directories", "~/shared-libs"),
        ),
        setting(
            "grants",
            "What code in the sandbox may also reach",
            draft.lines("grants", "socket:/var/run/docker.sock\nwrite:~/.local/share/shop\nhost:db.example.com:5432"),
        ),
        setting(
            "offline",
            OFFLINE,
            draft.line("offline", OFFLINE.into(), if is_baseline { "as each project says" } else { "none" }),
        ),
        setting("notes", "Notes for an agent that a rule stops", notes(draft)),
    ];
    view! { <Panel title="Other settings"><div class="settings">{settings}</div></Panel> }.into_any()
}

fn options(draft: Group, key: &'static str, meanings: &[Meaning], chosen: Memo<String>) -> AnyView {
    let option = |&meaning: &Meaning| {
        draft.choice("radio", key, meaning, Signal::derive(move || chosen.read() == meaning.0.to_owned()))
    };
    view! { <div class="options">{meanings.iter().map(option).collect_view()}</div> }.into_any()
}

/// There is always a blank row after the last note.
fn notes(draft: Group) -> AnyView {
    let rows = Memo::new(move |_| draft.fields.read().notes().last().map_or(1, |(row, ..)| row + 2));
    let row = move |row: usize| {
        let [rule, text] = note_keys(row);
        vec![
            draft.line(&rule, format!("Rule of note {}", row + 1), "e.g. npm"),
            draft.line(&text, format!("Text of note {}", row + 1), "e.g. Use pnpm here."),
        ]
    };
    view! { <div class="notes"><For each=move || 0..rows.get() key=|row| *row children=row /></div> }.into_any()
}
