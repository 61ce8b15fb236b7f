//! Where the masks go, and which files a search reads.

use sayso_policy::{Call, Confined, Engine, Masking, Shown, starter};
use serde_json::json;

use crate::{facts, policy};

fn masked(command: &str) -> Option<String> {
    let mask =
        |Shown { output, errors }| vec![format!("M{}{}", if output { "1" } else { "" }, if errors { "2" } else { "" })];
    Masking::of(&Call::bash(command), &facts()).wrap(command, |_| true, mask)
}

#[test]
fn a_mask_goes_on_each_stream_that_the_agent_is_shown_and_on_no_other() {
    for (command, wanted) in [
        ("npm test", "M12 npm test"),
        ("cd app && CI=1 npm test 2>&1 | sort | tail -5", "cd app && CI=1 npm test 2>&1 | sort | M12 tail -5"),
        ("npm test |& tail", "npm test |& M12 tail"),
        ("ls; node a.js > out; cat out", "ls; M2 node a.js > out; M12 cat out"),
        ("node a.js 2>&1 >out", "M2 node a.js 2>&1 >out"),
        ("node a.js &> out; echo $?", "node a.js &> out; echo $?"),
        ("{ node a.js; node b.js >&2; } > out", "{ M2 node a.js; M12 node b.js >&2; } > out"),
        ("a=$(node a.js) && git commit -m \"$a\"", "a=$(M2 node a.js) && git commit -m \"$a\""),
        ("node a.js | tee >(head) > out", "M2 node a.js | tee >(M12 head) > out"),
        ("time grep -r KEY . 2>/dev/null", "time M1 grep -r KEY . 2>/dev/null"),
        ("find . -type f | xargs head", "find . -type f | M12 xargs head"),
        ("find . -type f -exec cat {} +", "M12 find . -type f -exec cat {} +"),
        // The shell itself prints these.
        ("cd a && echo \"$(node a.js)\"", "cd a && M12 bash -c -- 'echo \"$(node a.js)\"'"),
        ("f() { node a.js; }; f > out", "M12 bash -c -- 'f() { node a.js; }; f > out'"),
        ("source .venv/bin/activate && pytest", "source .venv/bin/activate && M12 pytest"),
    ] {
        assert_eq!(masked(command).as_deref(), Some(wanted));
    }
    for command in ["ls -a", "cat src/a.js", "grep KEY a.js", "grep -rl KEY .", "git status", "cat .env; npm test"] {
        assert_eq!(masked(command), None, "{command}");
    }
}

#[test]
fn a_search_reads_the_files_that_its_program_would() {
    let finds = |call: &Call, file: &str| {
        let searches = Masking::of(call, &facts()).searches;
        searches.iter().any(|search| {
            search.may_read(&format!("/home/dev/shop/{file}")) && search.may_print("PAY_API_KEY=k7Qp2Zx9")
        })
    };
    for (file, wanted, commands) in [
        (
            ".env",
            true,
            "grep -rn API_KEY . ¦ grep -ri 'a\\|pay' ¦ grep -r -A2 total . ¦ grep -rE '[A-Z]+=' . ¦ grep -r 'KEYS*=' . ¦ rg -uu KEY ¦ rg --hidden --no-ignore KEY . ¦ find . -maxdepth 1 -type f | xargs head ¦ diff -r . ../other ¦ git grep --no-index KEY",
        ),
        (
            ".env",
            false,
            "grep -rn total . ¦ grep -r KEY src ¦ grep -r KEY --include='*.js' . ¦ grep -r --exclude=.env KEY . ¦ grep -rc KEY . ¦ rg KEY ¦ cat * ¦ find . -name '*.js' | xargs cat ¦ git log | rg KEY ¦ cd src && grep -r KEY .",
        ),
        ("prod.env", true, "head * ¦ rg KEY ¦ grep KEY ./*"),
        ("config/prod.env", false, "head * ¦ rg -g '*.ts' KEY ¦ cat config/*.yml"),
    ] {
        for command in commands.split(" ¦ ") {
            assert_eq!(finds(&Call::bash(command), file), wanted, "{command} and {file}");
        }
    }
    assert!(finds(&Call::new("Grep", json!({"pattern": "KEY", "output_mode": "content"})), ".env"));
    assert!(!finds(&Call::new("Grep", json!({"pattern": "KEY"})), ".env"));
}

#[test]
fn a_row_says_whether_own_code_was_confined_and_why_not() {
    let (engine, mut facts) = (Engine::new(&starter("recommended").unwrap().policy), facts());
    facts.no_sandbox = Some("bubblewrap is not installed".into());
    let reason = engine.judge(&Call::bash("ls && npm test"), &facts).reason;
    assert!(reason.ends_with("It is not confined, because bubblewrap is not installed."), "{reason}");

    facts.can_confine = true;
    facts.files.insert("package.json".into(), r#"{"scripts": {"up": "docker compose up -d"}}"#.into());
    let verdict = engine.judge(&Call::bash("npm run up"), &facts);
    assert!(verdict.confinement.is_none() && verdict.reason.contains("needs a container engine"), "{}", verdict.reason);

    let command = "npm test; frobnicate";
    let name = |kind| vec![if kind == Confined::OwnCode { "OWN" } else { "OTHER" }.to_owned()];
    let confinement = engine.judge(&Call::bash(command), &facts).confinement.unwrap();
    assert_eq!(confinement.wrap(command, name).unwrap(), "OWN npm test; OTHER frobnicate");
}

#[test]
fn a_projects_grants_do_not_loosen_a_baseline_that_confines() {
    let project = policy(json!({"shell": "parsed", "grants": ["write:/srv"]}));
    let grants = |baseline| json!(Engine::with_baseline(&project, &policy(baseline)).path_limits(&facts()).grants);
    assert_eq!(grants(json!({"grants": ["write:/opt"]})), json!(["write:/srv", "write:/opt"]));
    assert_eq!(
        grants(json!({"effects": {"run": "confine_or_allow"}, "grants": ["write:/opt"]})),
        json!(["write:/opt"])
    );
}
