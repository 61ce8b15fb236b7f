//! The tester: the verdict of the unsaved draft on a call that someone types.

use std::collections::BTreeSet;

use leptos::prelude::*;
use sayso_policy::Phase;

use super::action::{Action, ActionButton};
use super::controls::Group;
use super::draft::Fields;
use super::explain::Explanation;
use super::state::Editor;
use super::trial::{judge, known_tools};
use crate::ui::parts::{Panel, shown};

#[component]
pub(super) fn Tester(editor: Editor, trial: RwSignal<Fields>) -> impl IntoView {
    let group = Group { name: "try", fields: trial };
    let facts = editor.setting.read_value().around.facts.clone();
    let phases: Vec<_> = Phase::ALL
        .iter()
        .map(|phase| if *phase == Phase::Idle { ("", "No phase") } else { (phase.as_str(), phase.as_str()) })
        .collect();
    let tools = known_tools()
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|tool| view! { <option value=tool></option> })
        .collect_view();
    let tool = group.text("tool");
    let mut controls = vec![
        group.select("phase", "Phase".into(), &phases),
        group.line(
            "root",
            "The project’s directory".into(),
            facts.root.as_deref().unwrap_or("The project’s directory"),
        ),
        group.switch("pipe", "Pipe mode", ""),
    ];
    controls.extend((!facts.files.is_empty()).then(|| group.switch("without_files", "Without local files", "")));
    controls.extend(facts.can_confine.then(|| group.switch("without_sandbox", "Without a sandbox", "")));
    view! {
        <Panel title="Try a call" about="Judged by the draft, the baseline and the standing approvals.">
            <div class="settings tester">
                <div class="setting"><label class="label" for="try-text">"Command or path"</label>{group.lines("text", "npm test && git push")}</div>
                <div class="trial">
                    <input name="try[tool]" value=tool.get_untracked() prop:value=tool list="known-tools" placeholder="Bash" aria-label="Tool" autocapitalize="off" />
                    {controls}
                    <datalist id="known-tools">{tools}</datalist>
                </div>
                <p class="without-wasm"><ActionButton action=Action::Check>"Check"</ActionButton></p>
                <div id="verdict" aria-live="polite">{move || result(editor, &trial.read())}</div>
            </div>
        </Panel>
    }
    .into_any()
}

fn result(editor: Editor, trial: &Fields) -> AnyView {
    let hint = |text: &'static str| view! { <p class="hint">{text}</p> }.into_any();
    let Some(engine) = editor.engine.get() else { return hint("The draft is not a policy yet, so it judges nothing.") };
    match judge(&engine, trial, &editor.setting.read_value().around) {
        None => hint("Each part’s verdict and rule show here. Nothing is run or logged."),
        Some(Ok(verdict)) => view! { <Explanation verdict /> }.into_any(),
        Some(Err(problem)) => view! { <p class="problem">{shown(&problem)}</p> }.into_any(),
    }
}
