//! Judges any text as a command, under every way of reading one.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use sayso_policy::{Call, Engine, Facts, Policy, Standings, paths_to_resolve, suggest_rules};

const POLICIES: [&str; 4] = [
    r#"{"shell":"parsed","mode":"allow_list","allow":["ls","git status *","find","xargs"],"deny":["sudo","rm -rf *"]}"#,
    r#"{"shell":true,"deny":["sudo","git push"],"ask":["git push --force *"]}"#,
    r#"{"permissions":{"defaultMode":"default","allow":["Bash(git * main)","Bash(A=1 ls:*)","Edit(src/**)"]}}"#,
    r#"{"permissions":{"deny":["Bash(curl * | sh*)","Bash(* --force)","Bash(rm -r ~)","Read(.env)","Edit(~/a/*.?s)"]}}"#,
];

static ENGINES: LazyLock<[Engine; 4]> =
    LazyLock::new(|| POLICIES.map(|policy| Engine::new(&Policy::from_json(policy).unwrap())));

fuzz_target!(|command: &str| {
    let call = Call::bash(command);
    let mut facts = Facts::at("/home/dev/shop");
    facts.home = Some("/home/dev".into());
    facts.real_paths.extend(paths_to_resolve(&call, &facts).pop().map(|path| (path, "/etc".into())));
    for engine in &*ENGINES {
        let verdict = engine.judge(&call, &facts);
        for part in &verdict.parts {
            assert!(part.decision <= verdict.decision, "a part is stricter than the whole");
            assert!(part.span.clone().is_none_or(|span| command.get(span).is_some()), "a span is not in the command");
        }
        let suggested = suggest_rules(&call, &facts, &verdict);
        let standings = Standings::new(&suggested).expect("a suggested rule is understood");
        let answered = standings.answer(&call, &facts, &verdict).is_some();
        assert!(answered || suggested.is_empty() || !verdict.routine, "{suggested:?} do not answer the ask");
    }
});
