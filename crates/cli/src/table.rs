//! Columns of plain text, with no borders, so that `grep` and `diff` work on them.

use std::fmt;

use comfy_table::CellAlignment;

use crate::text::printable;

/// A column's heading, and the side that its cells line up on.
#[derive(Clone, Debug)]
pub(crate) enum Column {
    Text(&'static str),
    Figure(&'static str),
}

/// A table whose cells may hold users' text.
pub(crate) struct Table(comfy_table::Table);

impl Table {
    pub(crate) fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let (headings, alignments): (Vec<_>, Vec<_>) = (columns.into_iter())
            .map(|column| match column {
                Column::Text(heading) => (heading, CellAlignment::Left),
                Column::Figure(heading) => (heading, CellAlignment::Right),
            })
            .unzip();
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING).set_header(headings);
        for (column, alignment) in table.column_iter_mut().zip(alignments) {
            column.set_padding((0, 2)).set_cell_alignment(alignment);
        }
        Self(table)
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.0.add_row(cells.into_iter().map(|cell| printable(&cell)));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.lines().try_for_each(|line| writeln!(f, "{}", line.trim_end()))
    }
}
