//! The tiles and tables that every page is laid out with.

use maud::{Markup, html};

/// A row of headline figures. Each has a name, a value and a remark.
pub fn tiles(tiles: impl IntoIterator<Item = (&'static str, String, String)>) -> Markup {
    html! {
        dl.tiles {
            @for (name, value, remark) in tiles {
                div.panel { dt { (name) } dd { (value) small { (remark) } } }
            }
        }
    }
}

/// A table that scrolls where it is too wide. A heading that starts with `#` stands over figures.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.panel.scroll tabindex="0" {
            table {
                thead { tr {
                    @for heading in headings {
                        th.figure[heading.starts_with('#')] { (heading.trim_start_matches('#')) }
                    }
                } }
                tbody { (rows) }
            }
        }
    }
}
