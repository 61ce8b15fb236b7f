//! Patterns with `*` in them.

/// Whether `text` matches a pattern in which `*` stands for any text. It takes linear time.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    // Most texts already differ from a pattern at one of its ends.
    let differ = |own: Option<u8>, other: Option<u8>| own != Some(b'*') && own != other;
    if differ(pattern.bytes().next(), text.bytes().next()) || differ(pattern.bytes().last(), text.bytes().last()) {
        return false;
    }
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inside.is_some_and(|text| middle.split('*').try_fold(text, |text, piece| Some(text.split_once(piece)?.1)).is_some())
}

/// Whether such a pattern could match some text that starts with `head` and ends with `tail`.
pub(crate) fn could_match(pattern: &str, head: &str, tail: &str) -> bool {
    let (Some((start, _)), Some((_, end))) = (pattern.split_once('*'), pattern.rsplit_once('*')) else {
        return pattern.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail));
    };
    (start.starts_with(head) || head.starts_with(start)) && (end.ends_with(tail) || tail.ends_with(end))
}

/// The longest file name, and so the longest text or pattern that is matched as one.
const MAX_NAME: usize = 255;

/// Whether a file name matches a glob with `*`, `?`, `[a-z]` and `\`.
pub(crate) fn glob_matches(mut pattern: &str, mut name: &str) -> bool {
    if !pattern.contains(['?', '[', '\\']) {
        return matches(pattern, name);
    } else if name.len() > MAX_NAME || pattern.len() > MAX_NAME {
        return false;
    }
    let mut retry = None;
    while let Some(next) = name.chars().next() {
        if let Some(rest) = pattern.strip_prefix('*') {
            (pattern, retry) = (rest, Some((rest, name)));
        } else if let Some(rest) = step(pattern, next) {
            (pattern, name) = (rest, &name[next.len_utf8()..]);
        } else if let Some((rest, from)) = retry {
            let later = &from[from.ceil_char_boundary(1)..];
            (pattern, name, retry) = (rest, later, Some((rest, later)));
        } else {
            return false;
        }
    }
    pattern.bytes().all(|b| b == b'*')
}

/// The rest of a glob, if its first element matches `next`.
fn step(pattern: &str, next: char) -> Option<&str> {
    let mut chars = pattern.chars();
    let holds = match chars.next()? {
        '?' => true,
        '\\' => chars.next()? == next,
        '[' if let Some((set, rest)) = chars.as_str().split_once(']') => {
            let members: Vec<char> = set.strip_prefix(['!', '^']).unwrap_or(set).chars().collect();
            let in_range = members.windows(3).any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&next));
            return ((in_range || members.contains(&next)) != set.starts_with(['!', '^'])).then_some(rest);
        }
        literal => literal == next,
    };
    holds.then_some(chars.as_str())
}

pub(crate) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether a shell's glob spells out some of a name and would match it. A bare `*` names nothing.
pub(crate) fn glob_names(glob: &str, name: &str) -> bool {
    let hidden = name.starts_with('.') && !glob.starts_with('.');
    is_glob(glob) && !hidden && glob.bytes().any(|b| b != b'*') && glob_matches(glob, name)
}
