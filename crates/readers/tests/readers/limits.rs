//! Input past a limit is refused by that limit's name, and never overflows the stack.

use sayso_readers::MAX_FILE;
use sayso_readers::code::{self, Language};

use crate::project::Project;

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn a_recipe_past_a_limit_names_it() {
    let doubling = |line: fn(usize, usize) -> String| numbered(40, |n| line(n + 1, n));
    let cases = [
        ("make", "Makefile", "#".repeat(MAX_FILE + 1), "1 MiB"),
        ("make", "Makefile", "include Makefile\n".into(), "100 levels"),
        ("make", "Makefile", "A = $(A)\nt:\n\t$(A)\n".into(), "100 levels"),
        ("make", "Makefile", "A = $(eval $$(call A))\n$(A)\n".into(), "100 levels"),
        ("make", "Makefile", format!("t:\n\t{}{}\n", "$(if a,".repeat(5_000), ")".repeat(5_000)), "100 levels"),
        ("make", "Makefile", numbered(500, |n| format!("t{n}: t{}\n", n + 1)), "100 levels"),
        (
            "make",
            "Makefile",
            format!("A0 := x\n{}", doubling(|next, n| format!("A{next} := $(A{n})$(A{n})\n"))),
            "16 MiB",
        ),
        ("make", "Makefile", format!("t:\n{}", numbered(2_001, |n| format!("\tgo {n}\n"))), "2,000 lines"),
        (
            "just",
            "justfile",
            format!("a0 := 'x'\n{}", doubling(|next, n| format!("a{next} := a{n} + a{n}\n"))),
            "16 MiB",
        ),
        ("just", "justfile", "mod a 'justfile'\n".into(), "100 levels"),
        ("task", "Taskfile.yml", "includes: {a: .}\n".into(), "100 levels"),
        ("composer a", "composer.json", r#"{"scripts": {"a": ["@a", "@a"]}}"#.into(), "100 levels"),
    ];
    for (command, name, text, limit) in cases {
        let gaps = Project::of(&[(name, &text)]).gaps(command);
        assert!(
            gaps.last().is_some_and(|gap| gap.starts_with(&format!("Sayso reads at most {limit}"))),
            "{limit}: {gaps:?}"
        );
    }
}

#[test]
fn a_file_that_nests_too_deep_is_not_understood() {
    let deep = "[".repeat(50_000);
    let cases = [
        ("npm test", "package.json", deep.clone()),
        ("task", "Taskfile.yml", deep.clone()),
        ("task", "Taskfile.yml", format!("{}a", "- ".repeat(50_000))),
        ("mise run a", "mise.toml", format!("a = {deep}")),
        ("just", "justfile", format!("a := {}", "(".repeat(50_000))),
    ];
    for (command, name, text) in cases {
        let gaps = Project::of(&[(name, &text)]).gaps(command);
        assert!(gaps[0].starts_with("Sayso cannot tell"), "{name}: {gaps:?}");
    }
}

#[test]
fn a_long_makefile_is_read_whole() {
    let rules = numbered(3_333, |n| format!("V{n} := v{n}\nt{n}:\n\tgo $(V{n})\n"));
    assert_eq!(Project::of(&[("Makefile", &rules)]).lines("make t3332"), ["go v3332"]);
}

#[test]
fn code_that_is_too_long_or_too_deep_is_not_proven() {
    for language in [Language::Python, Language::JavaScript] {
        assert_eq!(code::read(language, &" ".repeat(MAX_FILE + 1), None).limit.unwrap(), "1 MiB of one file");
        assert!(!code::read(language, &format!("a{}", ".join()".repeat(5_000)), None).is_proven);
    }
    let many = numbered(1_001, |n| format!("open('{n}')\n"));
    assert_eq!(code::read(Language::Python, &many, None).limit.unwrap(), "1,000 findings in one file");
}
