//! Runs the window's own source on loom's atomics, through every interleaving that loom finds.
#![allow(dead_code, unreachable_pub, reason = "the included modules are a library's")]

#[path = "../src/average.rs"]
mod average;
#[path = "../src/ring.rs"]
mod ring;
#[path = "../src/slot.rs"]
mod slot;
#[path = "../src/window.rs"]
mod window;
mod sync {
    pub(crate) use loom::sync::atomic::AtomicU64;
}

use std::sync::Arc;

use average::Algorithm::Linear;
use loom::thread::{self, JoinHandle};
use window::Window;

fn model(test: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(test);
}

fn spawn(window: &Arc<Window>, work: impl FnOnce(&Window) + 'static) -> JoinHandle<()> {
    let window = window.clone();
    thread::spawn(move || work(&window))
}

fn join(threads: impl IntoIterator<Item = JoinHandle<()>>) {
    threads.into_iter().for_each(|thread| thread.join().expect("no thread panics"));
}

fn value(window: &Window, through: u32) -> Option<f64> {
    window.average(through, Linear).map(|average| average.value)
}

#[test]
fn three_writers_lose_nothing_and_a_reader_sees_only_whole_writes() {
    model(|| {
        let window = Arc::new(Window::new(1));
        let writers = [1.0, 2.0, 4.0].map(|load| spawn(&window, move |window| window.add(10, load)));
        if let Some(seen) = value(&window, 10) {
            assert!((1.0..=7.0).contains(&seen) && seen.fract() == 0.0, "{seen}");
        }
        join(writers);
        assert_eq!(value(&window, 10), Some(7.0));
    });
}

#[test]
fn a_reused_slot_never_mixes_two_seconds() {
    model(|| {
        // Three slots, so seconds 10 and 13 share one.
        let window = Arc::new(Window::new(1));
        window.add(10, 100.0);
        let writers = [(10, 200.0), (13, 1.0), (13, 2.0)]
            .map(|(second, load)| spawn(&window, move |window| window.add(second, load)));
        assert!(matches!(value(&window, 13), None | Some(1.0 | 2.0 | 3.0)));
        join(writers);
        assert_eq!(value(&window, 13), Some(3.0));
    });
}

#[test]
fn a_new_second_is_never_read_as_zero() {
    model(|| {
        let window = Arc::new(Window::new(3));
        window.add(10, 8.0);
        let writer = spawn(&window, |window| {
            window.expect(11);
            window.settle(11, 8.0);
        });
        assert_eq!(value(&window, 11), Some(8.0));
        join([writer]);
    });
}

#[test]
fn only_one_of_two_racing_scrapes_counts() {
    model(|| {
        let window = Arc::new(Window::new(1));
        let scrapes = [(); 2].map(|()| spawn(&window, |window| window.settle(10, 5.0)));
        window.add(10, 1.0);
        join(scrapes);
        assert_eq!(value(&window, 10), Some(6.0));
    });
}

#[test]
fn growing_under_writers_loses_nothing() {
    model(|| {
        let window = Arc::new(Window::new(2));
        window.add(10, 4.0);
        let writers = [1.0, 3.0].map(|load| spawn(&window, move |window| window.add(11, load)));
        window.resize(11, 8);
        join(writers);
        assert_eq!((window.at(10), window.at(11), value(&window, 11)), (Some(4.0), Some(4.0), Some(4.0)));
    });
}
