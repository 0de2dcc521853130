//! `bellows-schedule` and `bellows-spare-pods`.

use std::sync::Arc;

use bellows_policy::{Activity, Limit, Period, PolicyName, Schedule, Settings, Time};
use chrono::DateTime;

use crate::world::{START, World, seconds, settings};

fn at(text: &str) -> Time {
    Time(DateTime::parse_from_rfc3339(&text.replace(' ', "T")).expect("a time").timestamp_millis() as u64)
}

fn schedule(text: &str) -> Schedule {
    text.parse().expect("a schedule")
}

/// Checks the first period that has not ended at `now`.
#[track_caller]
fn check(text: &str, now: &str, from: &str, until: &str) {
    let schedule = schedule(text);
    let period = schedule.current(at(now)).or(schedule.upcoming(at(now)));
    assert_eq!(period, Some(Period { from: at(from), until: at(until), pods: 5 }));
}

#[test]
fn ranges_follow_the_days_and_the_clock_of_their_zone() {
    let office = "Mon-Fri 08:00-18:00 Europe/Berlin = 5";
    // 2026-01-09 is a Friday.
    check(office, "2026-01-09 16:59:59Z", "2026-01-09 07:00:00Z", "2026-01-09 17:00:00Z");
    check(office, "2026-01-09 17:00:00Z", "2026-01-12 07:00:00Z", "2026-01-12 17:00:00Z");
    check(office, "2026-07-10 06:00:00Z", "2026-07-10 06:00:00Z", "2026-07-10 16:00:00Z");
    check(
        "Asia/Kolkata mon, Wednesday=5",
        "2026-01-09 00:00:00Z",
        "2026-01-11 18:30:00Z",
        "2026-01-12 18:30:00Z",
    );
    check("Sat-Mon 9:00-24:00 = 5", "2026-01-12 23:00:00Z", "2026-01-12 09:00:00Z", "2026-01-13 00:00:00Z");
}

#[test]
fn a_range_across_midnight_belongs_to_the_day_on_which_it_begins() {
    let night = "Fri 22:00-06:00 = 5";
    check(night, "2026-01-09 03:00:00Z", "2026-01-09 22:00:00Z", "2026-01-10 06:00:00Z");
    check(night, "2026-01-10 03:00:00Z", "2026-01-09 22:00:00Z", "2026-01-10 06:00:00Z");
}

#[test]
fn a_change_of_the_clocks_neither_splits_nor_shifts_a_range() {
    // Berlin skips 02:00 to 03:00 on 29 March 2026, and has that hour twice on 25 October.
    let (spring, autumn) = ("2026-03-28 12:00:00Z", "2026-10-24 12:00:00Z");
    check("22:00-06:00 Europe/Berlin = 5", spring, "2026-03-28 21:00:00Z", "2026-03-29 04:00:00Z");
    check("22:00-06:00 Europe/Berlin = 5", autumn, "2026-10-24 20:00:00Z", "2026-10-25 05:00:00Z");
    check("02:30-04:00 Europe/Berlin = 5", spring, "2026-03-29 01:00:00Z", "2026-03-29 02:00:00Z");
    check("Sun 02:10-02:40 Europe/Berlin = 5", spring, "2026-04-05 00:10:00Z", "2026-04-05 00:40:00Z");
    check("02:10-02:40 Europe/Berlin = 5", autumn, "2026-10-25 00:10:00Z", "2026-10-25 01:40:00Z");
}

#[test]
fn the_highest_of_overlapping_ranges_applies() {
    let schedule = schedule("08:00-18:00 = 2\n12:00-13:00 = 7; Fri = 1;");
    let pods = |time: &str| schedule.current(at(&format!("2026-01-09 {time}:00Z"))).map(|it| it.pods);
    assert_eq!(["07:59", "08:00", "12:30", "13:00"].map(pods), [1, 2, 7, 2].map(Some));
}

#[test]
fn a_bad_schedule_is_refused_with_its_cause() {
    for (text, cause) in [
        ("Mon 08:00-18:00", "range 1 must end in = and a count"),
        ("Mon = 1; Tue = -1", "range 2 must have a whole number"),
        ("Mon = 1, Tue = 2", "; before the next range"),
        ("Mon Europe/Berln = 1", "\"Europe/Berln\", which is neither days"),
        ("08:00-25:00 = 1", "\"08:00-25:00\""),
        ("08:00-08:00 = 1", "two different times"),
        ("08:00-09:00 10:00-11:00 = 1", "two spans of time"),
        ("Mon UTC Asia/Tokyo = 1", "two time zones"),
        ("UTC = 1", "must have days or times"),
        (&"Mon = 1;".repeat(33), "at most 32 ranges"),
        (&" ".repeat(5000), "at most 4096 bytes"),
    ] {
        let error = text.parse::<Schedule>().unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

/// The world starts on a Sunday at 01:46:40 UTC.
fn scheduled(text: &str) -> Settings {
    Settings { schedule: Some(Arc::new(schedule(text))), ..settings() }
}

#[test]
fn an_idle_workload_wakes_on_one_timer_and_sleeps_again() {
    for (policy, target_burst_capacity) in [(PolicyName::Knative, 0.0), (PolicyName::Adaptive, -1.0)] {
        let settings = Settings { policy, target_burst_capacity, ..scheduled("Sun 02:00-02:10 = 3") };
        let mut world = World::steady(settings, 0.0);
        let begins = START + seconds(800);
        assert_eq!((world.replicas, world.plan.next), (0, Some(begins)));
        world.until(|world| world.replicas > 0);
        assert_eq!((world.now, world.replicas, world.steps.len()), (begins, 3, 1));
        assert!(world.is_limited_by(Limit::Schedule));

        world.run(599);
        assert_eq!((world.counts(), world.activity()), (vec![3], Activity::Active));
        world.run(200);
        assert_eq!((world.replicas, world.plan.next), (0, Some(begins + seconds(7 * 86_400))));
    }
}

#[test]
fn a_schedule_gives_way_to_load_max_scale_and_being_unreachable() {
    let mut world = World::steady(scheduled("Sun = 4"), 55.0);
    assert_eq!(world.replicas, 6);
    world.change(|settings| settings.max_scale = Some(2));
    assert_eq!(world.replicas, 2);
    world.change(|settings| settings.reachable = false);
    let world = world.settled(0.0);
    assert_eq!((world.replicas, world.plan.next), (0, None));
}

#[test]
fn spare_pods_stay_above_the_load_and_go_with_it() {
    for policy in [PolicyName::Knative, PolicyName::Adaptive] {
        let mut world = World::steady(Settings { policy, ..settings() }, 15.0);
        world.change(|settings| settings.spare_pods = 5);
        assert_eq!(world.replicas, 7);
        assert!(world.is_limited_by(Limit::SparePods));
        // Neither the scale-down rate nor a restart's hold may count them twice.
        world.run(100);
        world.restart(Some(world.saved()));
        world.run(100);
        assert_eq!(world.counts(), [7]);
        assert_eq!(world.settled(0.0).replicas, 0);
    }
}
