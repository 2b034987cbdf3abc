//! The tiles and tables that every page is laid out with.

use maud::{Markup, Render, html};

/// A row of headline figures. Each has a name, a value and a remark.
pub fn tiles(tiles: impl IntoIterator<Item = (impl Render, String, impl Render)>) -> Markup {
    html! {
        dl.tiles {
            @for (name, value, remark) in tiles {
                div.panel { dt { (name) } dd { (value) small { (remark) } } }
            }
        }
    }
}

/// A table that scrolls where it is too wide or too long, while its headings and its first column
/// stay in view. A heading that starts with `#` stands over figures.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    let cells = html! {
        @for heading in headings {
            th.figure[heading.starts_with('#')] scope="col" { (heading.trim_start_matches('#')) }
        }
    };
    table_under(cells, rows)
}

/// The same, under heading cells of the caller's making.
pub fn table_under(heading_cells: Markup, rows: Markup) -> Markup {
    html! {
        div.panel.scroll tabindex="0" { table { thead { tr { (heading_cells) } } tbody { (rows) } } }
    }
}

/// A name such as `root.etl.nightly`, which may break after each dot.
pub fn breakable(name: &str) -> Markup {
    html! {
        @for (index, piece) in name.split_inclusive('.').enumerate() {
            @if index > 0 { wbr; }
            (piece)
        }
    }
}
