//! Paths as text, with no look at a disk.

/// The absolute path that `path` names from the absolute `directory`, with `.` and `..` resolved.
pub(crate) fn join(directory: &str, path: &str) -> String {
    // A path that starts with a hole may be absolute, and a `..` must not take a hole away.
    if !crate::holes::is_certain(directory) || !crate::holes::is_certain(path) {
        let is_whole = path.starts_with('/') || path.starts_with(crate::holes::is_hole);
        return if is_whole { path.into() } else { format!("{}/{path}", directory.trim_end_matches('/')) };
    }
    let start = if path.starts_with('/') { "" } else { directory };
    let mut names = Vec::new();
    for name in start.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

/// The directory that holds an absolute path.
pub(crate) fn parent(path: &str) -> &str {
    path.rfind('/').filter(|end| *end > 0).map_or("/", |end| &path[..end])
}

/// The last name in a path.
pub(crate) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A directory and each one above it.
pub(crate) fn ancestors(directory: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(directory), |directory| (*directory != "/").then(|| parent(directory)))
}

/// Whether a shell would take the text as a glob.
pub(crate) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether a glob could match the text. All between its first and last wildcard is taken to match anything.
pub(crate) fn may_match(glob: &str, text: &str) -> bool {
    let (Some(first), Some(last)) = (glob.find(['*', '?', '[', '{']), glob.rfind(['*', '?', ']', '}'])) else {
        return glob == text;
    };
    text.strip_prefix(&glob[..first]).is_some_and(|rest| rest.ends_with(&glob[last + 1..]))
}
