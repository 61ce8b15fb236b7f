//! The kinds of control in the editor. Each shows one field of a group, and the form writes back what is typed.

use leptos::prelude::*;

use super::draft::Fields;
use super::state::Editor;
use crate::ui::parts::text_area;

/// The fields named `name[key]`.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub(super) name: &'static str,
    pub(super) fields: RwSignal<Fields>,
}

impl Group {
    pub(super) const fn draft(editor: Editor) -> Self {
        Self { name: "draft", fields: editor.draft }
    }

    fn field_name(self, key: &str) -> String {
        format!("{}[{key}]", self.name)
    }

    pub(super) fn text(self, key: &str) -> Memo<String> {
        let key = key.to_owned();
        Memo::new(move |_| self.fields.read().text(&key).to_owned())
    }

    /// A box for rules or commands, which no phone should correct.
    pub(super) fn lines(self, key: &'static str, example: &str) -> AnyView {
        let (text, placeholder) = (self.text(key), format!("e.g. {}", example.replace('\n', "\n     ")));
        let (rows, html) = text.with_untracked(|text| ((text.lines().count() + 1).clamp(2, 14), text_area(text)));
        let (id, name) = (format!("{}-{key}", self.name), self.field_name(key));
        view! { <textarea class="typed" id=id name=name rows=rows placeholder=placeholder spellcheck="false" autocapitalize="off" inner_html=html prop:value=text></textarea> }.into_any()
    }

    pub(super) fn line(self, key: &str, label: String, placeholder: &str) -> AnyView {
        let (text, placeholder) = (self.text(key), placeholder.to_owned());
        view! { <input name=self.field_name(key) value=text.get_untracked() prop:value=text aria-label=label placeholder=placeholder autocapitalize="off" /> }.into_any()
    }

    pub(super) fn hidden(self, key: &str) -> AnyView {
        view! { <input type="hidden" name=self.field_name(key) value=self.text(key) /> }.into_any()
    }

    /// `options` are values and their labels.
    pub(super) fn select(self, key: &str, label: String, options: &[(&'static str, &'static str)]) -> AnyView {
        let text = self.text(key);
        let option = |&(value, label): &(&'static str, &'static str)| view! { <option value=value selected=text.get_untracked() == value>{label}</option> };
        let options = options.iter().map(option).collect_view();
        view! { <select name=self.field_name(key) aria-label=label data-value=text prop:value=text>{options}</select> }
            .into_any()
    }

    pub(super) fn switch(self, key: &str, label: &'static str, meaning: &'static str) -> AnyView {
        let text = self.text(key);
        self.choice("checkbox", key, ("on", label, meaning), Signal::derive(move || !text.read().is_empty()))
    }

    /// A checkbox or a radio button, with its value, its label and what it means.
    pub(super) fn choice(
        self,
        kind: &'static str,
        key: &str,
        (value, label, meaning): Meaning,
        checked: Signal<bool>,
    ) -> AnyView {
        view! {
            <label class="choice">
                <input type=kind name=self.field_name(key) value=value checked=checked.get_untracked() prop:checked=checked />
                <span><span class="label">{label}</span>{(!meaning.is_empty()).then(|| view! { <span class="hint block">{meaning}</span> })}</span>
            </label>
        }
        .into_any()
    }
}

/// A value, its label and what it means.
pub(super) type Meaning = (&'static str, &'static str, &'static str);

/// A named control, with the advice on its key under it.
#[component]
pub(super) fn Setting(editor: Editor, key: &'static str, label: &'static str, children: Children) -> impl IntoView {
    let advice =
        Memo::new(move |_| editor.assessment.read().advice.get(key).cloned().unwrap_or_default().into_string());
    view! {
        <div class="setting" role="group" aria-label=format!("Setting {key}") data-key=key>
            <p class="setting-name"><label class="label" for=format!("draft-{key}")>{label}</label><code>{key}</code></p>
            {children()}
            <ul class="advice" id=format!("advice-{key}") inner_html=advice></ul>
        </div>
    }
    .into_any()
}
