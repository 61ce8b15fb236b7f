//! Reading and writing policies.

use sayso_policy::{Policy, import_toml, starters, to_toml, visible};
use serde_json::json;

use crate::policy;

#[test]
fn a_bad_policy_is_refused_with_the_key_and_the_cause() {
    for (text, wanted) in [
        (r#"{"denny": []}"#, r#"unknown key "denny". Did you mean "deny"?"#),
        (r#"{"mode": "readonly"}"#, r#"mode: unknown value "readonly". Did you mean "read_only"?"#),
        (
            r#"{"permissions": {"default_mode": "plan"}}"#,
            r#"permissions: unknown key "default_mode". Did you mean "defaultMode"?"#,
        ),
        (
            r#"{"permissions": {"defaultMode": "auto"}}"#,
            r#"permissions.defaultMode: unknown value "auto". Use one of: default,"#,
        ),
        (r#"{"shell": "true"}"#, r#"shell: unknown value "true". Use false, "parsed" or true"#),
        (r#"{"deny": "sudo"}"#, r#"deny: invalid type: string "sudo", expected a list"#),
        (r#"{"deny": ["a", 1]}"#, "deny[1]: invalid type"),
        (r#"{"deny": ["sudo"], "deny": []}"#, "duplicate field `deny`"),
        (r#"{"approval_timeout": 0}"#, "approval_timeout: 0 is not between 1 and 3,600"),
        (r#"{"approval_timeout": 3601}"#, "approval_timeout: 3601 is not between"),
        (r#"{"permissions": []}"#, "permissions: must be an object"),
        ("[]", "a policy is a JSON object"),
        ("{\n\"deny\": [\"a\",]}", "not valid JSON: trailing comma at line 2"),
    ] {
        let error = Policy::from_json(text).unwrap_err().to_string();
        assert!(error.starts_with(wanted), "{text}: {error}");
    }
}

#[test]
fn a_list_holds_ten_thousand_rules_and_no_more() {
    assert!(Policy::from_value(json!({"permissions": {"ask": vec!["Bash"; 10_000]}})).is_ok());
    let error = Policy::from_value(json!({"permissions": {"ask": vec!["Bash"; 10_001]}})).unwrap_err();
    assert_eq!(error.to_string(), "permissions.ask: 10001 rules, but the limit is 10,000");
}

#[test]
fn a_policy_is_written_without_its_defaults_and_read_back_the_same() {
    assert_eq!(json!(policy(json!({"mode": "allow_all", "approval_timeout": 90, "permissions": {}}))), json!({}));
    assert_eq!(json!(policy(json!({"tools": [], "shell": true}))), json!({"shell": true, "tools": []}));
    for starter in starters() {
        let saved = format!("\u{feff}{}", serde_json::to_string_pretty(&starter.policy).unwrap().replace('\n', "\r\n"));
        assert_eq!(Policy::from_json(&saved).unwrap(), starter.policy);
    }
}

#[test]
fn the_project_half_survives_a_trip_through_toml() {
    let original = policy(json!({
        "mode": "allow_list", "shell": "parsed", "approve": true, "tools": [],
        "allow": ["say \"hi\" \\ 'there'", "git *"], "deny": ["sudo"], "ask": ["é *"],
    }));
    let import = import_toml(&Policy::default(), &to_toml(&original)).unwrap();
    assert_eq!((import.policy, import.skipped), (original, Vec::new()));
}

#[test]
fn hidden_characters_are_shown_as_escapes() {
    assert_eq!(visible("a\u{202e}b\u{1b}[2J\r\u{200b}\u{a0}"), r"a\u{202e}b\u{1b}[2J\r\u{200b}\u{a0}");
    assert_eq!(visible("é\t中\n"), "é\t中\n");
}
