//! Finds the here-documents whose text is only written to a file, for a log that keeps no file's content.

use std::ops::Range;

use super::syntax::{Form, List, SideEffect, Target};
use super::{MAX_COMMAND, parse};

/// The bytes of each here-document's body that `cat`, `tee` or `apply_patch` is given, in order.
///
/// One that a pipe or a substitution passes on may be code, and one with a substitution in it runs a command, so those
/// are left out. There are none in a command that cannot be parsed.
pub fn written_documents(command: &str) -> Vec<Range<usize>> {
    let mut bodies = Vec::new();
    if command.len() <= MAX_COMMAND
        && let Ok(list) = parse::command(command)
    {
        collect(&list, &mut bodies);
    }
    bodies
}

fn collect(list: &List, bodies: &mut Vec<Range<usize>>) {
    let runs_any = |effects: &[SideEffect]| effects.iter().any(|effect| matches!(effect, SideEffect::Runs(_)));
    let links = list.iter().flat_map(|chain| &chain.links);
    for command in links.filter(|link| !link.feeds && !runs_any(&link.command.effects)).map(|link| &link.command) {
        match &command.form {
            Form::Simple { words, .. } => {
                let writes =
                    words.first().is_some_and(|word| ["cat", "tee", "apply_patch"].iter().any(|name| word.is(name)));
                for redirect in command.redirects.iter().filter(|_| writes) {
                    if let Target::HereDocument(document) = &redirect.target {
                        let plain = document.get().filter(|document| !runs_any(&document.effects));
                        bodies.extend(plain.map(|document| document.span.clone()));
                    }
                }
            }
            Form::Group(body) | Form::Subshell(body) | Form::Loop { body, .. } => collect(body, bodies),
            Form::If { branches, otherwise } => {
                let lists = branches.iter().flat_map(|(condition, body)| [condition, body]);
                lists.chain([otherwise]).for_each(|list| collect(list, bodies));
            }
            Form::Case { arms, .. } => arms.iter().for_each(|arm| collect(&arm.body, bodies)),
            // A function's output may go anywhere.
            Form::Test(_) | Form::Function { .. } => {}
        }
    }
}
