//! Verdicts and cards go by what a call would really lose.

use crate::machine::Machine;

#[test]
fn a_discard_that_would_lose_nothing_is_an_edit() {
    let machine = Machine::at_gated_work();
    machine.write("old/one.js", "committed");
    machine.sh("git add old && git commit -qm Old && git branch merged");
    machine.write_call("scratch/try.js", "1").run();
    for command in [
        "mv scratch/try.js scratch/again.js",
        "rm -rf scratch",
        "git checkout -- src/pay.js",
        "git restore .env.example src/pay.js",
        "git clean -fd src",
        "git branch -D merged",
        "git stash clear",
        "rm -r old",
        "cp .env.example .env.test",
        "echo KEY= > .env.test",
        "rm .env.test",
        "[ -f .env ] || cp .env.example .env",
        "[[ ! -e .env ]] && echo KEY= > ./.env; true",
        "if ! test -s .env; then cp .env.example .env; fi",
        "if [ -f .env ]; then true; else cp .env.example .env; fi",
        "rm -rf dist node_modules missing",
    ] {
        machine.bash(command).run();
        let effects = machine.latest()["effects"].to_string();
        assert!(effects.contains("edit") && !effects.contains("discard"), "{command}: {effects}");
    }
}

#[test]
fn a_card_names_what_would_be_lost() {
    let machine = Machine::at_gated_work();
    machine.write("build/pack.js", "source");
    machine.write("node_modules/left/index.js", "installed");
    machine.write_call("scratch/try.js", "1").run();
    machine.write("scratch/mine.js", "mine");
    machine.write_call("moved/try.js", "1").run();
    machine.write("ideas.md", "ideas");
    machine.bash("mv ideas.md moved/").run();
    machine.sh("git switch -qc spike && git commit -q --allow-empty -m Spike && git switch -q main && git commit -q --allow-empty -m Next");
    for (command, lost) in [
        ("cp .env.example .env", ".env"),
        ("mv plan.md data/dev.sqlite", "data/dev.sqlite"),
        ("cp src/../.env.example src/.env; cp .env.example ./.env", ".env"),
        ("echo x | tee .env", ".env"),
        ("[ -f .env ] && cp .env.example .env", ".env"),
        ("[ -f .env.test ] || cp .env.example .env", ".env"),
        ("[ ! -f .env ]; cp .env.example .env", ".env"),
        ("false && [ -f .env ] || cp .env.example .env", ".env"),
        ("cd src; if [ ! -f .env ]; then cd .. && cp .env.example .env; fi", ".env"),
        ("rm -rf build", "build/pack.js"),
        ("rm -rf scratch", "scratch/mine.js"),
        ("rm -rf moved", "moved/ideas.md"),
        ("rm src/*.js", "src/cart.js"),
        ("git checkout -- .", "src/cart.js"),
        ("git -C src restore cart.js", "src/cart.js"),
        ("git reset --hard HEAD~", "src/cart.js; 1 commit on no other branch"),
        ("git branch -D spike", "1 commit on no other branch"),
        ("git clean -fdx -e node_modules -e scratch -e moved", ".env, build/pack.js, data/dev.sqlite, plan.md"),
    ] {
        let card = machine.bash(command).card();
        assert_eq!(card["loss"], format!("{lost}. Undo covers this."), "{command}");
        assert!(card["verdict"]["effects"].to_string().contains("discard"), "{command}");
    }
    assert_eq!(machine.write_call(".env", "KEY=changeme").card()["loss"], ".env. Undo covers this.");
}

#[test]
fn an_earlier_step_can_put_work_where_there_is_none_now() {
    let machine = Machine::at_gated_work();
    machine.sh("git branch empty");
    for command in [
        "mv data trash && rm -rf trash",
        "cp plan.md src/pay.js && git checkout -- src/pay.js",
        "git switch empty && git commit -am Work && git switch main && git branch -D empty",
    ] {
        assert!(machine.bash(command).card()["verdict"]["effects"].to_string().contains("discard"), "{command}");
    }
}

#[test]
fn a_card_never_promises_what_undo_does_not_cover() {
    let machine = Machine::at_gated_work();
    for (command, loss) in [
        ("git push --force", "Undo does not cover this."),
        ("docker compose down -v", "Undo does not cover this."),
        ("git -C ../elsewhere reset --hard", "Undo does not cover this."),
        ("rm -rf data; git push -f", "data/dev.sqlite. Undo covers only the project's files and repository."),
    ] {
        assert_eq!(machine.bash(command).card()["loss"], loss, "{command}");
    }
}

#[test]
fn work_in_a_submodule_is_named_and_comes_back_as_the_card_says() {
    let machine = Machine::at_gated_work();
    machine.sh("git commit -qam Work && git clone -q . ../library && git submodule -q add ../library lib && git commit -qm Library");
    machine.write("lib/src/cart.js", "work");
    machine.sh("git config submodule.recurse true");
    for (command, lost) in [
        ("rm -rf lib/src", "lib/src/cart.js"),
        ("git reset --hard", "submodule lib"),
        ("git rm -f lib", "submodule lib"),
    ] {
        let loss = machine.bash(command).run_approved().card["loss"].to_string();
        assert!(loss.contains(lost) && loss.contains("Undo covers this."), "{command}: {loss}");
        machine.undo(&[]);
        assert_eq!(machine.read("lib/src/cart.js").unwrap(), "work", "{command}");
    }
}

#[test]
fn a_call_whose_card_promised_undo_is_denied_if_it_cannot_be_saved() {
    let machine = Machine::at_gated_work();
    let hook = machine.bash("rm -rf data").start("PreToolUse", serde_json::Value::Null);
    machine.next_ask();
    machine.sh("cd ~/.config/sayso 2>/dev/null || cd ~/Library/App*/sayso; rm -r journal; touch journal");
    machine.approve_next();
    hook.heard().assert_denied("could not be saved for undo");
    assert!(
        machine.bash("rm plan.md").before()["systemMessage"]
            .as_str()
            .unwrap()
            .contains("undo does not cover this call")
    );
}
