//! The manual's settings page against the code.

use bellows_crds::settings::{Annotations, Config};

#[test]
fn the_settings_page_has_every_key_and_no_other() {
    let page = include_str!("../../docs/settings.md");
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| Annotation"))
        .take_while(|line| line.starts_with('|'));
    let column = |index| {
        let cells = rows.clone().filter_map(|row| row.split('|').nth(index));
        sorted(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)))
    };
    assert_eq!(column(1), sorted(Annotations::names()));
    assert_eq!(column(2), sorted(Config::names()));
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names
}
