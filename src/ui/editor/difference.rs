//! How two policies differ, a line for each rule or setting.

use std::collections::HashSet;

use leptos::prelude::*;
use sayso_policy::Policy;
use serde_json::Value;

use crate::ui::parts::shown;

/// What `new` drops from `old` and adds to it, key by key.
pub(super) fn policy_diff(old: &Policy, new: &Policy) -> AnyView {
    let [old, new] = [old, new].map(|policy| lines("", serde_json::json!(policy)));
    let [removed, added] = [(&old, &new), (&new, &old)].map(|(own, other)| {
        let other: HashSet<_> = other.iter().collect();
        own.iter().filter(|line| !other.contains(line)).map(|line| shown(line)).collect::<Vec<_>>()
    });
    let reordered = (removed.is_empty() && added.is_empty())
        .then(|| view! { <div>"The same rules, in another order or number."</div> });
    let removed = removed.into_iter().map(|line| view! { <del>{line}</del> }).collect_view();
    let added = added.into_iter().map(|line| view! { <ins>{line}</ins> }).collect_view();
    view! { <div class="diff">{removed}{added}{reordered}</div> }.into_any()
}

/// Such as `permissions.deny: "WebFetch"`.
fn lines(key: &str, value: Value) -> Vec<String> {
    let inner = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
    match value {
        Value::Object(fields) => fields.into_iter().flat_map(|(name, value)| lines(&inner(&name), value)).collect(),
        Value::Array(items) if !items.is_empty() => items.into_iter().flat_map(|item| lines(key, item)).collect(),
        other => vec![format!("{key}: {other}")],
    }
}
