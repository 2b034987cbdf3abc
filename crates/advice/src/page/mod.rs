//! A replay or a comparison as one HTML page that needs nothing from elsewhere.

mod comparison;
mod parts;
mod replay;
mod usage;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::comparison::of_comparison;
pub use self::replay::of_replay;

/// `subtitle` says what was run.
fn document(title: &str, subtitle: Markup, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · niddy" }
                link rel="icon" href="data:,";
                style { (PreEscaped(niddy_charts::STYLE)) (PreEscaped(include_str!("page.css"))) }
            }
            body {
                main {
                    header { h1 { (title) } (subtitle) }
                    (body)
                }
                script { (PreEscaped(include_str!("tables.js"))) }
            }
        }
    };
    page.into_string()
}
