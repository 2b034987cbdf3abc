//! Why an input cannot be read.

/// An input that cannot be read: where, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", self.place())]
pub struct Error {
    file: Option<String>,
    line: Option<usize>,
    message: String,
}

impl Error {
    pub(crate) fn in_argument(message: String) -> Self {
        Self { file: None, line: None, message }
    }

    pub(crate) fn in_file(file: &str, line: Option<usize>, message: String) -> Self {
        Self { file: Some(file.to_owned()), line, message }
    }

    /// The same, for a piece of a file that has so many `lines` above it.
    pub(crate) fn moved_down(self, lines: usize) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }

    /// The file at fault, or `None` if it is a command-line argument.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The line at fault, from 1, or `None` if it is the whole file.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// The cause, without the file and line.
    pub fn message(&self) -> &str {
        &self.message
    }

    fn place(&self) -> String {
        match (self.file.as_deref().map(printable), self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}: "),
            (Some(file), None) => format!("{file}: "),
            (None, _) => String::new(),
        }
    }
}

/// A user's text with its control characters spelled out, so that no terminal acts on them.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_debug());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The start of a user's text, short enough to stand in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => printable(&text[..cut]) + "...",
        None => printable(text),
    }
}
