//! The real windows of both metrics, as the controller keeps them for one workload.

use bellows_policy::{Load, Sample, ScalingMetric, Settings, Time};
use bellows_window::Window;

/// The stable and the panic window of concurrency, and of requests a second.
#[derive(Debug)]
pub(crate) struct Windows([[Window; 2]; 2]);

fn lengths(settings: &Settings) -> [u32; 2] {
    [settings.stable_window, settings.panic_window].map(|window| window.as_secs() as u32)
}

impl Windows {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self([(); 2].map(|()| lengths(settings).map(Window::new)))
    }

    /// Raises `second` to at least this concurrency and these requests.
    pub(crate) fn raise(&self, second: u32, load: [f64; 2]) {
        for (windows, value) in self.0.iter().zip(load) {
            let missing = value - windows[0].at(second).unwrap_or(0.0);
            windows.iter().for_each(|window| window.add(second, missing));
        }
    }

    pub(crate) fn sample(&self, now: Time) -> Option<Sample> {
        Sample::read(&self.0[0][0], &self.0[1][0], now)
    }

    pub(crate) fn read(&self, now: Time, settings: &Settings, requests_seen: bool) -> Option<Load> {
        let [stable, panic] = &self.0[usize::from(settings.metric == ScalingMetric::Rps)];
        Load::read(stable, panic, now, settings.algorithm).map(|load| Load { requests_seen, ..load })
    }
}
