//! A deterministic YARN ResourceManager core: events and the time in, decisions out.
