//! Confining a command changes neither the programs that bash starts nor their arguments, and leaves none of the
//! unknown ones outside. A script stands in for the sandbox: it marks what it starts, and limits nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sayso_policy::{ASSIGNED_PREFIX, Call, Code, Engine, Facts, Policy};

use crate::bash::{Bash, Run, real};
use crate::grammar::Grammar;
use crate::seeds;

const POLICY: &str = r#"{"shell": "parsed", "effects": {"unknown": "confine"}}"#;

/// What a run started, in an order that does not depend on timing.
fn programs(run: &Run) -> Vec<(&[String], bool)> {
    let mut programs: Vec<_> = run.started.iter().map(|started| (&started.words[..], started.intact)).collect();
    programs.sort();
    programs
}

#[test]
fn wrapping_changes_nothing_but_where_unknown_programs_run() {
    let (grammar, bash, engine) = (Grammar::load(), Bash::new(), Engine::new(&Policy::from_json(POLICY).unwrap()));
    let sandbox = bash.directory().with_file_name("the sandbox's stand-in");
    // A command that goes into the sandbox whole gets a shell there, which is the real one and so is not recorded.
    let script = format!(
        r#"#!{shell}
        for __ in ${{!{ASSIGNED_PREFIX}@}}; do export "${{__#{ASSIGNED_PREFIX}}}=${{!__}}"; unset $__; done
        [[ $1$2$3 == bash-c-- ]] && set -- {shell} "${{@:2}}"
        CONFINED=yes "$@""#,
        shell = real("bash").display()
    );
    fs::write(&sandbox, script).unwrap();
    fs::set_permissions(&sandbox, fs::Permissions::from_mode(0o755)).unwrap();
    let mut facts = Facts::at(bash.directory().display().to_string());
    facts.can_confine = true;

    let (mut compared, mut faults) = (0, 0);
    for seed in seeds().step_by(4) {
        let command = grammar.command(seed);
        let verdict = engine.judge(&Call::bash(&command), &facts);
        let (Code::Confined, Some(confinement)) = (verdict.code, verdict.confinement) else { continue };
        let wrapped = confinement.wrap(&command, |_| vec![sandbox.display().to_string()]).unwrap();
        let fault = || {
            let (plain, confined) = (bash.run(&command), bash.run(&wrapped));
            let escaped =
                confined.started.iter().find(|started| matches!(&*started.words[0], "ok" | "no") && !started.confined);
            let differs = !plain.timed_out && !confined.timed_out && programs(&plain) != programs(&confined);
            let difference = || format!("{:?} became {:?}", programs(&plain), programs(&confined));
            escaped.map(|started| format!("{started:?} ran outside")).or_else(|| differs.then(difference))
        };
        // A race between the commands of a pipeline does not come out the same way three times.
        if let Some(fault) = fault().and_then(|_| fault()).and_then(|_| fault()) {
            println!("seed {seed}: {wrapped:?}: {fault}");
            faults += 1;
        }
        compared += 1;
    }
    assert_eq!(faults, 0, "of {compared} commands");
    assert!(compared * 10 > seeds().count(), "only {compared} commands were confined");
}
