//! Real bash is the oracle for scripts: a deny rule sees each program that bash starts for a generated script.
//!
//! The programs are stubs that log their names, and each is written once in a script, so a branch that is wrongly
//! ruled out loses its programs.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};

use fastrand::Rng;
use sayso_policy::{Call, Content, Decision, Disk, Engine, Facts, Policy, gather};
use serde_json::json;

/// Ways to change the variable `N` to the value `V`, and ways that only seem to.
const CHANGES: &[&str] = &[
    "N=V",
    "export N=V",
    "N=${N:-V}",
    "N=$1",
    "N=$(echo V)",
    "N+=V",
    "unset N",
    "read -r N <<< V",
    "printf -v N V",
    ": \"${N:=V}\"",
    "declare N=V",
    "(N=V)",
    "N=V | :",
    "N=V :",
    "false && N=V",
    "true || N=V",
    "N=V & wait",
    "for N in V; do :; done",
    "eval N=V",
    "((N = 1))",
    "let N=1",
    "shift",
    "shift 2",
    "set -- V",
    "N=$#",
];

/// Conditions on the word `W`.
const CONDITIONS: &[&str] = &[
    "[ W = a ]",
    "[ W != a ]",
    "[[ W == b ]]",
    "[[ W == a* ]]",
    "[ -z W ]",
    "test -n W",
    "! [ W = a ]",
    "[ W -eq 01 ]",
    "[ $# -eq 0 ]",
    "[ W = a ] || [ W = b ]",
];

/// Ways to run the blocks `B` under the conditions `C`, where `F` is a new function.
const BLOCKS: &[&str] = &[
    "if C; then B; else B; fi",
    "if C; then B; elif C; then B; fi",
    "C && { B; }",
    "C || { B; }",
    "( B )",
    "{ B; } | :",
    "case W in a) B;; b|1) B;; *) B;; esac",
    "for i in 1 2; do B; B; done",
    "F() { B; }; F W",
    "F() { B; }; B; F; F a",
    "F() { local x=b; B; }; F",
    "F() { C && return; B; }; F W",
    "(C && exit; B)",
    "z=$( B )",
    "C || exit 0",
    "for i in 1 2; do C && continue; B; done",
    "trap 'STUB' EXIT",
    "F() { C; }; if F W; then B; else B; fi",
];

/// Ways to start the program `STUB`, where `P` is a new name.
const STARTS: &[&str] = &[
    "STUB",
    "STUB",
    "STUB",
    "STUB",
    "P=:; for i in 1 2; do $P; P=STUB; done",
    "P=:; Pq=:; for i in 1 2 3; do $P; P=$Pq; Pq=STUB; done",
    "P=:; for i in 1 2; do $P; for j in 1; do P='STUB x'; done; done",
    "P() { :; }; for i in 1 2; do P; P() { STUB; }; done",
    "for P in STUB :; do env \"$P\"; $P; done",
    "P() { \"$@\"; }; for i in STUB :; do P $i; done",
    "P=STUB; false && P=:; $P",
    ": $((:; :); STUB)",
    "((STUB; :); :)",
];

struct Generator {
    rng: Rng,
    names: usize,
}

impl Generator {
    fn pick(&mut self, options: &[&'static str]) -> &'static str {
        options[self.rng.usize(..options.len())]
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn word(&mut self) -> &'static str {
        self.pick(&["\"$x\"", "\"$y\"", "\"$1\"", "\"${x:-a}\"", "\"${2:-}\""])
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.rng.usize(..4) {
            0 => self.pick(CHANGES).replace('N', self.pick(&["x", "y"])).replace('V', self.pick(&["a", "b"])),
            1 | 2 if depth > 0 => {
                let (form, function) = (self.pick(BLOCKS).replace("STUB", &self.name("stub")), self.name("f"));
                let (form, signal) = form.split_at(form.find("EXIT").unwrap_or(form.len()));
                let fill = |character| match character {
                    'B' => [self.statement(depth - 1), self.statement(depth - 1)].join("; "),
                    'C' => self.pick(CONDITIONS).replace('W', self.word()),
                    'W' => self.word().into(),
                    'F' => function.clone(),
                    other => other.into(),
                };
                form.chars().map(fill).collect::<String>() + signal
            }
            _ => self.pick(STARTS).replace("STUB", &self.name("stub")).replace('P', &self.name("p")),
        }
    }
}

struct Script<'s>(&'s str);

impl Disk for Script<'_> {
    fn read(&self, path: &str, _: usize) -> Content {
        if path.ends_with("/run.sh") { Content::Text(self.0.into()) } else { Content::Nothing }
    }

    fn real_path(&self, path: &str) -> String {
        path.into()
    }

    fn glob(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn untracked(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn environment(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

/// The stubs that bash starts. They do not exist, so its handler for a missing program stands in for them.
fn started(script: &str, arguments: &str) -> BTreeSet<String> {
    let scratch = tempfile::tempdir().unwrap();
    let handler = "command_not_found_handle() { echo \"$1\" >> log; }";
    for (name, text) in [("run.sh", script), ("handler", handler), ("log", "")] {
        fs::write(scratch.path().join(name), text).unwrap();
    }
    let mut bash = Command::new("bash");
    bash.arg("run.sh").args(arguments.split_whitespace()).current_dir(&scratch).stdin(Stdio::null());
    bash.env_clear().env("PATH", "/usr/bin:/bin").env("BASH_ENV", "./handler").output().expect("bash exists");
    fs::read_to_string(scratch.path().join("log")).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn a_deny_rule_sees_each_program_that_bash_starts_for_a_script() {
    let seeds = std::env::var("SAYSO_SEEDS").map_or(300, |count| count.parse().unwrap());
    let (mut missed, mut starts) = (Vec::new(), 0);
    for seed in 0..seeds {
        let mut generator = Generator { rng: Rng::with_seed(seed), names: 0 };
        let statements: String = (0..5).map(|_| generator.statement(2) + "\n").collect();
        let script = format!("{}\n{statements}", generator.pick(&["x=a; y=b", "x=b; y=", "x=a"]));
        let arguments = generator.pick(&["", "a", "b a", "a b b"]);
        let (call, mut facts) = (Call::bash(&format!("bash run.sh {arguments}")), Facts::at("/home/dev/shop"));
        gather(&call, &mut facts, &Script(&script));
        for program in started(&script, arguments) {
            let policy = Policy::from_value(json!({"shell": "parsed", "deny": [program]})).unwrap();
            if Engine::new(&policy).judge(&call, &facts).decision != Decision::Deny {
                missed.push(format!("seed {seed}: `bash run.sh {arguments}` starts {program}\n{script}"));
            }
            starts += 1;
        }
    }
    assert!(starts > seeds, "bash started only {starts} programs");
    missed.sort_by_key(String::len);
    assert!(
        missed.is_empty(),
        "{} of {starts} were missed, such as:\n{}",
        missed.len(),
        missed[..missed.len().min(8)].join("\n")
    );
}

#[test]
fn a_deny_rule_sees_into_a_statement_that_cannot_be_parsed() {
    let engine = Engine::new(&Policy::from_value(json!({"shell": "parsed", "deny": ["denied"]})).unwrap());
    let is_denied = |script: &str| {
        let (call, mut facts) = (Call::bash("bash run.sh"), Facts::at("/home/dev/shop"));
        gather(&call, &mut facts, &Script(script));
        engine.judge(&call, &facts).decision == Decision::Deny
    };
    for script in [
        "denied !(keep)",
        "echo $\"Hello\"; denied",
        "if denied -x; then\n  echo $[1]\nfi",
        "select x in a b; do denied; done",
        "x=`(:; :); echo $[1]; denied`",
        "case $x in\n  a|b) denied;;\n  *) echo $[1];;\nesac",
        "if false; then\n  exit\n  echo $[1]\nfi\ndenied",
    ] {
        assert!(is_denied(script), "{script}");
    }
    for script in [
        "echo $[1] '; denied' # ; denied",
        "case $x in\n  denied|b) echo $[1];;\nesac",
        "ls @(a|denied)",
        "denied() { echo $[1]; }",
    ] {
        assert!(!is_denied(script), "{script}");
    }
}
