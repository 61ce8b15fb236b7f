//! Policies to start from. Each list here is rules with commas between them.

use serde::Serialize;

use crate::policy::config::{DefaultMode, Mode, Permissions, Policy, Shell};

/// A policy to start from.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Starter {
    /// `review`, `node`, `python`, `rust` or `guarded`.
    pub id: &'static str,
    /// Its title.
    pub name: &'static str,
    /// What it allows, in a sentence.
    pub summary: &'static str,
    /// The policy.
    pub policy: Policy,
}

/// Commands that only read. One that takes a file to write as an operand, as `uniq` does, is allowed in exact forms.
const READING: &str = "ls *, cat *, head *, tail *, wc *, grep *, rg *, find *, sed *, sort *, uniq -c, uniq -d, cut *, \
    tr *, nl *, diff *, stat *, file *, du *, which *, basename *, dirname *, realpath *, jq *, printf *, test *, [ *, \
    xargs *, git status *, git diff *, git log *, git show *, git blame *, git grep *, git ls-files *, git ls-tree *, \
    git rev-parse *, git rev-list *, git merge-base *, git describe *, git branch, git branch -a, git branch -r, \
    git branch -vv, git branch --show-current, git remote -v, git stash list, git worktree list";

/// The forms of those that write a file or run a program.
const NOT_READING: &str = "find -delete *, find -fprint *, find -fprint0 *, find -fprintf *, find -fls *, sed -i *, \
    sort -o *, sort --compress-program *, rg --pre *, rg --hostname-bin *, file -C *, git --output *, git grep -O *";

const SECRETS: &str = "Read(.env), Read(.env.local), Read(.env.*.local), Read(.env.production), Read(~/.ssh/**), \
    Read(~/.aws/**), Read(~/.gnupg/**), Read(~/.kube/**), Read(~/.config/gh/**), Read(~/.netrc), Read(~/.npmrc)";

const NEVER: &str = "sudo, doas, su, shutdown, reboot, git push --force *, git push --mirror *";

const WORKING: &str = "uniq, mkdir *, git add *, git commit *, git switch -c *, git checkout -b *, git fetch, \
    git fetch origin, gh pr view *, gh pr list *, gh pr diff *, gh pr checks *, gh issue view *, gh issue list *, \
    gh run view *, gh run list *";

/// Adding a package runs its author's code, so that asks. Installing what the project already lists does not.
const NODE: &str = "npm test *, npm run *, npm ci, npm install, npm ls *, npm outdated *, npx tsc *, npx eslint *, \
    npx prettier *, npx vitest *, npx jest *, npx playwright test *, pnpm test *, pnpm run *, pnpm build *, pnpm lint *, \
    pnpm install, yarn test *, yarn run *, yarn build *, yarn lint *, yarn install, bun test *, bun install, node --test, \
    node --version";

const PYTHON: &str = "pytest *, ruff *, mypy *, pyright *, black *, python -m pytest *, python3 -m pytest *, \
    python -m unittest *, python3 -m unittest *, python --version, python3 --version, uv sync, uv lock, uv run pytest *, \
    uv run ruff *, uv run mypy *, poetry install, poetry run pytest *, pip list *, pip show *";

const RUST: &str = "cargo build *, cargo check *, cargo test *, cargo nextest run *, cargo clippy *, cargo fmt *, cargo doc *, \
    cargo bench *, cargo run *, cargo tree *, cargo metadata *, cargo --version, rustc --version";

/// The options by which a package manager runs a program of the caller's choice.
const NOT_BUILDING: &str = "npm --script-shell *, npm --node-options *, pnpm --script-shell *, cargo --config *";

const DESTRUCTIVE: &str = "rm -r *, find -delete *, shred, dd, chmod -R *, chown -R *, rsync --delete *, git reset --hard *, \
    git clean -f *, git checkout -- *, git checkout -f *, git checkout . *, git restore *, git branch -D *, git stash drop *, \
    git stash clear *, git push --delete *, git push --force-with-lease *, git filter-branch *, npm publish *, \
    pnpm publish *, cargo publish *, twine upload *, gh repo delete *, gh release delete *, docker system prune *, \
    docker volume rm *, docker volume prune *, kubectl delete *, helm uninstall *, terraform apply *, terraform destroy *, dropdb";

const RUINOUS: &str =
    "Bash(rm -r / *), Bash(rm -r /\\* *), Bash(rm -r ~ *), Bash(rm -r ~/ *), Bash(rm -r ~/\\* *), Bash(mkfs*)";

fn rules(lists: &[&str]) -> Vec<String> {
    lists.iter().flat_map(|list| list.split(", ")).map(str::to_owned).collect()
}

/// The starter with this id.
pub fn starter(id: &str) -> Option<Starter> {
    starters().into_iter().find(|starter| starter.id == id)
}

/// The starter policies.
pub fn starters() -> Vec<Starter> {
    let parsed = Policy { shell: Shell::Parsed, ..Policy::default() };
    let review = Policy {
        mode: Mode::AllowList,
        allow: rules(&[READING]),
        deny: rules(&[NOT_READING]),
        permissions: Permissions {
            default_mode: Some(DefaultMode::Default),
            allow: rules(&["Bash, Agent"]),
            ask: Vec::new(),
            deny: rules(&["Edit, Write", SECRETS]),
        },
        ..parsed.clone()
    };
    let development = |toolchain: &str| {
        let commands = rules(&[READING, WORKING, toolchain]).into_iter().map(|rule| format!("Bash({rule})"));
        let permissions = Permissions {
            default_mode: Some(DefaultMode::Default),
            allow: rules(&["Edit(/**), Write(//tmp/**), Agent"]).into_iter().chain(commands).collect(),
            ask: rules(&["Edit(.git/**)"]),
            deny: rules(&[SECRETS]),
        };
        Policy { deny: rules(&[NEVER]), ask: rules(&[NOT_READING, NOT_BUILDING]), permissions, ..parsed.clone() }
    };
    let guarded = Policy {
        deny: rules(&[NEVER]),
        ask: rules(&[DESTRUCTIVE]),
        permissions: Permissions { deny: rules(&[RUINOUS, SECRETS]), ..Permissions::default() },
        ..parsed.clone()
    };
    let starter = |id, name, summary, policy| Starter { id, name, summary, policy };
    vec![
        starter(
            "review",
            "Read-only review",
            "Reads, searches and looks at git history. Edits and all other commands are denied.",
            review,
        ),
        starter(
            "node",
            "Node development",
            "Edits the project, runs its scripts and tests, and commits. Anything else asks.",
            development(NODE),
        ),
        starter(
            "python",
            "Python development",
            "Edits the project, runs its tests and linters, and commits. Anything else asks.",
            development(PYTHON),
        ),
        starter(
            "rust",
            "Rust development",
            "Edits the project, builds and tests with cargo, and commits. Anything else asks.",
            development(RUST),
        ),
        starter(
            "guarded",
            "Anything but the destructive",
            "Allows what it does not list. Deleting and publishing ask; sudo, force pushes and secrets are denied.",
            guarded,
        ),
    ]
}
