//! Where `ZKRMStateStore` keeps each record. A record's key is its path below the root, as it would
//! be with no split index. A split index `k` puts a slash before the last `k` characters of a name.

/// The folder that Hadoop's records are in.
pub(crate) const ROOT: &str = "ZKRMStateRoot";
/// What is niddy's alone. Its version counts take-overs, so that each fences the last.
pub(crate) const OWN: &str = "NiddyRoot";
pub(crate) const SET_ASIDE: &str = "NiddyRoot/set-aside";
pub(crate) const EPOCH: &str = "EpochNode";
pub(crate) const FENCING_LOCK: &str = "RM_ZK_FENCING_LOCK";
pub(crate) const MOST_SPLIT: usize = 4;

/// Records that are read by their name.
pub(crate) const SINGLE: [&str; 4] = [
    "RMVersionNode",
    EPOCH,
    "AMRMTokenSecretManagerRoot",
    "RMDTSecretManagerRoot/RMDTSequentialNumber",
];
/// Folders whose children are all records, but for [`SET_ASIDE`].
pub(crate) const FLAT: [&str; 2] = ["RMDTSecretManagerRoot/RMDTMasterKeysRoot", OWN];

/// Records that a split index applies to.
pub(crate) struct Family {
    folder: &'static str,
    /// The folder of the folders 1 to 4.
    hierarchies: &'static str,
    /// How each name begins.
    pub(crate) prefix: &'static str,
}

/// In the order of [`StoreSettings::splits`](crate::StoreSettings::splits).
pub(crate) const FAMILIES: [Family; 2] = [
    Family { folder: "RMAppRoot", hierarchies: "RMAppRoot/HIERARCHIES", prefix: "application_" },
    Family {
        folder: "RMDTSecretManagerRoot/RMDelegationTokensRoot",
        hierarchies: "RMDTSecretManagerRoot/RMDelegationTokensRoot",
        prefix: "RMDelegationToken_",
    },
];

impl Family {
    pub(crate) fn folder(&self, split: usize) -> String {
        if split == 0 { self.folder.to_owned() } else { format!("{}/{split}", self.hierarchies) }
    }

    /// The key of the record with this whole name. Only a token's number may have been padded.
    pub(crate) fn key(&self, name: &str) -> String {
        match name.strip_prefix(self.prefix).and_then(|number| number.parse::<i32>().ok()) {
            Some(number) => format!("{}/{}{number}", self.folder, self.prefix),
            None => format!("{}/{name}", self.folder),
        }
    }
}

/// Where a new record goes that is not below another.
pub(crate) fn path(key: &str, splits: [usize; 2]) -> String {
    for (family, split) in FAMILIES.iter().zip(splits).filter(|(_, split)| *split > 0) {
        if let Some(id) = key.strip_prefix(&format!("{}/{}", family.folder, family.prefix)) {
            let name = format!("{}{id:0>4}", family.prefix);
            let (front, back) = name.split_at(name.len() - split);
            return format!("{}/{front}/{back}", family.folder(split));
        }
    }
    key.to_owned()
}

/// Whether a path is that of a split name's first part, which goes when its last child does.
pub(crate) fn is_split_parent(path: &str) -> bool {
    let folder = parent(path);
    FAMILIES.iter().any(|family| (1..=MOST_SPLIT).any(|split| family.folder(split) == folder))
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Every folder that is always there, each after its parent.
pub(crate) fn folders() -> Vec<String> {
    let fixed =
        ["RMDTSecretManagerRoot", FLAT[0], OWN, SET_ASIDE, "RMAppRoot", FAMILIES[0].hierarchies];
    let of_families = FAMILIES.iter().flat_map(|it| (0..=MOST_SPLIT).map(|split| it.folder(split)));
    fixed.into_iter().map(str::to_owned).chain(of_families.skip(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_paths_are_those_of_hadoops_documentation() {
        let (app, tokens) = ("RMAppRoot/application_1352994193343_0001", FAMILIES[1].folder);
        assert_eq!(path(app, [0, 3]), app);
        assert_eq!(path(app, [1, 0]), "RMAppRoot/HIERARCHIES/1/application_1352994193343_000/1");
        assert_eq!(path(app, [4, 0]), "RMAppRoot/HIERARCHIES/4/application_1352994193343_/0001");
        let token = format!("{tokens}/RMDelegationToken_7");
        assert_eq!(path(&token, [3, 0]), token);
        assert_eq!(path(&token, [0, 2]), format!("{tokens}/2/RMDelegationToken_00/07"));
        assert_eq!(FAMILIES[1].key("RMDelegationToken_0007"), token);
        assert!(is_split_parent(parent(&path(&token, [0, 2]))) && !is_split_parent(app));
    }
}
