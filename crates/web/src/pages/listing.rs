//! Filtering, searching and sorting a long list, and showing it a page at a time. All that is
//! chosen is in the page's address.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use niddy_charts::figures::number;
use niddy_charts::layout;

use crate::http::{Failure, Request};

/// A filter's list has only so many values, the commonest. Any other works in the address.
const MOST_CHOICES: usize = 1000;

pub(super) struct Listing<'a> {
    request: &'a Request,
    /// In lower case. A row must have them all.
    words: Vec<String>,
}

/// An exact filter: its name, and the values that a row has.
pub(super) type Filter<'a, 'v, T> = (&'static str, &'a dyn Fn(&T) -> Vec<&'v str>);

/// For each filter, how many rows each of its values would give.
pub(super) type Choices<'v> = Vec<(&'static str, BTreeMap<&'v str, usize>)>;

/// What a row is sorted by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Order {
    Figure(i64),
    /// Text, and then the number that it ends with, so that `node9` comes before `node10`.
    Name(Vec<(String, u64)>),
}

impl Order {
    pub(super) fn name(name: &str) -> Self {
        let part = |part: &str| {
            let text = part.trim_end_matches(|it: char| it.is_ascii_digit());
            (text.to_lowercase(), part[text.len()..].parse().unwrap_or(0))
        };
        Self::Name(name.split('.').map(part).collect())
    }
}

/// A heading as `sort=` names it: `asked-for`.
fn slug(heading: &str) -> String {
    heading.trim_start_matches('#').to_lowercase().replace(' ', "-")
}

/// A table whose headings sort it, if it is the whole of a `listing`.
pub(super) fn table(listing: Option<&Listing>, headings: &[&str], rows: Markup) -> Markup {
    let Some(listing) = listing else { return layout::table(headings, rows) };
    let cells = html! {
        @for heading in headings {
            @let (name, is_figure) = (slug(heading), heading.starts_with('#'));
            @let descends = listing.order().filter(|it| it.0 == name).map(|it| it.1);
            @let sign = if descends.map_or(is_figure, |it| !it) { "-" } else { "" };
            th.figure[is_figure] scope="col" aria-sort=[descends.map(|it| if it { "descending" } else { "ascending" })] {
                a href=(listing.link("sort", &format!("{sign}{name}"))) { (heading.trim_start_matches('#')) }
            }
        }
    };
    layout::table_under(cells, rows)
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

    /// The rows that pass every filter. A value is counted among the rows that pass the others.
    pub(super) fn filter<'v, T>(
        &self,
        rows: impl Iterator<Item = T>,
        filters: &[Filter<'_, 'v, T>],
    ) -> (Vec<T>, Choices<'v>) {
        let chosen = Vec::from_iter(filters.iter().map(|(name, _)| self.request.text(name)));
        let mut choices = Vec::from_iter(filters.iter().map(|(name, _)| (*name, BTreeMap::new())));
        let mut found = Vec::new();
        for row in rows {
            let values = Vec::from_iter(filters.iter().map(|(_, values_of)| values_of(&row)));
            let fails = |at: &usize| chosen[*at].is_some_and(|it| !values[*at].contains(&it));
            let failed = Vec::from_iter((0..filters.len()).filter(fails));
            for at in (0..filters.len()).filter(|at| failed.iter().all(|it| it == at)) {
                values[at].iter().for_each(|value| *choices[at].1.entry(*value).or_default() += 1);
            }
            found.extend(failed.is_empty().then_some(row));
        }
        (found, choices)
    }

    /// The column to sort by, and whether downwards.
    fn order(&self) -> Option<(&str, bool)> {
        let given = self.request.text("sort")?;
        Some(given.strip_prefix('-').map_or((given, false), |name| (name, true)))
    }

    /// Sorts by the heading that is asked for, if one is. `order` is given that heading.
    pub(super) fn sort<T>(
        &self,
        rows: &mut [T],
        headings: &[&str],
        order: impl Fn(&T, &str) -> Order,
    ) -> Result<(), Failure> {
        let Some((name, descends)) = self.order() else { return Ok(()) };
        let heading = headings.iter().find(|it| slug(it) == name);
        let heading = heading
            .ok_or_else(|| Failure::bad(format!("There is no column {name:?} to sort by.")))?;
        match descends {
            true => rows.sort_by_cached_key(|row| Reverse(order(row, heading))),
            false => rows.sort_by_cached_key(|row| order(row, heading)),
        }
        Ok(())
    }

    /// The address of this list with another value for `name`, from its first page.
    fn link(&self, name: &str, value: &str) -> String {
        let kept = self.request.query.iter().filter(|(key, _)| key != name && key != "page");
        let mut query = form_urlencoded::Serializer::for_suffix("?".to_owned(), 1);
        query.extend_pairs(kept).append_pair(name, value).finish()
    }

    /// A search box with a `hint`, and a list to choose from for each filter that has values.
    pub(super) fn form(&self, hint: &str, choices: &Choices) -> Markup {
        let is_narrowed = |name: &str| self.request.text(name).is_some();
        html! {
            form role="search" autocomplete="off" {
                input type="search" name="search" placeholder=(hint) aria-label=(hint) value=[self.request.text("search")];
                @for (name, counts) in choices.iter().filter(|it| !it.1.is_empty() || is_narrowed(it.0)) {
                    (self.select(name, counts))
                }
                @if let Some(sort) = self.request.text("sort") { input type="hidden" name="sort" value=(sort); }
                button { "Filter" }
                @if is_narrowed("search") || choices.iter().any(|it| is_narrowed(it.0)) {
                    a href=(self.request.head.uri.path()) { "Clear" }
                }
            }
        }
    }

    fn select(&self, name: &str, counts: &BTreeMap<&str, usize>) -> Markup {
        let chosen = self.request.text(name);
        let mut values = Vec::from_iter(counts.keys().copied().filter(|it| Some(*it) != chosen));
        values.sort_by_key(|value| Reverse(counts[value]));
        values.truncate(MOST_CHOICES);
        values.extend(chosen);
        values.sort_by_cached_key(|value| Order::name(value));
        html! {
            select name=(name) aria-label=(name) {
                option value="" { "any " (name) }
                @for value in values {
                    option value=(value) selected[chosen == Some(value)] {
                        (value) " (" (number(counts.get(value).map_or(0, |&it| it as u64))) ")"
                    }
                }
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
        let link = |page: usize| self.link("page", &page.to_string());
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
