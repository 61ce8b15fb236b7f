//! Carries one person's edits over to the revision that another saved meanwhile.

use serde_json::Value;
use sayso_policy::{Policy, PolicyError};

/// `theirs`, with each change from `base` to `mine` made again. Where both changed one value, mine stands.
pub(super) fn merge(base: &Policy, mine: &Policy, theirs: &Policy) -> Result<Policy, PolicyError> {
    let [base, mine, theirs] = [base, mine, theirs].map(|policy| serde_json::json!(policy));
    Policy::from_value(value("", &base, &mine, &theirs))
}

/// A key that is left out is null here.
fn value(key: &str, base: &Value, mine: &Value, theirs: &Value) -> Value {
    if mine == base {
        return theirs.clone();
    }
    // `tools` left out is every tool, and not an empty list.
    if theirs == base || key == "tools" && (mine.is_null() || theirs.is_null()) {
        return mine.clone();
    }
    if mine.is_object() || theirs.is_object() {
        let keys = [theirs, mine].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
        let merged = keys.map(|key| (key.clone(), value(key, &base[key], &mine[key], &theirs[key])));
        return Value::Object(merged.filter(|(_, value)| !value.is_null()).collect());
    }
    if mine.is_array() || theirs.is_array() {
        let [base, mine, theirs] = [base, mine, theirs].map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
        let kept = theirs.iter().filter(|rule| mine.contains(rule) || !base.contains(rule));
        let added = mine.iter().filter(|rule| !base.contains(rule) && !theirs.contains(rule));
        return kept.chain(added).cloned().collect();
    }
    mine.clone()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_each_person_added_removed_or_set_is_kept() {
        let [base, mine, theirs, merged] = [
            json!({"deny": ["a", "b"], "ask": ["x"], "approve": true, "approval_timeout": 10}),
            json!({"deny": ["b", "mine"], "approval_timeout": 20, "permissions": {"deny": ["Read"]}}),
            json!({"deny": ["a", "theirs"], "ask": ["x", "y"], "approve": true, "approval_timeout": 30,
                   "tools": [], "permissions": {"defaultMode": "plan"}}),
            json!({"deny": ["theirs", "mine"], "ask": ["y"], "approval_timeout": 20,
                   "tools": [], "permissions": {"defaultMode": "plan", "deny": ["Read"]}}),
        ]
        .map(|policy| Policy::from_value(policy).unwrap());
        assert_eq!(merge(&base, &mine, &theirs), Ok(merged));
    }
}
