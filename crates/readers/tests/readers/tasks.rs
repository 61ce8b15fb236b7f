//! Justfiles, Taskfiles and mise's tasks.

use crate::project::Project;

const JUSTFILE: &str = r#"
set shell := ["bash", "-cu"]
import 'more.just'
mod db
alias d := down
out := env("OUT", "dist")
export MODE := if out == "dist" { "local" } else { "other" }

# The first recipe is the default.
all: (clean out / "a") && down
    @echo {{MODE}} {{{{kept}}

[group('docker'), no-exit-message]
down *flags='-v':
    -docker compose \
        down {{ flags }}

[windows]
clean path:
    del {{path}}

[unix]
clean path:
    # a comment
    rm -r {{quote(path)}}

seed:
    #!/usr/bin/env python3
    print(1)

system:
    {{ if os() == "linux" { "apt" } else { "brew" } }} {{`which`}}
"#;

#[test]
fn a_justfile_gives_its_recipes_lines() {
    let files =
        [("justfile", JUSTFILE), ("more.just", "more:\n  go\n"), ("db/mod.just", "reset name:\n  dropdb {{name}}\n")];
    let project = Project::of(&files);
    let cases: &[(&str, &[&str])] = &[
        ("just", &["rm -r dist/a", "echo local {{kept}}", "docker compose down -v"]),
        ("just --set out b all", &["rm -r b/a", "echo other {{kept}}", "docker compose down -v"]),
        ("just clean x more d -t 1", &["rm -r x", "go", "docker compose down -t 1"]),
        ("just seed", &["python3 <<'SAYSO_END'\n#!/usr/bin/env python3\nprint(1)\n\n\nSAYSO_END"]),
        ("just system", &["which", "apt $(which)", "brew $(which)"]),
    ];
    for (command, lines) in cases {
        assert_eq!(project.lines(command), *lines, "{command}");
    }
    for command in ["just db reset shop", "just db::reset shop"] {
        assert_eq!(project.placed(command), ["db/mod.just:2 in /shop/db: dropdb shop"]);
    }
    assert_eq!(project.gaps("just other"), ["justfile does not define `other`"]);
    assert_eq!(project.try_read("just --list"), None);
}

const TASKFILE: &str = r#"
version: '3'
includes:
  db: {taskfile: ./db, dir: ./db, aliases: [d]}
vars:
  OUT: '{{.OUT | default "dist"}}'
tasks:
  default:
    deps: [lint]
    cmds:
      - defer: tidy
      - task: clean
        vars: {WHAT: '{{.OUT}}/a'}
      - for: [x, y]
        cmd: pack {{.ITEM}} {{.CLI_ARGS}}
  lint: eslint {{if .FIX}}--fix{{else}}--check{{end}}
  clean:
    aliases: [c]
    vars:
      HEAD: {sh: git rev-parse HEAD}
    status: [test -e done]
    cmd: rm -r {{.WHAT}} {{.HEAD}}
"#;

#[test]
fn a_taskfile_gives_its_tasks_lines() {
    let files =
        [("Taskfile.yml", TASKFILE), ("db/Taskfile.yml", "version: '3'\ntasks:\n  reset:\n    - dropdb shop\n")];
    let project = Project::of(&files);
    let all = [
        "eslint --check",
        "tidy",
        "git rev-parse HEAD",
        "test -e done",
        "rm -r b/a $(git rev-parse HEAD)",
        "pack x -q",
        "pack y -q",
    ];
    assert_eq!(project.lines("task OUT=b -- -q"), all);
    assert_eq!(project.lines("task lint FIX=1"), ["eslint --fix"]);
    for command in ["task db:reset", "task d:reset", "task -d db reset"] {
        assert_eq!(project.placed(command), ["db/Taskfile.yml:4 in /shop/db: dropdb shop"]);
    }
    assert_eq!(project.gaps("task other"), ["Taskfile.yml does not define `other`"]);
    assert_eq!(project.try_read("task --list"), None);
}

const MISE: &str = r#"
[vars]
out = "dist"

[tasks]
"lint:js" = "eslint"

[tasks.recover]
alias = "rec"
depends = ["lint:*"]
dir = "infra"
run = ["rm -r {{config_root}}/{{vars.out}}", "terraform destroy"]
"#;

#[test]
fn mise_gives_its_tasks_lines_and_its_scripts() {
    let project =
        Project::of(&[("mise.toml", MISE), ("mise-tasks/db/reset", "#!/bin/sh\n#MISE depends=[\"lint:js\"]\n")]);
    let lines = [
        "mise.toml:6 in /shop: eslint",
        "mise.toml:12 in /shop/infra: rm -r /shop/dist",
        "mise.toml:12 in /shop/infra: terraform destroy -auto-approve",
    ];
    for command in
        ["mise run recover -auto-approve", "mise rec -- -auto-approve", "mise tasks run recover -auto-approve"]
    {
        assert_eq!(project.placed(command), lines, "{command}");
    }
    assert_eq!(project.lines("mise run db:reset x"), ["eslint", "/shop/mise-tasks/db/reset x"]);
    assert_eq!(project.gaps("mise run other"), ["mise.toml does not define `other`"]);
    assert_eq!(project.try_read("mise install"), None);
}
