//! Reads any text as Python and as JavaScript, inline and in a file.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sayso_readers::code::{self, Act, Language};

fuzz_target!(|text: &str| {
    for language in [Language::Python, Language::JavaScript] {
        assert!(!code::read(language, text, Some("/shop/file")).is_proven, "a file was proven");
        let inline = code::read(language, text, None);
        let runs = inline.findings.iter().any(|finding| matches!(finding.act, Act::Run(_) | Act::Sql { .. }));
        assert!(!(inline.is_proven && runs), "code that runs a program was proven");
    }
});
