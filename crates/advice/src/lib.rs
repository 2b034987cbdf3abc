//! Internal to niddy: answers an operator's questions about a configuration.
