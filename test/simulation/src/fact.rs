//! What a step did, as far as the invariants cannot tell from the state that it left.

use std::{collections::BTreeMap, rc::Rc};

use bellows_controller::api::Request;

use crate::{
    api::Object,
    event::{Flight, PodId},
    time::Millis,
    workload::Edit,
};

#[derive(Debug)]
pub(crate) enum Fact {
    /// A replica has started a request, when these were the latest PodAutoscalers that it had been shown.
    Sent { replica: usize, request: Rc<Request>, shown: Rc<Shown> },
    /// The API server has carried one out, and with `has_changed` that has changed an object.
    Landed { flight: Flight, has_changed: bool },
    /// The replica that owns a workload has learned that `witness` had requests for it at `seen`.
    Told { replica: usize, app: usize, witness: Witness, seen: Millis },
    /// A request for a workload has come.
    Arrived { app: usize },
    /// Someone has edited a workload.
    Edited { app: usize, edit: Edit },
    /// A request that came at `arrived` was sent where no pod would answer.
    Lost { app: usize, arrived: Millis },
    /// A controller keeps asking to be woken at once.
    Spins { replica: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Witness {
    Activator(usize),
    Pod(PodId),
}

/// PodAutoscalers, by name.
pub(crate) type Shown = BTreeMap<String, Rc<Object>>;
