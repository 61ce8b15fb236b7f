//! Rules about hosts.

use url::Host;

use crate::wildcard;

/// Reads the text after `domain:`.
pub(super) fn pattern(text: &str) -> Result<String, &'static str> {
    let text = text.trim().trim_end_matches('.');
    match Host::parse(text) {
        Ok(host) => Ok(host.to_string()),
        Err(_) => Err("it needs a host alone, such as `domain:example.com`, with no scheme, port or path"),
    }
}

pub(crate) fn matches(pattern: &str, host: &str) -> bool {
    let (labels, deep) = pattern.strip_prefix("*.").map_or((pattern, pattern == "*"), |rest| (rest, true));
    let (wanted, found) = (labels.split('.').count(), host.split('.').count());
    let fits = pattern == "*" || if deep { found > wanted } else { found == wanted };
    fits && labels.rsplit('.').zip(host.rsplit('.')).all(|(pattern, label)| wildcard::matches(pattern, label))
}
