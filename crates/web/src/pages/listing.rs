//! Searching a long list, and showing it a page at a time.

use maud::{Markup, html};
use niddy_charts::figures::number;

use crate::http::{Failure, Request};

pub(super) struct Listing<'a> {
    request: &'a Request,
    /// In lower case. A row must have them all.
    words: Vec<String>,
}

impl<'a> Listing<'a> {
    pub(super) fn of(request: &'a Request) -> Self {
        let words = request.text("search").unwrap_or_default().split_whitespace();
        Self { request, words: words.map(str::to_lowercase).collect() }
    }

    /// Whether the search finds a row with this `text`, which is made only if there is a search.
    pub(super) fn finds(&self, text: impl FnOnce() -> String) -> bool {
        self.words.is_empty() || {
            let text = text().to_lowercase();
            self.words.iter().all(|word| text.contains(word))
        }
    }

    /// Whether the choice under `name` lets a row with this value through.
    pub(super) fn allows(&self, name: &str, is_its_value: impl FnOnce(&str) -> bool) -> bool {
        self.request.text(name).is_none_or(is_its_value)
    }

    /// A search box with a `hint`, and a list to choose from for each name.
    pub(super) fn form(&self, hint: &str, choices: &[(&str, Vec<String>)]) -> Markup {
        html! {
            form role="search" {
                input type="search" name="search" placeholder=(hint) aria-label=(hint) value=[self.request.text("search")];
                @for (name, values) in choices {
                    @let chosen = self.request.text(name);
                    select name=(name) aria-label=(name) {
                        option value="" { "any " (name) }
                        @for value in values { option selected[chosen == Some(value)] { (value) } }
                        @if let Some(other) = chosen.filter(|it| values.iter().all(|value| value != it)) {
                            option selected { (other) }
                        }
                    }
                }
                button { "Filter" }
            }
        }
    }

    /// The rows of the page that is asked for, and the links to its neighbours.
    pub(super) fn page<'r, T>(
        &self,
        rows: &'r [T],
        size: usize,
    ) -> Result<(&'r [T], Markup), Failure> {
        let last = rows.len().div_ceil(size).max(1);
        let page = (self.request.number("page")?.unwrap_or(1) as usize).clamp(1, last);
        let span = (page - 1) * size..rows.len().min(page * size);
        let link = |page: usize| {
            let mut query = form_urlencoded::Serializer::for_suffix("?".to_owned(), 1);
            query.extend_pairs(self.request.query.iter().filter(|(name, _)| name != "page"));
            query.append_pair("page", &page.to_string()).finish()
        };
        let pager = html! {
            nav.pager aria-label="Pages" {
                span.muted {
                    @if rows.is_empty() { "None." } @else {
                        (number(span.start as u64 + 1)) " to " (number(span.end as u64)) " of " (number(rows.len() as u64))
                    }
                }
                @if page > 1 { a href=(link(1)) { "First" } a rel="prev" href=(link(page - 1)) { "Previous" } }
                @if page < last { a rel="next" href=(link(page + 1)) { "Next" } a href=(link(last)) { "Last" } }
            }
        };
        Ok((&rows[span], pager))
    }
}
