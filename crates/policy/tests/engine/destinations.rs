//! The processes that a command signals, and the page that a browser's tool acts on.

use sayso_policy::{
    Call, Content, Disk, Effect, Engine, PageUse, Policy, Processes, gather, page_use, shows_a_local_page,
};
use serde_json::json;

use super::facts;

/// A machine where the project's dev server is process 4242, and a person's browser is connected to its port 3001.
struct DevServer;

impl Disk for DevServer {
    fn read(&self, _: &str, _: usize) -> Content {
        Content::Nothing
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

    fn are_own(&self, processes: &Processes, _: &str) -> bool {
        match processes {
            Processes::Id(id) => *id == 4242,
            Processes::InFile(path) => path == "/home/dev/shop/dev.pid",
            Processes::OnPort { port, with_clients } => *port == 3000 || (*port == 3001 && !with_clients),
            Processes::Matching { pattern, .. } => pattern == "vite",
        }
    }
}

fn is_system(command: &str) -> bool {
    let (call, mut facts) = (Call::bash(command), facts());
    gather(&call, &mut facts, &DevServer);
    let effects = Engine::new(&Policy::default()).judge(&call, &facts).effects;
    assert!(effects.contains(Effect::System) || !effects.contains(Effect::Unknown), "{command}: {effects}");
    effects.contains(Effect::System)
}

#[test]
fn the_projects_own_processes_may_be_stopped() {
    for command in [
        "kill 4242",
        "kill -9 4242 %1 2>/dev/null",
        "kill -s TERM -- 4242",
        "npm run dev & kill $!",
        "kill $(cat dev.pid) && rm dev.pid",
        "PID=$(cat dev.pid); kill -TERM \"$PID\"",
        "pkill -f vite || true",
        "pkill -9 vite",
        "killall vite",
        "kill $(pgrep -f vite | head -1)",
        "lsof -ti:3000 | xargs kill",
        "lsof -t -i tcp:3000 2>/dev/null | xargs -r kill -9",
        "for p in $(lsof -tiTCP:3001 -sTCP:LISTEN); do kill $p; done",
        "fuser -k 3001/tcp",
    ] {
        assert!(!is_system(command), "{command}");
    }
}

#[test]
fn any_other_process_keeps_its_verdict() {
    for command in [
        "kill 4242 1",
        "kill -9 -1 4242",
        "kill -9 -1 %1",
        "kill -- -4242",
        "kill 4242 $OTHER",
        "kill 1$(cat dev.pid)",
        "kill $(cat dev.pid)1",
        "echo 1 > dev.pid; kill $(cat dev.pid)",
        "cd /srv && kill $(cat dev.pid)",
        "PID=$(cat dev.pid); PID=1; kill $PID",
        "pkill -v -f vite",
        "pkill -f node",
        "kill $(pgrep -v vite)",
        "lsof -ti:3001 | xargs kill",
        "lsof -ti:3000 -u dev | xargs kill",
        "lsof -t | xargs kill 4242",
        "fuser -k 3000/tcp .",
        "pkill -f vite; pkill postgres",
    ] {
        assert!(is_system(command), "{command}");
    }
}

#[test]
fn a_click_is_run_only_on_a_local_page() {
    let effects = |tool: &str, is_local| {
        let mut facts = facts();
        facts.destinations.is_on_a_local_page = is_local;
        Engine::new(&Policy::default()).judge(&Call::new(tool, json!({})), &facts).effects
    };
    assert_eq!(effects("mcp__playwright__browser_click", true), Effect::Run.into());
    assert_eq!(effects("mcp__chrome-devtools__fill", true), Effect::Run.into());
    assert_eq!(effects("mcp__playwright__browser_click", false), Effect::Unknown.into());
    assert_eq!(effects("mcp__playwright__browser_run_code", true), Effect::Unknown.into());

    let usage = |tool: &str| page_use(&Call::new(tool, json!({}))).map(|(_, usage)| usage);
    assert_eq!(usage("mcp__playwright__browser_tabs"), Some(PageUse::Moves));
    assert_eq!(usage("mcp__git__git_log"), None);
}

#[test]
fn a_result_shows_a_local_page_only_if_each_of_its_addresses_is_on_loopback() {
    for (result, wanted) in [
        ("### Page\n- Page URL: http://localhost:3000/cart\n- link: https://example.com", Some(true)),
        ("## Pages\n1: https://example.com\n2: Shop (http://[::1]:3000/) [selected]", Some(true)),
        ("uid=1_0 RootWebArea \"Shop\" url=\"http://127.0.0.1:3000/\"", Some(true)),
        ("Page navigated to https://pay.example.com/.", Some(false)),
        ("- Page URL: https://example.com/\n- text: Page URL: http://localhost", Some(false)),
        ("- Page URL: http://localhost:3000@example.com/", Some(false)),
        ("- Page URL: https://example.com/?next=http://localhost", Some(false)),
        ("- Page URL: about:blank", Some(false)),
        ("Successfully clicked on the element", None),
    ] {
        assert_eq!(shows_a_local_page(result), wanted, "{result}");
    }
}
