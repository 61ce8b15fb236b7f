//! Where a command could show the agent a secret that it does not name, and where a mask must go to prevent that.
//!
//! The mask is a wrapper in front of each program whose output the agent is shown. Output that goes to a file or to
//! another program passes no mask.

use std::collections::BTreeMap;

use crate::call::{Call, Facts};
use crate::catalogue::Catalogue;
use crate::effect::{Effect, Effects};
use crate::effects::{Search, search_of_step, search_of_tool};
use crate::rewrite::{insert, prefix, wrap_rest};
use crate::shell::{Action, Input, Run, Script, Shown, shown_by_command};
use crate::subject::Subject;

/// How a call could show a secret, and how it can be masked.
#[derive(Debug, Default)]
pub struct Masking {
    /// It runs code, which could print any secret of the project or the environment.
    pub runs_code: bool,
    /// Its parts that read files which they find by themselves.
    pub searches: Vec<Search>,
    places: Option<Places>,
}

#[derive(Debug)]
enum Places {
    /// Each program that needs a mask, by where it starts.
    Programs(BTreeMap<usize, Outlet>),
    /// The shell itself could print a secret, so all the text from here on goes behind one mask.
    Rest(usize),
}

#[derive(Debug)]
struct Outlet {
    shown: Shown,
    /// The program's name, if it only reads.
    reader: Option<String>,
}

impl Masking {
    /// Reads a call. One that a person must approve as showing a secret needs no mask.
    pub fn of(call: &Call, facts: &Facts) -> Self {
        let facts = Facts { can_confine: true, exposed: Vec::new(), ..facts.clone() };
        let read = |subject: &Subject| match subject.script.zip(subject.command) {
            Some((script, command)) => Self::of_command(command, script, subject),
            None => {
                let search = search_of_tool(subject.call, subject.files.iter().map(|(_, place)| place));
                Some(Self { searches: search.into_iter().collect(), ..Self::default() })
            }
        };
        Subject::inspect(call, &facts, &Catalogue::default(), read).unwrap_or_default()
    }

    fn of_command(command: &str, script: &Script, subject: &Subject) -> Option<Self> {
        let impacts = subject.impacts();
        let is_code = |step: usize| {
            let is_activation = script.activates_an_environment(script.owner(step));
            !((impacts[step].effects & Effects::CODE).is_empty() || is_activation || subject.runs_no_code(script, step))
        };
        if (0..impacts.len()).any(|step| impacts[step].effects == Effect::Secret.into() && script.owner(step) == step) {
            return None;
        }
        let search = |step| Some((step, search_of_step(script, step, &impacts[step], subject.site)?));
        let searches: BTreeMap<usize, Search> = (0..impacts.len()).filter_map(search).collect();
        let sources: Vec<bool> = (0..impacts.len()).map(|step| is_code(step) || searches.contains_key(&step)).collect();
        sources.contains(&true).then(|| Self {
            runs_code: (0..impacts.len()).any(is_code),
            searches: searches.into_values().collect(),
            places: match outlets(command, script, subject, &sources) {
                _ if script.may_hide_a_wrapper() => None,
                Some(outlets) => Some(Places::Programs(outlets)),
                None => script.start_of_rest(command).map(Places::Rest),
            },
        })
    }

    /// Whether the agent may be shown any of what the call finds or prints.
    pub fn shows_anything(&self) -> bool {
        !matches!(&self.places, Some(Places::Programs(outlets)) if outlets.is_empty())
    }

    /// Whether masks can cover all that is shown. A mask cannot start a reader that `is_installed` does not find: that
    /// is an alias or a function of the agent's shell.
    pub fn is_complete(&self, is_installed: impl Fn(&str) -> bool) -> bool {
        match &self.places {
            Some(Places::Programs(outlets)) => outlets.values().all(|outlet| outlet.can_start(&is_installed)),
            places => places.is_some(),
        }
    }

    /// The command with its masks. `mask` gives the words that mask those streams of the words after them.
    pub fn wrap(
        &self,
        command: &str,
        is_installed: impl Fn(&str) -> bool,
        mask: impl Fn(Shown) -> Vec<String>,
    ) -> Option<String> {
        match self.places.as_ref()? {
            Places::Rest(start) => wrap_rest(command, *start, &mask(Shown::BOTH)),
            Places::Programs(outlets) => {
                let outlets = outlets.iter().filter(|(_, outlet)| outlet.can_start(&is_installed));
                insert(command, outlets.map(|(place, outlet)| (*place, prefix(&mask(outlet.shown)))))
            }
        }
    }
}

impl Outlet {
    fn can_start(&self, is_installed: impl Fn(&str) -> bool) -> bool {
        self.reader.as_deref().is_none_or(is_installed)
    }
}

/// The programs that could show what a source prints. It is `None` if the shell itself could.
fn outlets(command: &str, script: &Script, subject: &Subject, sources: &[bool]) -> Option<BTreeMap<usize, Outlet>> {
    let commands = shown_by_command(command)?;
    let first = sources.iter().position(|is_source| *is_source).filter(|_| !script.repeats).unwrap_or(0);
    let (mut outlets, mut covered) = (BTreeMap::new(), vec![false; sources.len()]);
    // An inner command comes before its wrapper, as `make` does in `time make`.
    for steps in script.started.iter().filter(|steps| steps.end > first) {
        let Action::Run(run) = &script.steps[steps.start].action else { continue };
        if covered[steps.clone()].contains(&true) {
            continue;
        }
        let program = script.word(run.words.start);
        let around = commands.iter().filter(|(span, _)| span.contains(&program.span.start));
        let (_, shown) = around.min_by_key(|(span, _)| span.len())?;
        let is_source = sources[steps.clone()].contains(&true);
        let only_reads =
            subject.impacts()[steps.clone()].iter().all(|impact| (impact.effects - Effect::Read).is_empty());
        if script.is_external(run) {
            let relays = shown.output && (only_reads || run.input != Input::Nothing);
            if relays || (is_source && *shown != Shown::default()) {
                let reader = program.known().filter(|name| only_reads && !name.contains('/')).map(str::to_owned);
                outlets.insert(program.span.start, Outlet { shown: *shown, reader });
            }
        } else if *shown != Shown::default() && (prints_a_value(script, run) || runs_text(script, steps.start)) {
            return None;
        }
        covered[steps.clone()].fill(true);
    }
    Some(outlets)
}

/// Whether a builtin prints an expansion, which may hold a source's output. A number such as `$?` does not.
fn prints_a_value(script: &Script, run: &Run) -> bool {
    let is_a_number = |after: &str| after.starts_with(['?', '!', '#']) || after.starts_with("((");
    let expands = |text: &str| text.contains('`') || !text.split('$').skip(1).all(is_a_number);
    matches!(&*script.word(run.words.start).text, "echo" | "printf")
        && script.arguments(run).iter().any(|word| word.is_expanded() && expands(&word.text))
}

/// Whether a builtin starts programs that are not in the command's own text.
fn runs_text(script: &Script, step: usize) -> bool {
    let name = script.words_of(&script.steps[step]).first().map_or("", |program| &program.text);
    matches!(name, "source" | "." | "eval") && !script.activates_an_environment(step)
}
