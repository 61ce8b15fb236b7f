//! The tester: the verdict of the unsaved draft on a call that someone types.

use leptos::prelude::*;
use sayso_policy::Phase;

use super::action::{ActionButton, EditorAction};
use super::controls::Group;
use super::draft::Fields;
use super::state::Editor;
use crate::ui::parts::{Panel, shown};

#[component]
pub(super) fn Tester(editor: Editor, trial: RwSignal<Fields>) -> impl IntoView {
    let group = Group { name: "try", fields: trial };
    let props = editor.props.get_value();
    let verdict = Memo::new(move |_| editor.assessment.read().verdict.clone().into_string());
    let problem = Memo::new(move |_| shown(&editor.assessment.read().problem));
    let phases: Vec<_> = Phase::ALL
        .iter()
        .map(|phase| if *phase == Phase::Idle { ("", "No phase") } else { (phase.as_str(), phase.as_str()) })
        .collect();
    let tools = props.tools.into_iter().map(|tool| view! { <option value=tool></option> }).collect_view();
    let tool = group.text("tool");
    let mut controls = vec![
        group.select("phase", "Phase".into(), &phases),
        group.line(
            "root",
            "The project’s directory".into(),
            props.root.as_deref().unwrap_or("The project’s directory"),
        ),
        group.switch("pipe", "Pipe mode", ""),
    ];
    controls.extend(props.has_local_files.then(|| group.switch("without_files", "Without local files", "")));
    controls.extend(props.can_confine.then(|| group.switch("without_sandbox", "Without a sandbox", "")));
    view! {
        <Panel title="Try a call" about="Judged by the draft, the baseline and the standing approvals, with the scripts that recent calls ran.">
            <div class="settings tester">
                <div class="setting"><label class="label" for="try-text">"Command or path"</label>{group.lines("text", "npm test && git push")}</div>
                <div class="trial">
                    <input name="try[tool]" value=tool.get_untracked() prop:value=tool list="known-tools" placeholder="Bash" aria-label="Tool" autocapitalize="off" />
                    {controls}
                    <datalist id="known-tools">{tools}</datalist>
                </div>
                <p class="without-wasm"><ActionButton action=EditorAction::Check>"Check"</ActionButton></p>
                <div id="verdict" aria-live="polite"><div inner_html=verdict></div><p class="problem" hidden=move || problem.read().is_empty()>{problem}</p></div>
            </div>
        </Panel>
    }
    .into_any()
}
