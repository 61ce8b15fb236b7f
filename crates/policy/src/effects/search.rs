//! Parts of a call that read files which they find by themselves, as `grep -r` and `xargs head` do.

use super::Impact;
use super::command::Scene;
use crate::call::Call;
use crate::catalogue::{Names, Prints, Reading, WordRole};
use crate::effect::Effect;
use crate::families::ToolRole;
use crate::paths::{Location, Site, beneath, segments};
use crate::shell::{Action, Input, Script};
use crate::wildcard::{glob_matches, is_glob};
use crate::word::Word;

pub(super) const EXPOSES: &str = "would show a secret from a file of credentials that it finds";

/// The options with which a search also prints lines that do not match its pattern.
#[rustfmt::skip]
const OTHER_LINES: &[&str] = &[
    "-v", "--invert-match", "-A", "-B", "-C", "--after-context", "--before-context", "--context", "-f", "--file", "-z",
    "--null-data", "-U", "--multiline", "--passthru", "--passthrough", "-1", "-2", "-3", "-4", "-5", "-6", "-7", "-8", "-9",
];

/// Which files a part of a call reads, and which of their lines it prints.
#[derive(Debug, Default)]
pub struct Search {
    /// The directories or globs where it reads.
    places: Vec<String>,
    /// It reads at any depth beneath them.
    walks: bool,
    skips_hidden: bool,
    /// It leaves out what git ignores.
    pub skips_ignored: bool,
    /// If there are any, it reads only files whose name matches one.
    only: Vec<String>,
    except: Vec<String>,
    /// In lower case, the words of which each printed line holds one, if the pattern is plain enough to tell.
    words: Option<Vec<String>>,
}

impl Search {
    /// Whether it may read the file at this absolute path.
    pub fn may_read(&self, file: &str) -> bool {
        let name = file.rsplit('/').next().unwrap_or(file);
        let names = |glob: &String| glob_matches(glob.rsplit('/').next().unwrap_or(glob), name);
        let is_chosen = self.only.iter().any(|glob| names(glob) || glob.contains('{'));
        let is_excepted = self.except.iter().any(|glob| !glob.contains('/') && names(glob));
        (is_chosen || self.only.is_empty()) && !is_excepted && self.places.iter().any(|place| self.reaches(place, file))
    }

    fn reaches(&self, place: &str, file: &str) -> bool {
        let fixed = place.find(['*', '?', '[', '{', '$', '…']).map_or(place, |at| {
            let before = &place[..at];
            before.rsplit_once('/').map_or(before, |(directory, _)| directory)
        });
        let Some(inside) = beneath(fixed, file) else { return false };
        let is_hidden = segments(inside).any(|name| name.starts_with('.'));
        let last = place.rsplit('/').next().unwrap_or(place);
        // A glob that ends in a file's extension, such as `*.ts`, names no directory to walk.
        let is_another_kind =
            last.strip_prefix("*.").is_some_and(|end| !is_glob(end) && !end.contains('{') && !file.ends_with(end));
        let is_at_depth = self.walks || place.contains("**") || segments(place).count() == segments(file).count();
        let is_skipped = self.skips_hidden && is_hidden && !place[fixed.len()..].contains("/.");
        !is_skipped && !is_another_kind && is_at_depth
    }

    /// Whether it may print this line of a file that it reads.
    pub fn may_print(&self, line: &str) -> bool {
        let line = line.to_lowercase();
        self.words.as_ref().is_none_or(|words| words.iter().any(|word| line.contains(word)))
    }
}

/// The search that a step makes, if it only reads and prints what files hold.
pub(crate) fn search_of_step(script: &Script, index: usize, impact: &Impact, site: &Site) -> Option<Search> {
    let scene = Scene::new(script, index, site);
    let Action::Run(run) = &scene.step.action else { return None };
    let is_own = scene.step.is_here() && scene.step.citation.is_none() && (impact.effects - Effect::Read).is_empty();
    let reading = script.reading(run).filter(|reading| is_own && reading.prints() != Some(Prints::Paths))?;
    let (habits, arguments) = (&reading.program.search, script.arguments(run));
    let unless = |options: &Option<Names>| options.as_ref().is_some_and(|options| !reading.has_any(options));
    let walks =
        (reading.program.walks && !unless(&habits.walks_with)) || reading.has_option(&["--no-index", "--untracked"]);

    let files: Vec<_> =
        reading.with_role(WordRole::Read).flat_map(|file| script.values(run.words.start + 1 + file.at)).collect();
    let is_found = files
        .iter()
        .any(|file| file.is_expanded() || file.operand || (scene.step.delegated && file.text.contains(['{', '…'])));
    let mut places = Vec::new();
    for file in files.iter().filter(|file| walks || is_found || file.known().is_none()) {
        let location = scene.locate(file);
        places.extend(if location.uncertain { vec![String::new()] } else { location.forms });
    }
    let is_searcher = reading.with_role(WordRole::Text).next().is_some()
        && reading.operands().all(|value| value.role == WordRole::Text);
    // With a pipe for its input, only `grep -r` still searches the directory.
    let reads_input = run.input != Input::Nothing && habits.walks_with.is_none();
    if walks && is_searcher && !reads_input && !reading.has_option(&["-l", "-L", "-c", "-q"]) {
        places.extend(script.directories(scene.step, site).map(|directory| directory.unwrap_or_default().to_owned()));
    }

    let values_of = |options: &Names| {
        let value = |(at, word): (usize, &Word)| match word.text.split_once('=') {
            Some((name, value)) => options.has(name).then(|| value.to_owned()),
            None => arguments.get(at + 1).filter(|_| options.has(&word.text)).map(|next| next.text.to_string()),
        };
        arguments.iter().enumerate().filter_map(value).collect::<Vec<_>>()
    };
    let (negated, only): (Vec<_>, Vec<_>) = values_of(&habits.only).into_iter().partition(|glob| glob.starts_with('!'));
    let except = values_of(&habits.except).into_iter().chain(negated.into_iter().map(|glob| glob[1..].to_owned()));
    (!places.is_empty()).then(|| Search {
        places,
        walks: walks || is_found,
        // The shell's own globs leave hidden files out.
        skips_hidden: !is_found && (!walks || unless(&habits.hidden_with)),
        skips_ignored: !is_found && unless(&habits.ignored_with) && files.iter().all(|file| file.known().is_some()),
        only,
        except: except.collect(),
        words: words_of_patterns(&reading),
    })
}

/// The search that an agent's own tool makes. Those tools read hidden files, and leave out what git ignores.
pub(crate) fn search_of_tool<'l>(call: &Call, places: impl Iterator<Item = &'l Location>) -> Option<Search> {
    // Claude Code's tool prints only the names of files, unless it is told otherwise.
    let mode = call.text("output_mode").unwrap_or(if call.tool == "Grep" { "" } else { "content" });
    let shows_other_lines = ["-A", "-B", "-C", "context", "multiline"].iter().any(|field| !call.input[field].is_null());
    (call.has_role(ToolRole::Searches) && mode == "content").then(|| Search {
        places: places.flat_map(|location| location.forms.clone()).collect(),
        walks: true,
        skips_ignored: call.input["no_ignore"] != true,
        only: ["glob", "include"]
            .iter()
            .filter_map(|field| call.text(field))
            .filter(|glob| !glob.contains([' ', ',', '!']))
            .map(str::to_owned)
            .collect(),
        words: call.text("pattern").filter(|_| !shows_other_lines).and_then(words_of_pattern),
        ..Search::default()
    })
}

fn words_of_patterns(reading: &Reading) -> Option<Vec<String>> {
    let mut patterns = reading.with_role(WordRole::Text).peekable();
    patterns.peek().filter(|_| reading.program.walks && !reading.has_option(OTHER_LINES))?;
    let words: Option<Vec<_>> = patterns.map(|pattern| words_of_pattern(pattern.word.known()?)).collect();
    Some(words?.concat())
}

/// For each alternative of a pattern, the letters and digits that it starts with, which every match must hold.
fn words_of_pattern(pattern: &str) -> Option<Vec<String>> {
    let word = |alternative: &str| {
        let text = alternative.trim_start_matches(['^', ' ']).trim_start_matches("\\b");
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_- ".contains(c)).unwrap_or(text.len());
        // A quantifier makes the character before it optional.
        let is_quantified = text[end..].trim_start_matches('\\').starts_with(['*', '?', '{']);
        let word = &text[..end.saturating_sub(usize::from(is_quantified))];
        (!word.is_empty()).then(|| word.to_ascii_lowercase())
    };
    pattern.split(['|', '\n']).map(word).collect()
}
