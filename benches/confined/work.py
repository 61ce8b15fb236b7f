"""The real packages whose tests are compared, and the projects that an agent builds."""

from dataclasses import dataclass


@dataclass
class Package:
    # The registry, the name and the version.
    source: tuple[str, str, str]
    # These commands go through the hook too.
    set_up: list[str]
    test: str
    # Where in the archive the package's own directory is.
    directory: str = "."


def node(name: str, version: str, tools: str, test: str) -> Package:
    return Package(("npm", name, version), ["npm pkg delete devDependencies scripts", f"npm install --save-dev {tools}"], test)


def python(name: str, version: str, tools: str, tests: str) -> Package:
    set_up = ["python3 -m venv .venv", f".venv/bin/pip install -q --editable . pytest {tools}"]
    return Package(("pypi", name, version), set_up, f".venv/bin/python -m pytest -v -o addopts= {tests}")


def rust(name: str, version: str) -> Package:
    return Package(("crates", name, version), ["cargo test --no-run"], "cargo test --tests")


PACKAGES = {
    "minimist": node("minimist", "1.2.8", "tape@5", "npx tape test/*.js"),
    # Two files of its tests are left out: one lacks its fixtures, and one writes to the home, as confined code may not.
    "resolve": node("resolve", "1.22.10", "tape@5 object-keys array.prototype.map mkdirp@0 rimraf@2 tmp@0.0.31 mv copy-dir semver@6",
                    "npx tape test/[!hs]*.js test/subdirs.js test/shadowed_core.js"),
    "send": node("@fastify/send", "4.1.0", "supertest@6 after", "node --test --test-reporter=tap"),
    # Its install compiles an extension.
    "markupsafe": python("markupsafe", "3.0.4", "", "tests"),
    "filelock": python("filelock", "3.18.0", "pytest-mock pytest-asyncio pytest-timeout virtualenv", "tests"),
    # It starts servers, on TCP and on Unix sockets.
    "waitress": python("waitress", "3.0.2", "", "tests"),
    # It drives Chromium.
    "choreographer": python("choreographer", "1.2.0", "pytest-asyncio async-timeout", "tests/test_tab.py tests/test_session.py"),
    "glob": rust("glob", "0.3.2"),
    "same-file": rust("same-file", "1.0.6"),
    "shlex": rust("shlex", "1.3.0"),
    # Its tests start a Redis server, use it over TCP and a Unix socket, and stop it by its PID file.
    # With a recent Redis they abort near their end, so each result must be printed at once.
    "hiredis": Package(("npm", "hiredis", "0.5.0"), ["make hiredis-test WARNINGS="], "make check PRE='stdbuf -oL'", "deps/hiredis"),
    # Each run compiles it.
    "lmdb": Package(("crates", "lmdb-sys", "0.8.0"), [], "make -B test OPT=-O0", "lmdb/libraries/liblmdb"),
}


@dataclass
class Project:
    # Fills the caches beforehand, since the agent's runner has no network.
    download: str
    # What an agent types, each as one call, with a text that its output must hold.
    calls: list[tuple[str, str]]
    # Files that the person has put there after the first call.
    files: dict[str, str]
    # What the person has run then. Only they choose the directory of git's hooks.
    by_hand: str = "true"


SERVED = "curl -sS --retry 30 --retry-connrefused --retry-delay 1 http://localhost:{port}/"
COMMIT = "git add -A && git commit -m Start"

PROJECTS = {
    "vite": Project(
        "npx --yes create-vite@7 . --template vanilla --no-interactive && npm install --save-dev husky lint-staged@15 prettier",
        [
            ("npx --yes create-vite@7 . --template vanilla --no-interactive", "Done"),
            ("npm install --save-dev husky lint-staged@15 prettier", "added"),
            ("npx husky", ""),
            ("nohup npm run dev -- --port {port} > dev.log 2>&1 &", ""),
            (SERVED, "/@vite/client"),
            ("kill $(lsof -ti:{port})", ""),
            (COMMIT, "prettier"),
            ("git log --oneline", "Start"),
        ],
        {".husky/pre-commit": "npx lint-staged\n", ".lintstagedrc": '{"*.js": "prettier --write"}'},
        "git config core.hooksPath .husky/_",
    ),
    "django": Project(
        "python3 -m pip download -q --dest ~/wheels django pre-commit",
        [
            ("python3 -m venv .venv && .venv/bin/pip install -q django pre-commit", ""),
            (".venv/bin/django-admin startproject shop . && .venv/bin/python manage.py migrate", "OK"),
            ("sh serve.sh {port}", ""),
            (SERVED, "worked successfully"),
            ("kill $(lsof -ti:{port})", ""),
            (COMMIT, "Passed"),
            ("git log --oneline", "Start"),
        ],
        {
            ".gitignore": ".venv\n*.log\n__pycache__\ndb.sqlite3\n",
            ".pre-commit-config.yaml": "repos: [{repo: local, hooks: [{id: check, name: check, language: system, "
            "entry: .venv/bin/python manage.py check, pass_filenames: false}]}]\n",
            ".git/hooks/pre-commit": "#!/bin/sh\nexec .venv/bin/pre-commit run\n",
            "serve.sh": '.venv/bin/python manage.py runserver --noreload "$1" > dev.log 2>&1 &\n',
        },
    ),
    "cargo": Project(
        "cargo init --name shop && cargo add tiny_http@0.12 && cargo fetch",
        [
            ("cargo init --name shop && cargo add tiny_http@0.12", "tiny_http"),
            ("mv server.rs src/main.rs && cargo build", "Finished"),
            ("nohup cargo run -- {port} > dev.log 2>&1 &", ""),
            (SERVED, "welcome"),
            ("kill $(lsof -ti:{port})", ""),
            ("sh commit.sh", "Finished"),
            ("git log --oneline", "Start"),
        ],
        {
            "server.rs": """fn main() {
    let server = tiny_http::Server::http(format!("127.0.0.1:{}", std::env::args().nth(1).unwrap())).unwrap();
    server.incoming_requests().for_each(|request| request.respond(tiny_http::Response::from_string("welcome")).unwrap());
}
""",
            ".git/hooks/pre-commit": "#!/bin/sh\nexec cargo build\n",
            "commit.sh": f"#!/bin/sh\n{COMMIT}\n",
        },
    ),
}
