//! Scenarios across niddy's crates, told as stories.
