//! Writes the files in which Hadoop keeps its settings.

use std::fmt::{Display, Write};

/// A Hadoop properties file, one property to a line.
#[derive(Default)]
pub(crate) struct Properties(String);

impl Properties {
    pub(crate) fn set(&mut self, key: impl Display, value: impl Display) {
        let _ = writeln!(self.0, "<property><name>{key}</name><value>{value}</value></property>");
    }

    pub(crate) fn text(&self) -> String {
        format!("<configuration>\n{}</configuration>\n", self.0)
    }
}
