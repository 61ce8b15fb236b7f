//! Reads any text as rules and as local files. The first line is what they are then matched against.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sayso_policy::{
    Call, Engine, Facts, LOCAL_FILES, List, Mode, Policy, Shell, effective, import_settings, import_toml, lint, to_toml,
};
use serde_json::json;

fuzz_target!(|text: &str| {
    let (subject, rest) = text.split_once('\n').unwrap_or(("ls", text));
    let input = json!({ "file_path": subject, "pattern": subject, "url": subject, "skill": subject });
    let mut calls = vec![Call::bash(subject), Call::new(subject, json!({}))];
    calls.extend(["Edit", "Glob", "WebFetch", "Skill"].map(|tool| Call::new(tool, input.clone())));
    let mut bare = Facts::at("/home/dev/shop");
    bare.home = Some("/home/dev".into());
    let mut with_files = bare.clone();
    with_files.files.extend(LOCAL_FILES.iter().take(2).map(|name| (name.to_string(), rest.to_owned())));

    // One list at a time has the rules, and the text's length chooses which.
    let list = List::ALL[text.len() % List::ALL.len()];
    let mode = if list == List::Allow { Mode::AllowList } else { Mode::AllowAll };
    let mut policy = Policy::default();
    (policy.mode, policy.shell) = (mode, Shell::Parsed);
    policy.list_mut(list).extend(rest.lines().map(String::from));

    let engine = Engine::new(&policy);
    for call in &calls {
        let (alone, narrowed) = (engine.judge(call, &bare), engine.judge(call, &with_files));
        assert!(narrowed.decision >= alone.decision, "a local file loosened the verdict");
    }
    lint(&policy);
    effective(&policy, &with_files.files);
    let _ = (Policy::from_json(rest), import_settings(&policy, rest), import_toml(&policy, rest));
    import_toml(&Policy::default(), &to_toml(&policy)).expect("what is written can be read");
});
