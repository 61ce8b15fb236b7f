//! Random calls in random projects, with a person's edits between them and kills at random moments.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use serde_json::json;

use super::{Tree, tree};
use crate::machine::Machine;

const NAMES: [&str; 7] = ["a", "b.txt", "é c", ".env", "data", "lib", "-x"];
const DIRECTORY: u32 = 0o040000;

/// What one call did.
struct Done {
    command: String,
    before: Tree,
    after: Tree,
    git_before: String,
}

fn path(rng: &mut Rng) -> String {
    let names = (0..rng.usize(1..=3)).map(|_| rng.choice(NAMES).unwrap());
    format!("'./{}'", names.collect::<Vec<_>>().join("/"))
}

fn file_command(rng: &mut Rng) -> String {
    let (one, other, number) = (path(rng), path(rng), rng.u32(..));
    match rng.u32(0..10) {
        0 | 1 => format!("mkdir -p {one}"),
        2 | 3 => format!("echo {number} > {one}"),
        4 => format!("rm -rf {one}"),
        5 => format!("mv {one} {other}"),
        6 => format!("cp -R {one} {other}"),
        7 => format!("chmod {} {one}", rng.choice(["700", "750", "755"]).unwrap()),
        8 => format!("rm -rf {one}; ln -s nowhere/{number} {one}"),
        _ => format!("rm -rf {one}; mkdir -p {one}; echo {number} > {one}/a"),
    }
}

fn git_command(rng: &mut Rng) -> String {
    let name = rng.choice(["one", "two"]).unwrap();
    let commands = [
        "git add -A; git commit -qm Work".to_owned(),
        "git add -A".to_owned(),
        "git stash -qu".to_owned(),
        "git stash drop -q".to_owned(),
        "git reset -q --hard HEAD~".to_owned(),
        "git clean -qfdx".to_owned(),
        format!("git branch {name}"),
        format!("git branch -qD {name}"),
        format!("git checkout -qf {name} --"),
        format!("git tag -f {name}-tag"),
    ];
    rng.choice(commands).unwrap()
}

/// The person adds a file, edits one, or has git tidy up.
fn persons_edit(machine: &Machine, rng: &mut Rng) {
    let files: Vec<_> =
        tree(&machine.shop).into_keys().filter(|path| path.is_file() && !path.ends_with(".gitignore")).collect();
    match (rng.u32(0..5), rng.choice(files)) {
        (0, _) => _ = machine.sh("git status; git pack-refs --all; git repack -qd"),
        (1 | 2, Some(file)) => _ = machine.write(file, format!("mine {}", rng.u32(..))),
        _ => _ = machine.write(format!("mine-{}", rng.u32(..)), "mine"),
    }
}

/// The tree after a call is taken back: each path that is as the call left it goes back, if there is room for it.
fn expected(now: &Tree, done: &Done) -> Tree {
    let mut wanted = now.clone();
    for path in done.before.keys().chain(done.after.keys()).filter(|path| now.get(*path) == done.after.get(*path)) {
        match done.before.get(path) {
            Some(was) => wanted.insert(path.clone(), was.clone()),
            None => wanted.remove(path),
        };
    }
    let is_directory =
        |tree: &Tree, path: &PathBuf| tree.get(path).is_some_and(|(mode, _)| mode & 0o170000 == DIRECTORY);
    for (path, state) in now.iter().rev().filter(|(path, _)| is_directory(now, path)) {
        if !is_directory(&wanted, path) && wanted.keys().any(|inside| inside.parent() == Some(path)) {
            wanted.insert(path.clone(), state.clone());
        }
    }
    let files: Vec<_> = wanted.keys().filter(|path| !is_directory(&wanted, path)).cloned().collect();
    wanted.retain(|path, _| !files.iter().any(|file| path != file && path.starts_with(file)));
    wanted
}

fn pause(rng: &mut Rng) {
    thread::sleep(Duration::from_micros(rng.u64(0..60_000)));
}

fn play(seed: u64) {
    let (mut rng, machine) = (Rng::with_seed(seed), Machine::gating(&["claude"], json!({})));
    machine.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    machine.write(".git/info/exclude", ".env\ndata\n");
    for round in 0..30 {
        machine
            .shell(&if round % 10 == 9 { "git add -A; git commit -qm Start".into() } else { file_command(&mut rng) })
            .output()
            .unwrap();
    }

    let mut history = Vec::new();
    for _ in 0..10 {
        let is_git = rng.u32(0..3) == 0;
        let commands = (0..rng.u32(1..=3)).map(|_| if is_git { git_command(&mut rng) } else { file_command(&mut rng) });
        let (command, (before, git_before)) = (commands.collect::<Vec<_>>().join("; "), machine.state());
        let call = if rng.bool() { machine.bash(&command) } else { machine.hidden(&command) };
        if rng.u32(0..4) == 0 {
            let _killed = call.start("PreToolUse", json!({ "tool_use_id": "killed" }));
            pause(&mut rng);
        }
        call.run();
        let (after, git_after) = machine.state();
        if (&before, &git_before) != (&after, &git_after) {
            history.push((machine.last_id(), Done { command, before, after, git_before }));
        }
        (0..rng.u32(0..3)).for_each(|_| persons_edit(&machine, &mut rng));
    }

    for (id, done) in history.iter().rev() {
        let wanted = expected(&tree(&machine.shop), done);
        let mut killed = machine.undo_command(&[id]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        pause(&mut rng);
        killed.kill().unwrap();
        let said = if killed.wait().unwrap().success() { String::new() } else { machine.undo(&[id]) };
        assert_eq!(
            machine.state(),
            (wanted, done.git_before.clone()),
            "SAYSO_SEED={seed}, after `{}`: {said}",
            done.command
        );
    }
}

#[test]
fn undo_restores_all_that_a_call_changed_and_loses_none_of_the_persons_work() {
    let first = env::var("SAYSO_SEED").map_or(0, |seed| seed.parse().unwrap());
    (first..first + 6).for_each(play);
}
