//! The shape of a load's queues.

/// How many children a queue has, level by level.
#[derive(Clone, Copy)]
pub(super) struct Tree(pub(super) &'static [usize]);

/// A queue's name has its parent's in it, so that no two are alike.
pub(super) fn child_name(parent: &str, index: usize) -> String {
    format!("{parent}_{index}")
}

impl Tree {
    /// As deep, with one queue at each level. Hadoop goes through every queue as each node joins,
    /// so the nodes join this tree, and the real one is loaded afterwards.
    pub(super) fn narrowest(self) -> Self {
        Self(&[1; 3][..self.0.len()])
    }

    pub(super) fn leaves(self) -> usize {
        self.0.iter().product()
    }

    pub(super) fn leaf_path(self, leaf: usize) -> String {
        let (mut path, mut name, mut below) = ("root".to_owned(), "q".to_owned(), self.leaves());
        for &children in self.0 {
            below /= children;
            name = child_name(&name, leaf / below % children);
            path = format!("{path}.{name}");
        }
        path
    }
}
