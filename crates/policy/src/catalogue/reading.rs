//! How the words of one command fit its program's record.

use super::names::Names;
use super::options::Given;
use super::record::{Case, End, Form, Inside, OtherOptions, Outcome, Prints, Program, Style, WordRole};
use crate::effect::{Effect, Effects};
use crate::wildcard;
use crate::word::{Shape, Word, looks_like_a_path};

/// An operand, or an option's value.
#[derive(Debug)]
pub(crate) struct Value<'w> {
    pub role: WordRole,
    pub word: Word<'w>,
    /// Which argument it is, or is the end of.
    pub at: usize,
    pub of_option: bool,
}

/// What a command's arguments say, by its program's record.
#[derive(Debug)]
pub(crate) struct Reading<'w> {
    pub program: &'w Program,
    /// The last subcommand that was given, or else the program.
    pub form: &'w Form,
    /// The forms before it.
    parents: Vec<&'w Form>,
    /// How many arguments lead up to the end of its name.
    pub named_by: usize,
    pub values: Vec<Value<'w>>,
    /// The outcome of each option that is given, and of each case that holds.
    pub outcomes: Vec<&'w Outcome>,
    pub is_dry_run: bool,
    /// It only asks for help or a version.
    pub is_help: bool,
    /// It has an option or a subcommand that the record does not know.
    pub has_unknown_word: bool,
    /// What a word that is only known at run time could make it do. `unknown` is among them if it could do harm.
    pub hidden: Effects,
    /// An option gives a name a new meaning.
    pub rebinds: bool,
    /// How many arguments at its start are options that change nothing.
    pub inert: usize,

    pub(super) arguments: &'w [Word<'w>],
    pub(super) given: Vec<Given<'w>>,
    pub(super) replaced: Vec<End>,
    /// A word that is only known at run time could be an option.
    pub(super) may_hide_an_option: bool,
    /// A run-time word could be an option with an attached value, but not a flag.
    may_hide_a_value: bool,
    /// Where the next argument to read is.
    pub(super) next: usize,
    operands: Vec<usize>,
    /// How many words were taken for groups, on the way to a subcommand.
    groups: usize,
    wraps: bool,
}

impl<'w> Reading<'w> {
    pub fn of(program: &'w Program, arguments: &'w [Word<'w>]) -> Self {
        Self::before_a_command(program, arguments, false)
    }

    /// With `wraps`, these are a wrapper's own words, and its command counts as one more operand.
    pub fn before_a_command(program: &'w Program, arguments: &'w [Word<'w>], wraps: bool) -> Self {
        let mut reading = Self {
            program,
            form: &program.form,
            parents: Vec::new(),
            named_by: 0,
            values: Vec::new(),
            outcomes: Vec::new(),
            is_dry_run: false,
            is_help: false,
            has_unknown_word: false,
            hidden: Effects::NONE,
            rebinds: false,
            inert: 0,
            arguments,
            given: Vec::new(),
            replaced: Vec::new(),
            may_hide_an_option: false,
            may_hide_a_value: false,
            next: 0,
            operands: Vec::new(),
            groups: 0,
            wraps,
        };
        reading.read_arguments();
        reading.apply_cases();
        reading.give_operands_their_roles();
        if reading.may_hide_an_option || reading.may_hide_a_value {
            reading.hidden |= reading.worst_option();
        }
        reading
    }

    /// The forms whose options hold here, the innermost first.
    pub(super) fn scopes(&self) -> impl Iterator<Item = &'w Form> + Clone {
        let inherited = self.parents.iter().rev().filter(|form| !form.local_options);
        [self.form].into_iter().chain(inherited.copied())
    }

    fn forms(&self) -> impl Iterator<Item = &'w Form> {
        [self.form].into_iter().chain(self.parents.iter().rev().copied())
    }

    pub(super) fn minds_other_options(&self) -> bool {
        self.forms().find_map(|form| form.other_options) != Some(OtherOptions::Harmless)
    }

    pub fn inside(&self) -> Inside {
        self.forms().map(|form| form.inside).max().unwrap_or_default()
    }

    pub fn input(&self) -> Option<WordRole> {
        self.form.input
    }

    pub fn prints(&self) -> Option<Prints> {
        let is_sure = !self.has_unknown_word && !self.may_hide_an_option && !self.is_help;
        self.outcomes.iter().rev().find_map(|outcome| outcome.prints).or(self.form.prints).filter(|_| is_sure)
    }

    /// Whether one of these options is given.
    pub fn has_any(&self, names: &Names) -> bool {
        self.given.iter().any(|given| given.is_among(names, self.program.style))
    }

    /// The same for options that no record lists together.
    pub fn has_option(&self, names: &[&str]) -> bool {
        self.given.iter().any(|given| match given {
            Given::Name(name) => names.contains(name),
            Given::Letter(letter) => {
                names.iter().any(|name| name.strip_prefix('-').is_some_and(|rest| rest.chars().eq([*letter])))
            }
            Given::Unknown => false,
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Value<'w>> + Clone {
        self.values.iter().filter(|value| !value.of_option)
    }

    pub fn with_role(&self, role: WordRole) -> impl Iterator<Item = &Value<'w>> + Clone {
        self.values.iter().filter(move |value| value.role == role)
    }

    /// The arguments after a value, which belong to it if its role takes the rest.
    pub fn after(&self, value: &Value) -> &'w [Word<'w>] {
        &self.arguments[value.at + 1..]
    }

    /// Whether what it does depends on its standard input.
    pub fn obeys_its_input(&self) -> bool {
        let code = || self.values.iter().filter(|value| value.role.is_code());
        let is_stream =
            |value: &Value| value.word.is("-") || (!value.role.is_command() && is_a_stream(&value.word.text));
        let is_named = code().any(is_stream);
        is_named
            || match self.input() {
                _ if self.is_help => false,
                Some(WordRole::Code | WordRole::Shell) => {
                    code().next().is_none() && !self.replaced.contains(&End::First)
                }
                Some(role) => role != WordRole::Send,
                None => false,
            }
    }

    /// Whether an option or a case gives it something else to do than to wait at its prompt.
    pub fn is_told_what_to_do(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.becomes.is_some() || outcome.dry_run) || self.is_dry_run
    }

    /// Whether it has subcommands, and is given none.
    pub fn is_bare(&self) -> bool {
        self.parents.is_empty() && self.is_looking_for_a_command()
    }

    fn read_arguments(&mut self) {
        let mut options_ended = false;
        while let Some(word) = self.arguments.get(self.next) {
            let at = self.next;
            self.next += 1;
            if options_ended || (self.form.options_first && !self.operands.is_empty()) {
                self.read_operand(at);
            } else if word.is("--") {
                self.given.push(Given::Name("--"));
                options_ended = true;
            } else if self.asks_for_help(word) {
                self.is_help = true;
            } else if at == 0 && self.program.style == Style::Tar && word.known().is_some_and(is_old_bundle) {
                self.read_old_bundle(word);
            } else if !self.read_option(word) {
                let could_be_one = word.could_hide_an_option() && !is_an_address(word);
                // `*.log` could be `--output=a.log`, but no flag has a dot in it.
                let needs_a_value = word.shape == Shape::Glob && word.tail().contains('.');
                self.may_hide_an_option |= could_be_one && !needs_a_value;
                self.may_hide_a_value |= could_be_one && needs_a_value;
                self.read_operand(at);
            }
        }
        // A group with no subcommand after it may itself be one that the record does not know.
        self.has_unknown_word |= self.groups > 0 && !self.is_help && self.is_looking_for_a_command();
    }

    /// `--help` counts only as the last word after subcommands, since some programs act on other arguments first.
    fn asks_for_help(&self, word: &Word) -> bool {
        let is_first = self.next == 1;
        let is_request = |text| text == "--help" || (is_first && (text == "--version" || self.program.help.has(text)));
        self.next == self.arguments.len()
            && self.operands.is_empty()
            && self.outcomes.is_empty()
            && self.values.is_empty()
            && !self.has_unknown_word
            && word.known().is_some_and(is_request)
    }

    fn is_looking_for_a_command(&self) -> bool {
        self.operands.is_empty() && !self.form.commands.is_empty()
    }

    fn read_operand(&mut self, at: usize) {
        if self.is_looking_for_a_command() && self.read_command(at) {
            return;
        }
        self.operands.push(at);
        if self.role_at(self.operands.len() - 1).takes_the_rest() {
            self.next = self.arguments.len();
        }
    }

    /// Reads a word that may be a subcommand or a group, and says whether it is.
    fn read_command(&mut self, at: usize) -> bool {
        let Some(name) = self.arguments[at].known() else {
            let word = &self.arguments[at];
            let could_be = |form: &Form| form.names.iter().any(|name| word.could_be(name));
            if !self.takes_operands() || self.form.commands.all().iter().any(could_be) {
                self.hidden |= Effects::HARMFUL | Effect::Unknown;
            }
            return false;
        };
        let lowered = self.program.ignore_case.then(|| name.to_ascii_lowercase());
        let name = lowered.as_deref().unwrap_or(name);
        let grouping = self.forms().find(|form| form.groups > 0);
        // After a group, the word may be the value of an option that the record does not know.
        let may_be_a_value = self.groups > 0 && self.given.contains(&Given::Unknown);
        let found = [Some(self.form), grouping].into_iter().flatten().find_map(|form| form.commands.find(name).next());
        match found {
            Some(form) if !may_be_a_value => {
                self.parents.push(std::mem::replace(&mut self.form, form));
                self.named_by = at + 1;
                true
            }
            None if grouping.is_some_and(|form| self.groups < form.groups) && !self.takes_operands() => {
                self.groups += 1;
                true
            }
            Some(_) | None => {
                self.has_unknown_word |= !self.takes_operands();
                false
            }
        }
    }

    fn takes_operands(&self) -> bool {
        self.form.first.is_some() || !self.form.operands.is_empty()
    }

    fn first_role(&self) -> Option<WordRole> {
        self.form.first.filter(|_| !self.replaced.contains(&End::First))
    }

    /// The role of the operand in this place, unless it is the last.
    fn role_at(&self, place: usize) -> WordRole {
        let place = match (self.first_role(), place) {
            (Some(role), 0) => return role,
            (Some(_), _) => place - 1,
            (None, _) => place,
        };
        let mut changed = self.outcomes.iter().rev().map(|outcome| &outcome.operands);
        let roles = changed.find(|roles| !roles.is_empty()).unwrap_or(&self.form.operands);
        roles.get(place).or(roles.last()).copied().unwrap_or(WordRole::Word)
    }

    fn apply_cases(&mut self) {
        // The record's order decides between outcomes, and not the command's.
        self.outcomes.sort_unstable_by_key(|outcome| std::ptr::from_ref(*outcome));
        self.outcomes.dedup_by_key(|outcome| std::ptr::from_ref(*outcome));
        for case in &self.form.cases {
            if self.holds(case, false) {
                self.outcomes.push(&case.outcome);
            } else if !case.outcome.adds.are_ordinary() && self.holds(case, true) {
                self.hidden |= case.outcome.adds | Effect::Unknown;
            }
        }
        self.is_dry_run |= self.outcomes.iter().any(|outcome| outcome.dry_run);
        // `--no-dry-run` takes back `--dry-run`.
        let takes_back = |given: &Given| matches!(given, Given::Name(name) if name.starts_with("--no-dry"));
        self.is_dry_run &= !self.given.iter().any(takes_back);
    }

    /// With `loosely`, whether it could hold once the run-time words are known.
    fn holds(&self, case: &Case, loosely: bool) -> bool {
        let has = |names| self.has_any(names);
        let operands = || self.operands.iter().map(|at| &self.arguments[*at]);
        let is_several = loosely && operands().any(|word| word.shape > Shape::One);
        let matches = |word: &Word| {
            let could_match = |pattern| wildcard::could_match(pattern, word.head(), word.tail());
            case.operand.has_in_any_case(&word.text)
                || (loosely && word.known().is_none() && !word.operand && case.operand.iter().any(could_match))
        };
        let is_path = |word: &Word| word.known().map_or(loosely || word.shape == Shape::Glob, looks_like_a_path);
        (case.with.is_empty() || has(&case.with))
            && (case.and_with.is_empty() || has(&case.and_with))
            && !has(&case.without)
            && (self.operands.len() >= case.min || is_several)
            && case.max.is_none_or(|max| self.operands.len() + usize::from(self.wraps) <= max)
            && (!case.path_like || operands().any(is_path))
            && (case.operand.is_empty()
                || operands().enumerate().any(|(place, word)| case.at.is_none_or(|at| at == place) && matches(word)))
    }

    fn give_operands_their_roles(&mut self) {
        // BSD's `sed -i ''` gives an empty word before the script.
        let is_suffix = |at: &usize| self.first_role() == Some(WordRole::Sed) && self.arguments[*at].is("");
        let operands = &self.operands[self.operands.iter().take_while(|at| is_suffix(at)).count()..];
        let last = self.form.last.filter(|_| !self.replaced.contains(&End::Last));
        // A word before the last may itself be several, which only shifts the roles that repeat.
        for (place, at) in operands.iter().enumerate() {
            let is_last = place + 1 == operands.len() && (place > 0 || self.first_role().is_none());
            let role = last.filter(|_| is_last).unwrap_or_else(|| self.role_at(place));
            self.values.push(Value { role, word: self.arguments[*at].rest(0), at: *at, of_option: false });
        }
    }

    /// What an option that cannot be read could add, which is nothing if the form has no harmful one.
    fn worst_option(&self) -> Effects {
        let mut worst =
            if self.may_hide_an_option && self.minds_other_options() { Effect::Unknown.into() } else { Effects::NONE };
        let options = self.scopes().flat_map(|form| form.options.all()).map(|option| (option.value, &option.outcome));
        let cases = self.form.cases.iter().filter(|case| !case.with.is_empty()).map(|case| (None, &case.outcome));
        for (value, outcome) in options.chain(cases).filter(|(value, _)| self.may_hide_an_option || value.is_some()) {
            worst |= outcome.adds | outcome.becomes.unwrap_or_default();
            for role in outcome.operands.iter().copied().chain(value).filter(|role| role.can_harm()) {
                worst |= match role {
                    WordRole::Delete | WordRole::DeleteTree => Effect::Discard,
                    WordRole::Send | WordRole::Data | WordRole::Shown | WordRole::Variable => Effect::Secret,
                    _ => Effect::System,
                };
            }
        }
        let harm = worst - Effects::ORDINARY;
        if harm.is_empty() { harm } else { harm | Effect::Unknown }
    }
}

/// Whether it is one variable that is named for an address, which starts with no dash.
fn is_an_address(word: &Word) -> bool {
    word.variable().is_some_and(|name| ["_URL", "_URI", "_DSN"].iter().any(|end| name.ends_with(end)))
}

fn is_a_stream(path: &str) -> bool {
    path.starts_with("/dev/") || path.starts_with("/proc/")
}

/// Whether it is options with no dash, as in `tar czf`.
fn is_old_bundle(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphabetic())
}
