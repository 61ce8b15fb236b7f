//! Carries one person's edits over to the revision that another saved meanwhile.

use std::collections::BTreeMap;

use sayso_policy::Policy;
use serde_json::{Value, json};

/// A key that both people set, to different values. A key that is left out is null here.
#[derive(Debug, PartialEq)]
pub(super) struct Clash {
    pub(super) key: String,
    pub(super) mine: Value,
    pub(super) theirs: Value,
}

/// `theirs`, with each change from `base` to `mine` made again. `keep_mine` settles clashes by key, and the error is the
/// first clash that it leaves open.
pub(super) fn merge(base: &Policy, mine: &Policy, theirs: &Policy, keep_mine: &BTreeMap<String, bool>) -> Result<Value, Box<Clash>> {
    value("", [&json!(base), &json!(mine), &json!(theirs)], keep_mine)
}

fn value(key: &str, [base, mine, theirs]: [&Value; 3], keep_mine: &BTreeMap<String, bool>) -> Result<Value, Box<Clash>> {
    if mine == base || mine == theirs {
        return Ok(theirs.clone());
    } else if theirs == base {
        return Ok(mine.clone());
    } else if mine.is_object() || theirs.is_object() {
        let mut merged = serde_json::Map::new();
        for name in [theirs, mine].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys()) {
            let path = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
            let field = value(&path, [&base[name], &mine[name], &theirs[name]], keep_mine)?;
            merged.extend((!field.is_null()).then(|| (name.clone(), field)));
        }
        return Ok(merged.into());
    }
    // `tools` left out means every tool, and not an empty list.
    if (mine.is_array() || theirs.is_array()) && !(key == "tools" && (mine.is_null() || theirs.is_null())) {
        let [base, mine, theirs] = [base, mine, theirs].map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
        let kept = theirs.iter().filter(|rule| mine.contains(rule) || !base.contains(rule));
        let added = mine.iter().filter(|rule| !base.contains(rule) && !theirs.contains(rule));
        return Ok(kept.chain(added).cloned().collect());
    }
    match keep_mine.get(key) {
        Some(true) => Ok(mine.clone()),
        Some(false) => Ok(theirs.clone()),
        None => Err(Box::new(Clash { key: key.to_owned(), mine: mine.clone(), theirs: theirs.clone() })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_each_person_added_removed_or_set_is_kept_and_a_clash_is_asked_about() {
        let [base, mine, theirs, merged] = [
            json!({"deny": ["a", "b"], "ask": ["x"], "approve": true, "approval_timeout": 10}),
            json!({"deny": ["b", "mine"], "approval_timeout": 20, "permissions": {"deny": ["Read"]}}),
            json!({"deny": ["a", "theirs"], "ask": ["x", "y"], "approve": true, "approval_timeout": 30,
                   "tools": [], "permissions": {"defaultMode": "plan"}}),
            json!({"deny": ["theirs", "mine"], "ask": ["y"], "approval_timeout": 20,
                   "tools": [], "permissions": {"defaultMode": "plan", "deny": ["Read"]}}),
        ]
        .map(|policy| Policy::from_value(policy).unwrap());
        let clash = merge(&base, &mine, &theirs, &BTreeMap::new()).unwrap_err();
        assert_eq!(*clash, Clash { key: "approval_timeout".into(), mine: json!(20), theirs: json!(30) });
        let settled = merge(&base, &mine, &theirs, &[(clash.key, true)].into()).unwrap();
        assert_eq!(Policy::from_value(settled), Ok(merged));
    }
}
