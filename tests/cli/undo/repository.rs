//! What `sayso undo` does to git's own state.

use super::tree;
use crate::machine::Machine;

/// Runs a call, takes it back, and expects everything to be as it was.
#[track_caller]
fn comes_back(machine: &Machine, commands: &str) {
    let before = machine.state();
    machine.hidden(commands).run();
    assert_ne!(machine.state(), before, "{commands}");
    // An editor does this all the time, and it rewrites the index.
    machine.sh("touch .gitignore; git status");
    machine.undo(&[]);
    assert_eq!(machine.state(), before, "{commands}");
}

#[test]
fn branches_tags_the_stash_and_the_index_come_back() {
    let machine = Machine::at_work();
    machine.sh("git switch -qc spike && git commit -q --allow-empty -m Spike && git tag v1 && git switch -q main");
    machine.sh("for n in 1 2; do echo $n > src/pay.js && git stash -q -- src/pay.js; done; git pack-refs --all");
    machine.sh("echo staged > src/pay.js && git add src/pay.js && echo later > src/pay.js");
    for commands in [
        "git reset -q --hard",
        "git stash clear",
        "git stash drop stash@{1}",
        "git branch -D spike; git tag -d v1; git reflog expire --expire=now --all; git gc -q --prune=now",
        "git checkout -qf spike",
        "git add -A; git commit -qm Work; git branch new; git pack-refs --all",
        "git stash -qu",
    ] {
        comes_back(&machine, commands);
    }
}

#[test]
fn a_merge_in_progress_and_an_ignored_file_that_a_commit_tracks_come_back() {
    let machine = Machine::at_work();
    machine.sh("git add -f .env && git commit -qam Secret && git rm -q --cached .env && git commit -qm Untrack && echo KEY=new > .env");
    comes_back(&machine, "git reset -q --hard HEAD~");

    machine.sh("git switch -qc other && echo theirs > src/pay.js && echo new > new.js && git add src new.js && git commit -qm Theirs");
    machine.sh("git switch -q main && echo ours > src/pay.js && git commit -qam Ours; git merge other; echo both > src/pay.js; git add src");
    comes_back(&machine, "git reset -q --hard");
    machine.sh("git commit -q --no-edit");
    assert_eq!(machine.sh("git log -1 --format=%p").split(' ').count(), 2);
}

#[test]
fn work_in_a_submodule_or_a_nested_clone_comes_back() {
    let machine = Machine::at_work();
    machine.sh("git clone -q . ../library && git submodule -q add ../library lib && git commit -qm Library && git clone -q . nested");
    machine
        .sh("for d in lib nested; do (cd $d && git commit -q --allow-empty -m Own && echo work > src/cart.js); done");
    let inner = || machine.sh("for d in lib nested; do git -C $d log --oneline; git -C $d status --short; done");
    let before = inner();
    for commands in [
        "rm -rf lib/src nested/src",
        "git rm -qf lib; rm -rf nested .git/modules",
        "git reset -q --hard --recurse-submodules",
    ] {
        comes_back(&machine, commands);
        assert_eq!(inner(), before, "{commands}");
    }
}

#[test]
fn another_worktree_is_covered_and_can_be_undone_from_there() {
    let machine = Machine::at_work();
    for path in [".worktrees/inner", "../sibling"] {
        let worktree = machine.add_worktree(path);
        machine.write(worktree.join("src/pay.js"), "uncommitted");
        let before = tree(&worktree);
        machine.hidden(&format!("cd {path} && echo > src/pay.js")).run();
        machine.succeeds(machine.undo_command(&[]).current_dir(&worktree));
        assert_eq!(tree(&worktree), before, "{path}");
    }
}

#[test]
fn two_agents_in_two_worktrees_each_undo_their_own_work() {
    let machine = Machine::at_work();
    let worktree = machine.add_worktree("../sibling");
    let (ours, theirs) = (
        machine.hidden("rm plan.md"),
        machine.hidden("echo theirs > new.md").in_session("other").in_directory(&worktree),
    );
    let answers = [ours.before(), theirs.before()];
    theirs.perform(&answers[1]);
    ours.after(ours.perform(&answers[0]));
    theirs.after(0);
    machine.undo(&[]);
    assert_eq!(["plan.md", "../sibling/new.md"].map(|path| machine.read(path).unwrap()), ["notes\n", "theirs\n"]);
}

#[test]
fn no_branch_moves_past_commits_that_the_call_did_not_make() {
    let persons_work = [
        "git commit -q --allow-empty -m Mine",
        "git commit -q --allow-empty -m Mine && git switch -qc feature HEAD~2",
        "git commit -q --allow-empty -m Mine && git gc -q",
        "git switch -qc feature && git worktree add -q ../other main",
    ];
    for (work, has_after_hook) in persons_work.into_iter().flat_map(|work| [(work, true), (work, false)]) {
        let machine = Machine::at_work();
        let call = machine.hidden("git commit -q --allow-empty -m Agent; git gc -q; rm plan.md");
        let status = call.perform(&call.before());
        has_after_hook.then(|| call.after(status));
        machine.sh(work);
        let before = machine.git_state();
        let said = machine.undo(&[]);
        assert!(said.contains("leave    the branch main"), "{work}: {said}");
        assert_eq!((machine.git_state(), machine.read("plan.md").unwrap()), (before, "notes\n".into()), "{work}");
    }
}

#[test]
fn a_rebase_that_began_later_is_left_as_it_is() {
    let machine = Machine::at_work();
    machine.hidden("git add -A; git commit -qm Agent").run();
    machine.sh("GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git rebase -qi HEAD~ 2>&1");
    let before = machine.state();
    machine.undo(&[]);
    assert_eq!(machine.state(), before);
    machine.sh("git rebase --continue");
}

#[test]
fn a_repository_that_the_call_made_goes_unless_someone_has_used_it() {
    let machine = Machine::at_work();
    let before = tree(&machine.shop);
    let clone = machine.hidden("git clone -q . copy");
    clone.run();
    machine.undo(&[]);
    assert_eq!(tree(&machine.shop), before);

    clone.run();
    machine.sh("git -C copy commit -q --allow-empty -m Mine");
    machine.undo(&[]);
    assert!(machine.sh("git -C copy fsck && git -C copy log --format=%s").contains("Mine\nAdd the cart"));
}

#[test]
fn nothing_is_saved_in_the_repository_and_a_filtered_file_comes_back_as_it_was() {
    let machine = Machine::at_work();
    machine.sh("git config filter.crypt.clean 'sed s/^/x/ | tr a-z n-za-m' && git config filter.crypt.smudge 'tr a-z n-za-m | cut -c2-'");
    machine.sh("echo '*.txt filter=crypt' > .gitattributes && echo plain > hidden.txt && git add hidden.txt .gitattributes && git commit -qm Crypt");
    let objects = || machine.sh("git for-each-ref; git cat-file --batch-all-objects --batch-check; ls .git");
    let before = objects();
    comes_back(&machine, "rm hidden.txt .env");
    assert_eq!((objects(), machine.read("hidden.txt").unwrap()), (before, "plain\n".into()));
}
