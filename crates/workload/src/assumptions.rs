//! What a reader guessed or ignored, gathered so that each thing is said once.

use std::collections::BTreeSet;

use crate::error::{excerpt, printable};

/// More notes or field names than this would bury the rest of the output.
const MOST_LISTED: usize = 20;

/// The guesses made about one file.
#[derive(Default)]
pub(crate) struct Assumptions {
    /// Each note, with how often it applied.
    notes: Vec<(String, u64)>,
    unlisted_notes: u64,
    ignored_fields: BTreeSet<String>,
    more_ignored_fields: bool,
}

impl Assumptions {
    /// Records one more case of `note`.
    pub(crate) fn note(&mut self, note: &str) {
        if let Some((_, cases)) = self.notes.iter_mut().find(|(known, _)| known == note) {
            *cases += 1;
        } else if self.notes.len() < MOST_LISTED {
            self.notes.push((note.to_owned(), 1));
        } else {
            self.unlisted_notes += 1;
        }
    }

    /// Records a field that has no effect on the result.
    pub(crate) fn ignore_field(&mut self, name: &str) {
        if self.ignored_fields.contains(name) {
            return;
        }
        if self.ignored_fields.len() < MOST_LISTED {
            self.ignored_fields.insert(name.to_owned());
        } else {
            self.more_ignored_fields = true;
        }
    }

    /// One sentence for each guess, led by the file's name.
    pub(crate) fn into_sentences(self, file: &str) -> Vec<String> {
        let mut sentences: Vec<String> = (self.notes.into_iter())
            .map(|(note, cases)| if cases > 1 { format!("{note} ({cases} times)") } else { note })
            .collect();
        if self.unlisted_notes > 0 {
            sentences.push(format!("{} more guesses are not listed", self.unlisted_notes));
        }
        if !self.ignored_fields.is_empty() {
            let names: Vec<String> =
                self.ignored_fields.iter().map(|name| format!("`{}`", excerpt(name))).collect();
            let more = if self.more_ignored_fields { " and others" } else { "" };
            sentences.push(format!("ignored {}{more}", names.join(", ")));
        }
        let file = printable(file);
        sentences.into_iter().map(|sentence| format!("{file}: {sentence}")).collect()
    }
}
