//! All workloads, by number and by name.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
};

use super::running::App;

#[derive(Default)]
pub(crate) struct Apps {
    all: Vec<App>,
    /// The first one of each name.
    by_name: HashMap<&'static str, usize>,
}

impl Apps {
    pub(crate) fn push(&mut self, app: App) {
        self.by_name.entry(app.workload.name).or_insert(self.all.len());
        self.all.push(app);
    }

    pub(crate) fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// Those that [own](App::owns) an object of this name, in order.
    pub(crate) fn owning(&self, object: &str) -> Vec<usize> {
        let names = object.match_indices(['-', '.']).map(|(end, _)| &object[..end]).chain([object]);
        let mut found = Vec::from_iter(names.filter_map(|name| self.named(name)));
        found.retain(|&app| self.all[app].owns(object));
        found.sort_unstable();
        found
    }
}

impl Deref for Apps {
    type Target = [App];

    fn deref(&self) -> &[App] {
        &self.all
    }
}

impl DerefMut for Apps {
    fn deref_mut(&mut self) -> &mut [App] {
        &mut self.all
    }
}
