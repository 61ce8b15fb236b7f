//! Deny and ask rules that hold a pipeline, a list or a redirection, such as `curl * | bash*`.
//!
//! Rule and command are both written out in one form, with a NUL on each side of every simple command.

use crate::rules::{Stars, Token, tokens};
use crate::shell::{Action, Joint, Script};
use crate::wildcard;

#[derive(Debug, Default)]
pub(crate) struct Chains(Vec<(Box<str>, String)>);

impl Chains {
    pub fn insert(&mut self, rule: &str, tokens: &[Token]) {
        let pattern = written(tokens).replace(" * \0", " *\0").replace("\0> ", "\0*> ").replace("\0< ", "\0*< ");
        self.0.push((rule.into(), format!("*{pattern}*")));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn find(&self, script: &Script, command: &str) -> Option<&str> {
        if self.is_empty() {
            return None;
        }
        // Only steps tell a here-document from commands, and only the text has `&` and `2>&1`.
        let source = if command.contains('\n') { String::new() } else { written(&tokens(command).0) };
        let texts = [
            source,
            written(&steps(script, false, false)),
            written(&steps(script, true, false)),
            written(&steps(script, true, true)),
        ];
        self.0
            .iter()
            .find(|(_, pattern)| texts.iter().any(|text| wildcard::matches(pattern, text)))
            .map(|(rule, _)| &**rule)
    }
}

fn written(tokens: &[Token]) -> String {
    let mut text = String::from("\0");
    for token in tokens {
        match token {
            Token::Word(word, _) => text.extend([word, " "]),
            Token::Redirect(arrow) => text.extend([arrow, " "]),
            Token::Joint(joint) => text.extend(["\0", joint, "\0"]),
        }
    }
    text + "\0"
}

/// The script as tokens. With `unwrapped`, a wrapper gives way to its command. The steps are those of the
/// files that the command runs with `in_files`, and otherwise the command's own.
fn steps(script: &Script, unwrapped: bool, in_files: bool) -> Vec<Token> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    let word = |text: &str| Token::Word(text.to_owned(), Stars::None);
    for step in script.steps.iter().filter(|step| step.citation.is_some() == in_files) {
        match &step.action {
            Action::Run(run) => {
                let Some((program, arguments)) = script.argv(run).split_first() else { continue };
                match step.joint {
                    Joint::Wraps if unwrapped => tokens.truncate(start),
                    Joint::Wraps => continue,
                    Joint::Then => tokens.push(Token::Joint(";")),
                    Joint::And => tokens.push(Token::Joint("&&")),
                    Joint::Or => tokens.push(Token::Joint("||")),
                    Joint::Pipe => tokens.push(Token::Joint("|")),
                }
                start = tokens.len();
                tokens.push(word(program.program().as_deref().unwrap_or(&program.text)));
                tokens.extend(arguments.iter().map(|argument| word(&argument.text)));
            }
            Action::Write { target, .. } => tokens.extend([Token::Redirect(">"), word(&script.word(*target).text)]),
            Action::Read { source, held: false } => {
                tokens.extend([Token::Redirect("<"), word(&script.word(*source).text)])
            }
            Action::Read { held: true, .. } | Action::Opaque(_) => {}
        }
    }
    tokens
}
