//! Traces as people save them.

use std::time::Duration;

use bellows_replay::{Decimal, Layout, Spread, Trace, TraceError, Unit};

const EXPECTED: [(f64, f64); 3] = [(0.0, 0.25), (1.5, 2.0), (61.0, 1250.0)];

fn requests(bytes: impl AsRef<[u8]>, layout: &Layout) -> Result<Vec<(f64, f64)>, TraceError> {
    let trace = Trace::read(bytes.as_ref(), layout)?;
    Ok(trace.iter().map(|(arrival, duration)| (arrival.as_secs_f64(), duration.as_secs_f64())).collect())
}

fn name(name: &str) -> Option<String> {
    Some(name.into())
}

#[test]
fn every_way_to_save_a_trace_gives_the_same_requests() {
    let files = [
        "timestamp,duration\n0,0.25\n1.5,2\n61,1250",
        "\u{feff}Timestamp,DURATION\r\n61,1250\r\n\r\n0,.25\r\n,\r\n1.5,2\r\n",
        "timestamp,duration\n0.0,\"0,25\"\n1.5,2\n61,1250\n",
        "// one day\n{\"ts\":0,\"duration\":0.25}\n{\"ts\":1.5,\"duration\":2}\n{\"ts\":61,\"duration\":1250}\n",
        "timestamp,duration\r0,0.25\r1.5,2\r61,1.25e3\r",
        "sep=;\nExport of Monday;\n\nDuration;Note;Time\n0,25;\"a;\nb\";0\n2;;1,5\n1.250;;61\n",
        "# made by hand\n timestamp \t duration \n0\t0.25\n# later\n1.5\t2\n61\t1,250\n",
        "\"timestamp\", \"duration\",\n\"0\", \"250ms\",\n1.5, 2 s,\n\"timestamp\", \"duration\",\n61, 1250,\n",
        "time,Duration (ms)\n1700000000,250\n1700000001.5,2000\n1700000061,1250000\n",
        "ts,durationMs\n1700000000000,250\n1700000001500,2000\n1700000061000,1250000\n",
        "ts,duration\n1700000000000000000,0.25\n1700000001500000000,2\n1700000061000000000,1250\n",
        "timestamp,duration\n2023-11-16T23:59:00Z,0.25\n2023-11-17T00:59:01.5+01:00,2\n2023-11-17 00:00:01 UTC,1250\n",
        "timestamp,duration\n2023-11-16 23:59,0.25\n2023-11-16T23:59:01.500,2\n2023/11/17 00:00:01,1250\n",
        "timestamp;duration\n16.11.2023 23:59:00;0,25\n16.11.2023 23:59:01,5;2\n17.11.2023 00:00:01;1250\n",
        "{\"timestamp\":0,\"duration\":0.25,\"tags\":[1]}\r\n\n{\"Duration\":\"2\",\"TIMESTAMP\":1.5}\n{\"timestamp\":61,\"duration\":1250}",
    ];
    for file in files {
        assert_eq!(requests(file, &Layout::default()), Ok(EXPECTED.into()), "{file:?}");
    }
    let utf16 = Vec::from_iter(files[1].encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(requests(utf16, &Layout::default()), Ok(EXPECTED.into()));
}

#[test]
fn a_layout_picks_other_columns_and_derives_durations() {
    let (plain, millis) = (Layout::default, Duration::from_millis);
    let per_token = vec![("input tokens".into(), millis(1)), ("out".into(), millis(100))];
    let cases = [
        (
            "time,duration\n45246.5,0.25\n45246.5000173611,2\n45246.5007060185,1250\n",
            Layout { time_unit: Some(Unit::Days), ..plain() },
        ),
        ("end,duration\n0.25,0.25\n3.5,2\n1311,1250\n", Layout { end_column: name("END"), ..plain() }),
        (
            "a,b\n0,0.25\n1.5,3.5\n61,1311\n",
            Layout { time_column: name("a"), end_column: name("b"), ..plain() },
        ),
        (
            "timestamp,took\n0,250000\n1500,2e6\n61000,1.25e9\n",
            Layout {
                time_unit: Some(Unit::Millis),
                duration_column: name("took"),
                duration_unit: Some(Unit::Micros),
                ..plain()
            },
        ),
        (
            "time,InputTokens,out\n0,50,1\n1.5,900,10\n61,900,12490\n",
            Layout { duration: Some(millis(100)), per_token, ..plain() },
        ),
        (
            "time,duration\n1/2/2024 11:59:00 PM,0.25\n1/2/2024 11:59:01.5 PM,2\n1/3/2024 12:00:01 AM,1250\n",
            Layout { time_format: name("%m/%d/%Y %I:%M:%S%.f %p"), ..plain() },
        ),
        ("time;duration\n0;250ms\n1,500;2\n61;1250\n", Layout { decimal: Some(Decimal::Comma), ..plain() }),
    ];
    for (file, layout) in cases {
        assert_eq!(requests(file, &layout), Ok(EXPECTED.into()), "{file:?}");
    }
}

#[test]
fn counts_arrive_within_their_own_intervals() {
    let file = "timestamp,value\n0,2\n10,0\n20,4.0\n50,1\n";
    let layout =
        Layout { count_column: name("value"), duration: Some(Duration::from_secs(1)), ..Layout::default() };
    let arrivals =
        |layout: &Layout| Vec::from_iter(requests(file, layout).unwrap().into_iter().map(|it| it.0));
    let even = Layout { spread: Spread::Even, ..layout.clone() };
    assert_eq!(arrivals(&even), [0.0, 5.0, 20.0, 22.5, 25.0, 27.5, 50.0]);
    let short = Layout { interval: Some(Duration::from_secs(4)), ..even };
    assert_eq!(arrivals(&short), [0.0, 2.0, 20.0, 21.0, 22.0, 23.0, 50.0]);

    let random = arrivals(&layout);
    assert!(random.is_sorted() && random == arrivals(&layout));
    assert_eq!(Vec::from_iter(random.iter().map(|at| *at as u32 / 10)), [0, 0, 2, 2, 2, 2, 5]);
    let many = requests("timestamp,value\n0,10000\n10,0\n", &layout).unwrap();
    assert!((2300..2700).contains(&many.iter().filter(|(at, _)| (5.0..7.5).contains(at)).count()));
}

#[test]
fn what_is_ambiguous_or_wrong_is_named_with_its_line() {
    let cases = [
        (
            "timestamp,duration\r\n0,1\r\n\r\n\r\n1,soon\r\n",
            "line 5: \"soon\" in \"duration\" is not a number",
        ),
        ("timestamp,duration\n0,1\n1\n", "line 3: \"duration\" has no value"),
        ("timestamp,duration\n0,-1\n", "line 2: \"-1\" in \"duration\" is negative"),
        ("timestamp,duration\nNaN,1\n", "line 2: \"NaN\" in \"timestamp\" is neither"),
        ("timestamp,duration\n1e300,1\n", "line 2: \"1e300\" in \"timestamp\" is out of range"),
        ("timestamp,duration\n0,1e9\n", "line 2: the request takes more than a day"),
        ("timestamp,duration\n0,1,5\n", "line 2: it has 3 fields, and the header has 2"),
        ("timestamp;duration\n0;1,234\n", "line 2: \"1,234\" in \"duration\" has a comma that may mark"),
        ("timestamp;duration\n0;1,5\n2.5;1,250\n", "line 3: \"1,250\" in \"duration\" has a comma that may"),
        ("time;duration;count\n0;1;4.808\n", "line 2: \"4.808\" in \"count\" has a point that may mark"),
        ("app,time,duration\ntotal,1,1\nb,2,1\nTotal,3,2\n,,\n", "line 4: it is a row of totals"),
        ("time,duration\n45246.5,1\n45246.75,1\n", "may be seconds or a spreadsheet's dates"),
        (
            "timestamp,duration\n01/02/2024 10:00,1\n",
            "line 2: \"01/02/2024 10:00\" in \"timestamp\" may have its day",
        ),
        (
            "timestamp,duration\n01/02/03 10:00,1\n",
            "line 2: \"01/02/03 10:00\" in \"timestamp\" may have its day",
        ),
        (
            "time,duration\n2024-01-01T10:00Z,1\n2024-01-01T10:01,1\n",
            "line 3: \"2024-01-01T10:01\" in \"time\" has no time zone",
        ),
        ("timestamp,duration\n1700000000,1\n0,1\n", "line 3: its time is 19675 days from"),
        (
            "Title\ntimestamp,latency\n0,1\n",
            "line 2: there is no column \"duration\" among \"timestamp\", \"latency\"",
        ),
        (
            "timestamp,Duration,DURATION\n0,1,2\n",
            "line 1: the columns \"Duration\" and \"DURATION\" could both be",
        ),
        ("0,1\n1,1\n", "the first line must name the columns"),
        (
            "time,duration,count\n0,1,5\n60,1,5\n0,1,7\n",
            "line 4: its interval of 60 s is also that of an earlier line",
        ),
        ("time,duration,count\n0,1,5\n", "give --interval"),
        ("time,duration,count\n0,1,4e8\n1,1,4e8\n", "there are 800000000 requests, and the limit is"),
        ("{\"timestamp\":0,\"duration\":1}\n{\"timestamp\":1,\n", "line 2: the JSON object does not end"),
        ("{\"timestamp\":0,\"duration\":1}\n{\"timestamp\":1}\n", "line 2: \"duration\" has no value"),
        ("[\n{\"timestamp\":0}]", "this is a JSON array"),
        ("timestamp,duration,agent\n0,1,a\n1,1,\"b\n2,1,c\n", "line 3: it opens a quote"),
        ("{\"time\":0,\"duration\":1}\n{\"time\":9,\"duration\":1,\"count\":5}\n", "line 2: it has a count"),
        ("time,start,duration\n5,4,1\n", "line 1: the arrivals could be in \"time\" or in \"start\""),
        ("time,duration\n5,1\n2024-01-01T10:00Z,1\n", "is not of the same kind as the times before it"),
        ("timestamp,duration\n", "there are no requests"),
        ("\u{feff} \n", "the file is empty"),
    ];
    for (file, expected) in cases {
        let error = requests(file, &Layout::default()).expect_err(file).to_string();
        assert!(error.contains(expected), "{file:?}: {error}");
    }
}

#[test]
fn no_damage_to_a_file_makes_the_reader_panic() {
    let files = [
        "time;duration;count\n2024-01-01T10:00:00,5Z;1.000,5ms;3\n17e8;2;1\n",
        "{\"ts\":\"é\",\"duration\":1}\n",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..600 {
        let mut bytes = files[round % 2].as_bytes().to_vec();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..bytes.len());
            bytes[at] = random.choice(b"\"\r\n,;.-+e9 {}\xc3\xff").copied().unwrap_or(0);
        }
        if let Ok(trace) = Trace::read(&bytes, &Layout::default()) {
            assert!(trace.requests() > 0);
        }
    }
}
