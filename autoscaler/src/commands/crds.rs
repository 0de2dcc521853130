//! `bellows crds`.

use std::io::{Write, stdout};

pub(crate) fn print() -> anyhow::Result<()> {
    for definition in bellows_crds::definitions() {
        write!(stdout(), "---\n{}", serde_saphyr::to_string(&definition)?)?;
    }
    Ok(())
}
