//! The reasons of conditions and Events. Users' scripts and alerts depend on their names.

use std::sync::Arc;

use bellows_collector::Failure;
use bellows_crds::{Condition, Truth};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reason {
    // A Metric's `Ready`.
    Collecting,
    CollectionFailed,
    DidNotReceiveStat,
    InvalidSignal,
    InvalidWindow,
    NoReadyPods,
    PodsUnreachable,
    PortNotFound,
    ServiceHasNoSelector,
    ServiceNotFound,
    SignalNotFound,
    // That of a listed signal's Metric.
    BadValue,
    EmptyResult,
    ManyValues,
    MetricsUnavailable,
    MissingRequest,
    QueryFailed,
    QueryNotAllowed,
    ReaderNotAllowed,
    // A Metric's `Panicking` and `AllPodsScraped`.
    LoadOverThreshold,
    NoHistory,
    PodsFailing,
    // A PodAutoscaler's `Active` and `SKSReady`.
    NoTraffic,
    NotOwned,
    NotReady,
    Queued,
    TimedOut,
    // Its `AbleToScale`.
    DuplicateAutoscaler,
    InvalidTarget,
    ScaledByHPA,
    ScaleRefused,
    TargetNotFound,
    // Its `Fronted`.
    ExternalNameService,
    FrontRefused,
    HeadlessService,
    OtherEndpoints,
    OutOfPorts,
    PublishesNotReady,
    ServiceTaken,
    TooManyPorts,
    UnsupportedProtocol,
    // Its `ScaleToZero`.
    NoActivator,
    NoPodWanted,
    NoRequestSignal,
    NotFronted,
    RolloutUnfinished,
    // `Healthy`, which also has the reasons of most other conditions.
    ConnectionsRefused,
    CrashLoopBackOff,
    CreateContainerError,
    FailedCreate,
    ImagePullBackOff,
    PodsMissing,
    PodsNotReady,
    Unschedulable,
    // Warnings.
    Forbidden,
    HostHasNoDot,
    HostOfOtherNamespace,
    HostTaken,
    InvalidSetting,
    ProtocolGuessed,
    ReplicasEdited,
    SeveralPorts,
    UnknownSetting,
    // Events alone.
    InternalError,
    LeftBehind,
    NothingToInherit,
    PanicEnded,
    PanicStarted,
    Resized,
    RoutesUnreadable,
    Scaled,
    ScrapeFailing,
    SignalFailing,
    SizeInherited,
    SizeNotReached,
    Unreadable,
    UpdateFailed,
}

/// Why something does not work.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trouble {
    pub(crate) reason: Reason,
    pub(crate) message: Arc<str>,
}

impl Trouble {
    pub(crate) fn new(reason: Reason, message: impl Into<Arc<str>>) -> Self {
        Self { reason, message: message.into() }
    }
}

impl Reason {
    /// For a page that gives no load.
    pub(crate) fn for_failure(failure: &Failure) -> Self {
        match failure {
            Failure::NoMatch(_) => Self::SignalNotFound,
            Failure::NoPort(_) => Self::PortNotFound,
            Failure::Connect(..) | Failure::Timeout => Self::PodsUnreachable,
            _ => Self::CollectionFailed,
        }
    }

    /// Whether an Event with it tells of ordinary work.
    pub(crate) fn is_normal(self) -> bool {
        use Reason::*;
        matches!(self, NothingToInherit | PanicEnded | PanicStarted | Resized | Scaled | SizeInherited)
    }

    pub(crate) fn name(self) -> String {
        format!("{self:?}")
    }

    /// The condition `kind`, with this reason.
    pub(crate) fn makes(self, kind: &str, status: Truth, message: impl Into<String>) -> Condition {
        Condition { reason: self.name(), message: message.into(), ..Condition::new(kind, status) }
    }

    /// The condition `kind` as false, with no effect on `Ready`.
    pub(crate) fn warns(self, kind: &str, message: impl Into<String>) -> Condition {
        self.makes(kind, Truth::False, message).with_severity("Warning")
    }
}
