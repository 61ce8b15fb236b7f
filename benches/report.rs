//! What the benchmarks share: the corpus, quantiles, and a row of the table.

use std::path::PathBuf;
use std::time::Duration;

/// A file among the real inputs, which are in `shared/` beside the checkout, the working directory.
pub fn shared(name: &str) -> String {
    let path = PathBuf::from("../shared").join(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("the benchmark needs {}: {error}", path.display()))
}

/// The argument that chooses some of a benchmark's rows. Cargo adds options of its own.
pub fn chosen() -> Option<String> {
    std::env::args().skip(1).find(|argument| !argument.starts_with('-'))
}

/// The commands that agents really typed. They are only ever judged.
pub fn corpus() -> Vec<String> {
    let command =
        |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["input"]["command"].as_str()?.into());
    shared("corpus/commands.jsonl").lines().map(|line| command(line).expect("each line has a command")).collect()
}

/// `count` command rules: the corpus's commonest programs with their subcommands, then ones like them that it lacks.
pub fn rules(corpus: &[String], count: usize) -> Vec<String> {
    let plain =
        |word: &&str| word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || c == '-');
    let mut uses = std::collections::BTreeMap::<String, usize>::new();
    for command in corpus {
        let start: Vec<&str> = command.split(' ').take(2).take_while(plain).collect();
        if !start.is_empty() {
            *uses.entry(start.join(" ")).or_default() += 1;
        }
    }
    let mut real: Vec<_> = uses.iter().collect();
    real.sort_by_key(|(_, uses)| std::cmp::Reverse(**uses));
    let rule = |n: usize| match (real[n % real.len()].0, n / real.len()) {
        (start, 0) => format!("{start} *"),
        (start, round) => format!("{start}{round} *"),
    };
    (0..count).map(rule).collect()
}

/// An allow list of `rules`, but for every tenth, which denies.
pub fn policy(rules: &[String], shell: serde_json::Value) -> serde_json::Value {
    let those = |deny| {
        rules.iter().enumerate().filter(|(n, _)| (n % 10 == 9) == deny).map(|(_, rule)| rule).collect::<Vec<_>>()
    };
    serde_json::json!({"mode": "allow_list", "shell": shell, "allow": those(false), "deny": those(true)})
}

/// The time that `share` of the samples stay within, in seconds.
pub fn quantile(samples: &[Duration], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort();
    sorted[((sorted.len() as f64 * share) as usize).min(sorted.len() - 1)].as_secs_f64()
}

/// Seconds, in a unit that suits them.
pub fn time(seconds: f64) -> String {
    if seconds < 1e-3 { format!("{:.1} µs", seconds * 1e6) } else { format!("{:.1} ms", seconds * 1e3) }
}

/// Prints a row of the table.
pub fn row(what: &str, measured: &str, result: &str, target: &str, met: bool) {
    println!("| {what} | {measured} | {result} | {target} | {} |", if met { "yes" } else { "**no**" });
}

/// A row for how many times a baseline's time something takes.
pub fn slower(what: &str, ours: f64, baseline: f64, target: f64) {
    let (measured, ratio) = (format!("{} against {}", time(ours), time(baseline)), ours / baseline);
    row(what, &measured, &format!("{ratio:.2} times the time"), &format!("at most {target}"), ratio <= target);
}
