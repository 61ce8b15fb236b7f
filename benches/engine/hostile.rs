//! Commands that are made to be slow, at the limit on length and past it.

use std::hint::black_box;
use std::time::Instant;

use sayso::policy::{Call, Engine, Facts, Policy};

use crate::report;

const LONGEST: usize = 256 * 1024;

/// It has a rule of every kind, so that every way of matching has work.
const POLICY: &str = r#"{"shell": "parsed", "mode": "allow_list", "allow": ["ls", "git *"], "deny": ["rm -rf *", "git push"],
    "permissions": {"defaultMode": "default", "allow": ["Bash(git * main)", "Edit(src/**)"], "ask": ["Bash(* --force)"],
    "deny": ["Bash(curl * | sh*)", "Read(.env)", "Read(~/.ssh/**)", "Edit(**/a/*.?s)"]}}"#;

/// A start, and what is repeated after it.
#[rustfmt::skip]
const SHAPES: [(&str, &str); 36] = [
    ("", "ls;"), ("", "ls|"), ("", "ls a/b.c&&"), ("rm ", "-r "), ("git ", "$x "), ("ls ", "a* "), ("ls ", "{a,b}"),
    ("ls ", "{a,b} "), ("ls ", "../"), ("ls ", "a/"), ("ls ", "'a'"), ("ls ", "$(ls)"), ("ls ", "`ls` "), ("ls ", ">a "),
    ("ls ", "["), ("ls ", "{"), ("ls ", "\\\n"), ("", "A=1 "), ("", "a=1;"), ("", "cd a;"), ("", "cd a&&ls b;"),
    ("", "f(){ ls;};"), ("", "for a in b;do cd c;done;"), ("", "cat<<E\nE\n"), ("cat ", "<<E "), ("", "sh -c ls;"),
    ("find ", "-exec ls $x \\; "), ("find ", "$x "), ("env ", "-u a "), ("eval ", "ls\\;"), ("echo $((", "a=1,"),
    ("[[ ", "a -eq b && "), ("case x in ", "a) ls;; "), ("echo \"", "${a:-b}"), ("", "! "), ("sed ", "-e s/a/b/ "),
];

pub fn run() {
    let engine = Engine::new(&Policy::from_json(POLICY).expect("the policy is valid"));
    let mut facts = Facts::at("/home/dev/shop");
    facts.home = Some("/home/dev".into());
    let time = |command: &str| {
        let call = Call::bash(command);
        let once = |_| {
            let started = Instant::now();
            drop(black_box(engine.judge(&call, &facts)));
            started.elapsed()
        };
        report::quantile(&[0; 5].map(once), 0.5)
    };

    let past = ["$(".repeat(10_000), "case x in x) ".repeat(10_000), "a ".repeat(2 * LONGEST)];
    let refusal = past.iter().map(|command| time(command)).fold(0.0, f64::max);
    report::row("refusing input past a limit", "slowest of 3", &report::time(refusal), "under 100 ms", refusal < 0.1);

    let (mut slowest, mut growth) = (0.0_f64, 0.0_f64);
    for (start, unit) in SHAPES {
        // With the first ending it is a valid command, and with the second a broken one.
        for end in ["ls", "$(ls '"] {
            let [short, whole] = [LONGEST / 16, LONGEST]
                .map(|length| time(&[start, &unit.repeat((length - 32) / unit.len()), end].concat()));
            if whole > 32.0 * short || whole > 0.5 {
                eprintln!("  {start}{unit:?}..{end}: {}, then {}", report::time(short), report::time(whole));
            }
            (slowest, growth) = (slowest.max(whole), growth.max(whole / short));
        }
    }
    let of = format!("worst of {}", 2 * SHAPES.len());
    report::row(
        "a command of 256 KiB that is made to be slow",
        &of,
        &report::time(slowest),
        "under 1 s",
        slowest < 1.0,
    );
    let result = format!("{growth:.1} times the time");
    report::row("the same against a sixteenth of its length", &of, &result, "nearer 16 than 256", growth < 64.0);
}
