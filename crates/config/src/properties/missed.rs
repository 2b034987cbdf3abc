//! The keys that were asked for but are not set: what a misspelt key may have meant.

/// There are dozens for each queue, and those of one queue come together. So each is kept as what
/// sets it apart from the one before it.
#[derive(Debug, Default)]
pub(crate) struct MissedKeys {
    /// For each key, the bytes that it shares with the one before it, and the bytes of its ending.
    lengths: Vec<(u32, u32)>,
    endings: String,
    latest: String,
}

impl MissedKeys {
    pub(super) fn push(&mut self, key: &str) {
        let mut shared = key.bytes().zip(self.latest.bytes()).take_while(|(a, b)| a == b).count();
        while !key.is_char_boundary(shared) {
            shared -= 1;
        }
        self.lengths.push((shared as u32, (key.len() - shared) as u32));
        self.endings.push_str(&key[shared..]);
        self.latest.replace_range(shared.., &key[shared..]);
    }

    /// A key counts each time that it was asked for.
    pub(crate) fn len(&self) -> usize {
        self.lengths.len()
    }

    pub(crate) fn for_each(&self, mut visit: impl FnMut(&str)) {
        let (mut key, mut endings) = (String::new(), self.endings.as_str());
        for &(shared, own) in &self.lengths {
            let ending;
            (ending, endings) = endings.split_at(own as usize);
            key.truncate(shared as usize);
            key.push_str(ending);
            visit(&key);
        }
    }
}
