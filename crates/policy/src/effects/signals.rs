//! Which processes a command signals, so that stopping the project's own dev server needs no prompt.

use super::Impact;
use crate::destinations::Processes;
use crate::effect::Effect;
use crate::paths::{Site, normalise};
use crate::shell::{Action, Script};
use crate::word::{Word, is_digits};

const SIGNALS: [&str; 7] = ["TERM", "KILL", "INT", "HUP", "QUIT", "USR1", "USR2"];

/// Makes a `run` of a step's `system`, if the caller has found that it signals only the project's own processes.
pub(super) fn lift_own(impact: &mut Impact, script: &Script, step: usize, site: &Site) {
    let own = &site.facts.destinations.own_processes;
    let are_own = |all: Vec<Processes>| all.iter().all(|processes| own.contains(processes));
    if !own.is_empty() && impact.effects.contains(Effect::System) && signalled(script, step, site).is_some_and(are_own)
    {
        *impact = Impact { needs_no_sandbox: true, ..Impact::default() };
        impact.add(Effect::Run, Some("stops the project's own processes"));
    }
}

/// All that a step signals, if it does nothing else and its words tell that exactly.
pub(crate) fn signalled(script: &Script, step: usize, site: &Site) -> Option<Vec<Processes>> {
    let Action::Run(run) = &script.steps[step].action else { return None };
    let name =
        script.argv(run).first()?.known().filter(|name| matches!(*name, "kill" | "pkill" | "killall" | "fuser"))?;
    if script.steps[step].citation.is_some() || !script.steps[step].is_here() || !run.environment.is_empty() {
        return None;
    }
    let arguments = script.arguments(run);
    if name != "kill" {
        return by_words(name, &literals(arguments)?);
    }
    let options = match arguments {
        [option, _, ..] if option.is("-s") || option.is("-n") => 2,
        [signal, ..] if signal.known().is_some_and(is_a_signal) => 1,
        _ => 0,
    };
    let options = options + usize::from(arguments.get(options).is_some_and(|word| word.is("--")));
    let operands = (run.words.start + 1 + options..run.own_end).flat_map(|word| script.values(word));
    let of_operand = |word: &Word| match (word.known(), word.printed_by) {
        (Some(job), _) if job.starts_with('%') => Some(Vec::new()),
        (Some(id), _) => Some(vec![Processes::Id(id.parse().ok().filter(|_| is_digits(id))?)]),
        (None, lister) => listed(script, lister? as usize, site),
    };
    Some(operands.map(of_operand).collect::<Option<Vec<_>>>()?.concat()).filter(|all| !all.is_empty())
}

/// The processes whose ids a step prints.
fn listed(script: &Script, step: usize, site: &Site) -> Option<Vec<Processes>> {
    let lister = script.steps.get(step).filter(|lister| lister.is_here())?;
    match literals(script.words_of(lister))?.split_first()? {
        (&"cat", [file]) => {
            // The caller reads the file before the command runs, so no other step may write it.
            let name = file.rsplit('/').next()?;
            let mut others =
                script.steps.iter().filter(|other| !script.words_of(other).first().is_some_and(only_reads));
            let is_written = others.any(|other| script.words_of(other).iter().any(|word| word.text.contains(name)));
            let home = script.words_of(lister)[1].home;
            let path =
                |directory: Option<&str>| Some(Processes::InFile(normalise(&site.joined(directory?, file, home))));
            script.directories(lister, site).filter(|_| !is_written).map(path).collect::<Option<Vec<_>>>()
        }
        (name @ (&"lsof" | &"pgrep"), arguments) => by_words(name, arguments),
        _ => None,
    }
    .filter(|all| !all.is_empty())
}

/// Whether a program puts no text into a file that it names.
fn only_reads(program: &Word) -> bool {
    ["cat", "rm", "kill", "test", "[", "ps"].iter().any(|name| program.is(name))
}

fn by_words(program: &str, arguments: &[&str]) -> Option<Vec<Processes>> {
    let words: Vec<&str> = arguments.iter().copied().filter(|word| program == "pgrep" || !is_a_signal(word)).collect();
    let named = |pattern: &str, in_arguments| {
        // Kinds of regular expression differ on the rest of their syntax.
        let is_portable = pattern.chars().all(|c| c.is_alphanumeric() || " -_./:=@|*+^$[]".contains(c));
        (is_portable && !pattern.starts_with('-') && !pattern.contains("[:"))
            .then(|| vec![Processes::Matching { pattern: pattern.into(), in_arguments }])
    };
    match (program, &words[..]) {
        ("pkill" | "pgrep", ["-f", pattern]) => named(pattern, true),
        ("pkill" | "pgrep", [pattern]) => named(pattern, false),
        ("killall", [name]) if !name.contains(['/', '|', '*', '+', '^', '$', '[']) => named(name, false),
        ("fuser", ["-k", "-n", "tcp", port]) => on_ports(port, false),
        ("fuser", ["-k", ports @ ..]) if !ports.is_empty() => {
            let each = ports.iter().map(|port| on_ports(port.strip_suffix("/tcp")?, false));
            Some(each.collect::<Option<Vec<_>>>()?.concat())
        }
        ("lsof", _) => of_lsof(arguments),
        _ => None,
    }
}

/// `lsof -ti:3000` lists the port's clients too, such as a person's browser, unless it is given `-sTCP:LISTEN`.
fn of_lsof(arguments: &[&str]) -> Option<Vec<Processes>> {
    let (mut words, mut addresses, mut with_clients) = (arguments.iter(), Vec::new(), true);
    while let Some(word) = words.next() {
        match word.strip_prefix('-')?.trim_start_matches(['t', 'n', 'P']) {
            "" => {}
            "i" => addresses.push(*words.next()?),
            state if state.eq_ignore_ascii_case("sTCP:LISTEN") => with_clients = false,
            option => addresses.push(option.strip_prefix('i')?),
        }
    }
    let ports = |address: &str| {
        let (protocol, ports) = address.split_once(':')?;
        on_ports(ports, with_clients).filter(|_| protocol.is_empty() || protocol.eq_ignore_ascii_case("tcp"))
    };
    Some(addresses.into_iter().map(ports).collect::<Option<Vec<_>>>()?.concat())
}

fn on_ports(ports: &str, with_clients: bool) -> Option<Vec<Processes>> {
    ports.split(',').map(|port| Some(Processes::OnPort { port: port.parse().ok()?, with_clients })).collect()
}

fn literals<'w>(words: &'w [Word]) -> Option<Vec<&'w str>> {
    words.iter().map(Word::known).collect()
}

fn is_a_signal(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|name| is_digits(name) || SIGNALS.contains(&name.trim_start_matches("SIG")))
}

/// Whether `kill` is given a negative id after its signal, which stands for a whole group or for every process.
pub(super) fn names_a_group(arguments: &[Word]) -> bool {
    arguments.iter().skip(1).any(|word| word.text.strip_prefix('-').is_some_and(is_digits))
}
