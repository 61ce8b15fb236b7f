//! Rules about hosts.

use url::{Host, Url};

use super::wildcard;
use crate::call::Call;
use crate::tools::ToolRole;

/// Reads the text after `domain:`.
pub(super) fn pattern(text: &str) -> Result<String, &'static str> {
    let text = text.trim().trim_end_matches('.');
    match Host::parse(text) {
        Ok(host) => Ok(host.to_string()),
        Err(_) => Err("it needs a host alone, such as `domain:example.com`, with no scheme, port or path"),
    }
}

pub(super) fn matches(pattern: &str, host: &str) -> bool {
    let (labels, deep) = pattern.strip_prefix("*.").map_or((pattern, pattern == "*"), |rest| (rest, true));
    let (wanted, found) = (labels.split('.').count(), host.split('.').count());
    let fits = pattern == "*" || if deep { found > wanted } else { found == wanted };
    fits && labels.rsplit('.').zip(host.rsplit('.')).all(|(pattern, label)| wildcard::matches(pattern, label))
}

/// The host of each address that a fetch names, or `None` for one that cannot be read.
pub(crate) fn hosts(call: &Call) -> Vec<Option<String>> {
    // Gemini CLI finds the addresses in the prompt.
    let prompt = call.text("prompt").filter(|_| call.has_role(ToolRole::FetchesFromPrompt)).unwrap_or("");
    let mentioned = prompt.split_whitespace().filter(|word| word.contains("://")).map(|word| {
        let before = word.split("://").next().unwrap_or("").trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let start = &word[before.len()..];
        start.trim_end_matches(['.', ',', ';', ')', '>', '"', '\'', '`', '!', '?'])
    });
    call.text("url").into_iter().chain(mentioned).map(host).collect()
}

fn host(address: &str) -> Option<String> {
    let url = Url::parse(address).ok().filter(Url::has_host);
    let url = url.or_else(|| Url::parse(&format!("https://{address}")).ok().filter(|_| !address.contains("://")))?;
    Some(url.host_str()?.trim_end_matches('.').to_ascii_lowercase())
}
