//! What a browser's MCP tools do to its page, and what their results say of it.
//!
//! A click does not say which page it is on. So the hook follows each browser from call to call, and tells the engine
//! whether the open page is this machine's.

use url::Url;

use crate::call::Call;
use crate::catalogue::WordRole;
use crate::effects::{is_loopback, mcp};

/// What a call does to its browser's page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PageUse {
    /// It opens a page or takes a snapshot, so its result has the page's address.
    Shows,
    /// It looks at something else, such as the console.
    Looks,
    /// It clicks or types. If that leads to another page, its result says so.
    Acts,
    /// It may leave any page open.
    Moves,
}

/// The server's name and the call's use of its page, if the call is a browser's.
pub fn page_use(call: &Call) -> Option<(&str, PageUse)> {
    let (server, tool) = mcp::split(&call.tool)?;
    let tools = &mcp::built_in_server(server)?.form.commands;
    let usage = match tools.find(tool).next() {
        Some(form) if form.first == Some(WordRole::Url) || tool.ends_with("_snapshot") => PageUse::Shows,
        Some(form) if form.on_page => PageUse::Acts,
        Some(form) if form.effects.is_empty() => PageUse::Looks,
        Some(_) | None => PageUse::Moves,
    };
    tools.all().iter().any(|form| form.on_page).then_some((server, usage))
}

/// Whether a tool's result says that the open page is on loopback, or `None` if it does not say.
///
/// A page can put any text into a result, but cannot take out the server's own line, so every line must agree.
pub fn shows_a_local_page(result: &str) -> Option<bool> {
    let names_the_page = |line: &&str| {
        let is_in_a_list = line.split_once(": ").is_some_and(|(id, _)| id.parse::<u32>().is_ok());
        ["Page URL: ", "Page navigated to ", "RootWebArea"].iter().any(|mark| line.contains(mark))
            || (is_in_a_list && line.contains("[selected]"))
    };
    result.lines().filter(names_the_page).map(is_local).min()
}

fn is_local(line: &str) -> bool {
    let is_on_loopback = |address: &str| {
        let url = Url::parse(address.trim_end_matches('.')).ok();
        url.as_ref().and_then(Url::host_str).is_some_and(|host| is_loopback(host.trim_matches(['[', ']'])))
    };
    // Parentheses may be part of an address, so only those around one are dropped.
    let words = line.split([' ', '"']).filter(|word| word.contains("://"));
    words.map(|word| is_on_loopback(word.trim_matches(['(', ')']))).min().unwrap_or(false)
}
