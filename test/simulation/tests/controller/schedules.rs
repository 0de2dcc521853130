//! A fixed set of random schedules.

use std::{ops::Range, thread::available_parallelism};

use bellows_simulation::{replay, run_seed, run_seeds};

const SEEDS: Range<u64> = 0..2000;

/// Schedules from long runs whose faults depend on milliseconds, and so have no script.
const RARE: &[(u64, &str)] = &[
    (77_908, "a scrape is missing just after requests have moved from the activators to the pods"),
    (100_362, "the same"),
    (79_936, "the last pod goes during a pause, so that no later round marks the missed seconds"),
    (87_873, "a replaced PodAutoscaler is initialized while pods are still starting"),
    (173_635, "the same, just as the last of them turns ready"),
    (157_518, "all pods are replaced and turn ready while their watch hangs"),
    (218_436, "a pod turns ready before the replicas of its StatefulSet can be read"),
    (226_759, "a sample is taken of pods that a fall has just begun to remove"),
    (248_820, "a decision follows a pause of one window before any round does"),
    (252_505, "a StatefulSet is set to zero unseen, before its first pod has been seen"),
    (406_032, "a report from before a change of the signal arrives after it"),
    (95_123, "a later round hears the busy pods before the round that missed them has ended"),
    (124_197, "the only busy pod has refused every scrape, and the new ones are idle"),
    (139_202, "the same"),
    (55_042, "a workload falls asleep with no decision of its present owner"),
    (81_192, "the same"),
    (137_295, "the same"),
    (264_719, "a rise by the owner of a replaced PodAutoscaler shows only after its successor has started"),
    (353_273, "the same"),
    (483_292, "the same, for a replica that has taken over with old caches"),
    (278_479, "the replicas are raised by hand before a new PodAutoscaler has seen any load"),
    (393_937, "a PodAutoscaler is replaced while an activator with requests is cut off"),
    (464_252, "a request comes after a notice that was stored, but never answered"),
    (432_567, "the write that takes a Lease is never answered, and the old holder has the activators"),
    (612_797, "the busy pods that a round waits for are deleted before it ends"),
    (624_012, "a late write takes the activators out of the path after the probe has passed"),
    (636_306, "an activator reports long before the pods of a new PodAutoscaler can be scraped"),
    (653_301, "pods are added by hand during the notice, while their watch lags"),
    (741_517, "all pods are removed while their watch hangs, and show no load on their way out"),
    (754_765, "all pods are removed, and an activator reports before the network has turned to it"),
    (801_180, "a new PodAutoscaler loses the old Metric before its first scrape, and gets its own late"),
    (907_544, "the same"),
    (329_665, "ready pods cannot be scraped for a while, and nothing else happens meanwhile"),
    (489_785, "no round has begun for seconds after a pause, while activators report"),
    (516_414, "requests leave the activators and return within one report"),
    (
        709_904,
        "a decision comes between the activators' last reports and the first scrape of direct requests",
    ),
    (866_411, "an idle report arrives late, for a second before its new owner began to scrape"),
    (958_909, "requests leave the activators, and the pods show it only at the second scrape"),
    (1_024_377, "a pause comes between a new target and its first scrape"),
    (1_079_084, "pods return after the windows have been dropped, and the first sample misses one of them"),
];

#[test]
fn every_invariant_holds_in_every_schedule() {
    let tally = run_seeds(SEEDS, available_parallelism().map_or(1, usize::from), |_| {});
    if let Some(&seed) = tally.failures.values().flatten().min() {
        let (trace, verdict) = replay(seed);
        panic!(
            "{trace}\nseed {seed}: {verdict:?}\n{tally}\nTo see it again: cargo run --bin simulate replay {seed}"
        );
    }
    assert_eq!(tally.played, SEEDS.end);
}

#[test]
fn every_invariant_holds_in_the_rare_schedules() {
    for &(seed, story) in RARE {
        assert_eq!(run_seed(seed), Ok(()), "seed {seed}, in which {story}");
    }
}

#[test]
fn a_seed_gives_the_same_trace_each_time() {
    for seed in 0..40 {
        let (first, second) = (replay(seed), replay(seed));
        assert!(first.0.log().count() > 0, "seed {seed} has no log");
        assert!(first == second, "seed {seed} went two ways:\n{}\n{}", first.0, second.0);
    }
    assert_ne!(replay(0).0, replay(1).0);
}
