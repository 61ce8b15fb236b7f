use crate::project::Project;

const ROOT: &str = r#"{
  "workspaces": ["packages/*"],
  "scripts": {
    "pretest": "lint",
    "test": "jest",
    "posttest": "report",
    "prepare": "husky",
    "build:css": "sass",
    "build:js": "tsc",
    "build:js:old": "babel"
  }
}"#;

fn workspace() -> Project {
    Project::of(&[
        ("package.json", ROOT),
        ("packages/db/package.json", r#"{"name": "@shop/db", "scripts": {"clean": "prisma migrate reset"}}"#),
        ("packages/web/package.json", "\u{feff}{\"name\": \"web\",\r\n\"scripts\": {\"clean\": \"rm -r dist\"}}"),
    ])
}

#[test]
fn a_script_runs_with_its_neighbours_and_its_arguments() {
    for command in [
        "npm test -- -t a;b",
        "npm -s run test -- -t a;b",
        "pnpm test -t a;b",
        "yarn run test -t a;b",
        "bun run test -t a;b",
    ] {
        assert_eq!(workspace().lines(command), ["lint", "jest -t 'a;b'", "report"], "{command}");
    }
    assert_eq!(workspace().lines("npm t ?")[1], "jest ''\"${SAYSO_UNKNOWN}\"''");
    assert_eq!(workspace().lines("run-s build:*"), ["sass", "tsc"]);
    for command in ["npm ci", "pnpm install --frozen-lockfile", "yarn"] {
        assert_eq!(workspace().lines(command), ["husky"], "{command}");
    }
}

#[test]
fn the_package_is_the_one_that_the_command_chooses() {
    let db = "packages/db/package.json:1 in /shop/packages/db: prisma migrate reset";
    let web = "packages/web/package.json:2 in /shop/packages/web: rm -r dist";
    for command in [
        "npm -w packages/db run clean",
        "npm run clean --workspace=@shop/db",
        "npm --prefix packages/db run clean",
        "pnpm --filter db clean",
        "pnpm -F @shop/* run clean",
        "pnpm -C packages/db/src clean",
        "yarn workspace @shop/db clean",
        "yarn --cwd packages/db clean",
        "bun --filter ./packages/db clean",
    ] {
        assert_eq!(workspace().placed(command), [db], "{command}");
    }
    for command in
        ["npm run clean -ws", "pnpm -r clean", "pnpm -F web... clean", "yarn workspaces foreach -A run clean"]
    {
        assert_eq!(workspace().placed(command), [db, web], "{command}");
    }
    let files = [
        ("pnpm-workspace.yaml", "packages:\n  - 'apps/*'\n"),
        ("apps/a/package.json", r#"{"scripts": {"dev": "go"}}"#),
    ];
    assert_eq!(Project::of(&files).lines("pnpm -r dev"), ["go"]);
}

#[test]
fn a_command_that_names_no_script_runs_none() {
    for command in ["npm view left-pad", "npm run", "npm ci --ignore-scripts", "pnpm tsc", "yarn add a", "bun test"] {
        assert_eq!(workspace().try_read(command), None, "{command}");
    }
    assert_eq!(workspace().gaps("npm run deploy"), ["package.json does not define `deploy`"]);
    assert_eq!(workspace().gaps("pnpm ?"), ["Sayso cannot tell which target is run (package.json)"]);
}

#[test]
fn composer_follows_references_and_events() {
    let text = r#"{"scripts": {
        "fresh": ["Composer\\Config::disableProcessTimeout", "@putenv A=1", "@wipe --force"],
        "wipe": "@php artisan db:wipe",
        "post-autoload-dump": ["App\\Hooks::run", "discover"]
    }}"#;
    let project = Project::of(&[("composer.json", text)]);
    assert_eq!(project.placed("composer fresh -- -v"), ["composer.json:3 in /shop: php artisan db:wipe --force -v"]);
    assert_eq!(project.read("composer run-script fresh").lines[0].environment, [("A".into(), "1".into())]);
    assert_eq!(project.placed("composer install"), ["composer.json:4 in /shop: discover"]);
    let gap = r"Sayso cannot tell what the PHP code `App\Hooks::run` does (composer.json, line 4)";
    assert_eq!(project.gaps("composer install"), [gap]);
    assert_eq!(project.try_read("composer show"), None);
}
