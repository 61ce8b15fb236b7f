//! The names that the shell itself gives a meaning: its builtins and its variables.

/// Builtins whose arguments are assignments.
pub(super) const DECLARERS: [&str; 5] = ["export", "declare", "typeset", "local", "readonly"];

/// Whether bash runs this by itself, so that no other program could start it.
pub(crate) fn is_builtin(name: &str) -> bool {
    #[rustfmt::skip]
    const BUILTINS: &[&str] = &[
        ".", ":", "[", "alias", "bg", "bind", "break", "builtin", "caller", "cd", "command", "compgen", "complete",
        "compopt", "continue", "coproc", "dirs", "disown", "echo", "enable", "eval", "exec", "exit", "false", "fc", "fg",
        "getopts", "hash", "help", "history", "jobs", "kill", "let", "logout", "mapfile", "popd", "printf", "pushd",
        "pwd", "read", "readarray", "return", "set", "shift", "shopt", "source", "suspend", "test", "times", "trap",
        "true", "type", "ulimit", "umask", "unalias", "unset", "wait",
    ];
    BUILTINS.contains(&name) || DECLARERS.contains(&name) || super::parse::is_keyword(name)
}

/// Commands that need no allow rule, whatever their arguments.
pub(super) fn is_harmless(name: &str) -> bool {
    matches!(name, "pwd" | "true" | "false" | ":" | "echo" | "exit" | "sleep")
}

/// Names whose meaning the walk relies on, so that a function may not take them.
pub(super) const RELIED_ON: [&str; 7] = ["cat", "date", "wc", "cd", "pushd", "exit", "command_not_found_handle"];

/// Variables that change neither which program runs nor what it loads.
#[rustfmt::skip]
const HARMLESS_VARIABLES: &[&str] = &[
    "CI", "NODE_ENV", "RUST_LOG", "RUST_BACKTRACE", "RUST_LIB_BACKTRACE", "RUST_TEST_THREADS", "LANGUAGE", "TZ",
    "NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "CARGO_TERM_COLOR", "CARGO_INCREMENTAL", "TERM", "COLUMNS",
    "LINES", "DEBUG", "VERBOSE", "LOG_LEVEL", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONHASHSEED",
    "PYTHONUTF8", "NODE_NO_WARNINGS", "GOOS", "GOARCH", "CGO_ENABLED", "GOMAXPROCS", "GIT_TERMINAL_PROMPT",
    "GIT_OPTIONAL_LOCKS", "DEBIAN_FRONTEND", crate::confinement::RUN_OUTSIDE, crate::grant::ASK_FOR_GRANT,
];

/// Variables that name a program, and the values that turn it off.
const SWITCHED_OFF: [(&[&str], &[&str]); 2] = [
    (&["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "AWS_PAGER", "SYSTEMD_PAGER"], &["", "cat"]),
    (&["GIT_EDITOR", "EDITOR"], &["", "true", ":"]),
];

/// Whether exporting this variable needs no allow rule. `value` is `None` if it is only known at run time.
pub(super) fn is_harmless_variable(name: &str, value: Option<&str>) -> bool {
    let turns_off = |(names, values): &(&[&str], &[&str])| {
        names.contains(&name) && value.is_some_and(|value| values.contains(&value))
    };
    if name == "LANG" || name.starts_with("LC_") {
        // In Big5 or GBK, the last byte of a character can take the backslash after it, and so undo an escape.
        let is_unicode = |value: &str| value.to_ascii_lowercase().replace('-', "").ends_with(".utf8");
        return value.is_some_and(|value| {
            is_unicode(value) || !(value.contains(['.', '/']) || value.starts_with("zh") || value.starts_with("ja"))
        });
    }
    HARMLESS_VARIABLES.contains(&name) || SWITCHED_OFF.iter().any(turns_off)
}

/// Whether a variable may already be in the environment, so that a bare assignment reaches later programs.
pub(super) fn may_be_exported(name: &str) -> bool {
    (name != "_" && !name.bytes().any(|b| b.is_ascii_lowercase()))
        || matches!(name, "path" | "fpath" | "cdpath" | "module_path")
        || name.ends_with("_proxy")
        || name.to_ascii_lowercase().starts_with("npm_config_")
}

/// Variables whose value the shell runs, expands again, evaluates or follows.
pub(super) fn holds_code(name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "CDPATH", "PS0", "PS1", "PS2", "PS4", "PROMPT_COMMAND", "BASH_ENV", "BASH_ALIASES", "BASH_CMDS", "RANDOM",
        "SRANDOM", "OPTIND", "HISTCMD", "SECONDS", "BASHPID", "MAILCHECK",
    ];
    NAMES.contains(&name) || name.starts_with("BASH_FUNC_")
}

/// Variables that the shell keeps as numbers.
pub(super) fn is_counter(name: &str) -> bool {
    matches!(name, "RANDOM" | "SECONDS" | "LINENO" | "EPOCHSECONDS" | "PPID" | "BASHPID" | "UID" | "EUID" | "OPTIND")
}

/// Variables that the shell fills with text of its own accord.
pub(super) fn is_set_by_shell(name: &str) -> bool {
    const NAMES: &[&str] =
        &["_", "REPLY", "MAPFILE", "OPTARG", "PWD", "OLDPWD", "DIRSTACK", "FUNCNAME", "PIPESTATUS", "GROUPS", "COPROC"];
    name.starts_with("BASH") || NAMES.contains(&name)
}

/// A builtin that sets the variables that it is given by name.
pub(super) struct Setter {
    pub name: &'static str,
    /// The letters of its options that take a value.
    pub valued: &'static str,
    /// Those whose value is a variable.
    pub naming: &'static str,
    /// Those whose value is code.
    pub running: &'static str,
    /// Which operands are variables.
    pub operands: std::ops::Range<usize>,
}

pub(super) const SETTERS: [Setter; 7] = [
    Setter { name: "read", valued: "adinNptu", naming: "a", running: "", operands: 0..usize::MAX },
    Setter { name: "unset", valued: "", naming: "", running: "", operands: 0..usize::MAX },
    Setter { name: "mapfile", valued: "dnOsuCc", naming: "", running: "C", operands: 0..1 },
    Setter { name: "readarray", valued: "dnOsuCc", naming: "", running: "C", operands: 0..1 },
    Setter { name: "getopts", valued: "", naming: "", running: "", operands: 1..2 },
    Setter { name: "printf", valued: "v", naming: "v", running: "", operands: 0..0 },
    Setter { name: "wait", valued: "p", naming: "p", running: "", operands: 0..0 },
];

/// Builtins that run their arguments later or change what a name means, each with the text that makes it do so.
pub(super) const REBINDERS: [(&str, &[char]); 9] = [
    ("alias", &['=']),
    ("hash", &['p', '=']),
    ("enable", &['f', 'n']),
    ("compgen", &['W', 'C', 'F']),
    ("complete", &['W', 'C', 'F']),
    ("bind", &['x']),
    ("jobs", &['x']),
    ("fc", &['s', 'e']),
    ("emulate", &['c']),
];
