//! A call in a few words.

use sayso_policy::Call;

use super::Paths;

/// The fields that name what a call acts on, most telling first.
pub const SUBJECTS: [&str; 7] = ["file_path", "path", "notebook_path", "url", "pattern", "query", "dir_path"];

/// For a list that links to the whole call.
pub fn summary(call: &Call) -> String {
    let text = |field: &str| call.input.get(field)?.as_str();
    let files = call.paths().into_iter().map(str::to_owned).collect::<Paths>().to_string();
    let subject = call
        .command()
        .or(Some(files.as_str()).filter(|files| !files.is_empty()))
        .or_else(|| SUBJECTS.into_iter().find_map(text))
        .or_else(|| text("plan")?.trim_start_matches(['#', ' ', '\n']).lines().next());
    subject.unwrap_or(&call.tool).chars().take(200).collect()
}
