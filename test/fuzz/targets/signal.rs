//! The syntax of `bellows-signal`, and the use of whatever it accepts.

#![no_main]

use std::sync::LazyLock;

use bellows_collector::{Page, Signal};

static PAGE: LazyLock<Page> =
    LazyLock::new(|| Page::read(&b"up 1\nup{a=\"b\"} 2\ndone_total{a=\"\\n\"} 3\n"[..]).expect("a page"));

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<Signal>() {
        Ok(signal) => {
            if let Ok(Some(value)) = PAGE.value(&signal, None) {
                assert!(value.is_finite() && value >= 0.0, "{value} is no load");
            }
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
