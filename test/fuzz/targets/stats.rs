//! One binary websocket message, from its bytes to the averages that the policy reads.

#![no_main]

use bellows_collector::{Series, WireStatMessages};
use bellows_window::Algorithm;
use prost::Message;

const NOW: u32 = 1_800_000_000;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let entries: Vec<_> = WireStatMessages::entries(bytes.to_vec().into()).collect();
    assert!(entries.iter().rev().skip(1).all(Result::is_ok), "an entry follows an error");
    if let Ok(whole) = WireStatMessages::decode(bytes) {
        // As bytes, since NaN differs from itself.
        let messages = entries.iter().flatten().cloned().collect();
        assert_eq!(WireStatMessages { messages }.encode_to_vec(), whole.encode_to_vec());
    }

    let series = Series::new(6, 2);
    for stat in entries.into_iter().filter_map(|entry| entry.ok()?.stat).filter(|stat| stat.is_plausible()) {
        series.push(NOW - stat.timestamp.rem_euclid(3601) as u32, &stat);
    }
    for window in series.concurrency().iter().chain(series.rps()) {
        for algorithm in [Algorithm::Linear, Algorithm::Weighted] {
            let value = window.average(NOW, algorithm).map_or(0.0, |average| average.value);
            assert!(value.is_finite() && value >= 0.0, "{value} is no load");
        }
    }
});
