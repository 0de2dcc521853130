//! Pods that answer as a test tells them to, and a collector that scrapes them.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use bellows_collector::{
    Clock, Collector, Endpoint, Mesh, Options, PagePort, Report, Series, Services, Source, Target,
};
use http::uri::PathAndQuery;

const REPORT_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) enum Answer {
    KeepAlive(Vec<u8>),
    Close(Vec<u8>),
    /// The second part comes a moment after the first.
    Twice(Vec<u8>, Vec<u8>),
    Hang,
}

/// A 200 response. Each of `headers` ends with its line break.
pub(crate) fn response(headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    [format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

pub(crate) fn page(text: &str) -> Answer {
    Answer::KeepAlive(response("", text))
}

#[derive(Default)]
struct State {
    connections: AtomicUsize,
    requests: AtomicUsize,
    stopped: AtomicBool,
}

/// A server with a thread for each connection. It stops listening when dropped.
pub(crate) struct Pod {
    address: SocketAddr,
    state: Arc<State>,
}

impl Pod {
    pub(crate) fn answering(answer: impl Fn() -> Answer + Send + Sync + 'static) -> Self {
        Self::reading(move |_| answer())
    }

    /// A pod whose answer depends on the head of the request.
    pub(crate) fn reading(answer: impl Fn(&str) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let pod = Self { address: listener.local_addr().expect("its address"), state: Arc::default() };
        let (state, answer) = (pod.state.clone(), Arc::new(answer));
        thread::spawn(move || {
            for stream in
                listener.incoming().map_while(Result::ok).take_while(|_| !state.stopped.load(SeqCst))
            {
                state.connections.fetch_add(1, SeqCst);
                let (state, answer) = (state.clone(), answer.clone());
                thread::spawn(move || serve(&stream, &state, &*answer));
            }
        });
        pod
    }

    /// A pod whose gauge `load` has this value.
    pub(crate) fn with_load(load: u32) -> Self {
        Self::answering(move || page(&format!("load {load}\n")))
    }

    pub(crate) fn connections(&self) -> usize {
        self.state.connections.load(SeqCst)
    }

    pub(crate) fn requests(&self) -> usize {
        self.state.requests.load(SeqCst)
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        // Wakes the thread that waits in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, state: &State, answer: &dyn Fn(&str) -> Answer) -> io::Result<()> {
    let mut head = String::new();
    for line in BufReader::new(stream).lines() {
        head = head + &line? + "\n";
        if head.ends_with("\n\n") {
            state.requests.fetch_add(1, SeqCst);
            match answer(&std::mem::take(&mut head)) {
                Answer::KeepAlive(bytes) => stream.write_all(&bytes)?,
                Answer::Close(bytes) => return stream.write_all(&bytes),
                Answer::Twice(first, second) => {
                    stream.write_all(&first)?;
                    thread::sleep(Duration::from_millis(100));
                    stream.write_all(&second)?;
                }
                Answer::Hang => {}
            }
        }
    }
    Ok(())
}

pub(crate) fn signal(text: &str) -> Source {
    Source::Signal(Arc::new(text.parse().expect("a valid signal")))
}

/// A target whose pods are named by their index.
pub(crate) fn target(pods: &[Pod], source: Source) -> Target {
    let endpoint = |(index, pod): (usize, &Pod)| Endpoint {
        name: index.to_string().into(),
        ip: pod.address.ip(),
        started: 0,
        page: Some(Ok(PagePort { port: pod.address.port(), path: PathAndQuery::from_static("/metrics") })),
    };
    let pods = pods.iter().enumerate().map(endpoint).collect();
    Target { pods, source, service: "app.test".into(), stable_window: 120 }
}

/// A collector, and the series of its first target.
pub(crate) struct Scraper {
    pub(crate) collector: Collector,
    pub(crate) series: Arc<Series>,
    /// Every report that has been waited for or past.
    pub(crate) seen: Vec<Report>,
    reports: mpsc::Receiver<Report>,
}

impl Scraper {
    pub(crate) fn start(pods: &[Pod], source: Source) -> Self {
        Self::with_budget(pods, source, 1000)
    }

    pub(crate) fn with_budget(pods: &[Pod], source: Source, max_connections: usize) -> Self {
        let (sender, reports) = mpsc::channel();
        let options = Options {
            clock: Clock::start(),
            mesh: Mesh::Disabled,
            services: Services::new(Some((Ipv4Addr::LOCALHOST.into(), 0))).expect("a client"),
            activators_report: true,
            max_connections,
            on_reports: Box::new(move |batch| batch.into_iter().for_each(|report| drop(sender.send(report)))),
            on_failure: Box::new(|_| {}),
        };
        let collector = Collector::start(options).expect("a thread");
        let series = Arc::new(Series::new(120, 6));
        collector.scrape(0, target(pods, source), series.clone());
        Self { collector, series, seen: Vec::new(), reports }
    }

    /// The next report that is `wanted`.
    #[track_caller]
    pub(crate) fn until(&mut self, mut wanted: impl FnMut(&Report) -> bool) -> Report {
        let deadline = Instant::now() + REPORT_TIMEOUT;
        while let Ok(report) = self.reports.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            self.seen.push(report.clone());
            if wanted(&report) {
                return report;
            }
        }
        panic!("no such report; the last was {:?}", self.seen.last());
    }

    /// The load recorded for each of the next `N` rounds that any pod answered.
    #[track_caller]
    pub(crate) fn loads<const N: usize>(&mut self) -> [Option<f64>; N] {
        [(); N].map(|()| self.until(|report| !report.answers.is_empty())).map(|report| self.recorded(&report))
    }

    pub(crate) fn recorded(&self, report: &Report) -> Option<f64> {
        self.series.concurrency()[0].at(report.second)
    }
}
