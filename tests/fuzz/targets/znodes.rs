//! Hadoop's stored records, from their bytes to a service that has taken them over.

#![no_main]

use std::sync::Arc;

use niddy_rm_core::records::ApplicationId;
use niddy_service::{HadoopLayout, LABEL_FILES, Records, Service, Stored};
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::recovery::{ApplicationData, AttemptData};
use niddy_yarn_protocol::token::Key;

const LAYOUT: HadoopLayout =
    HadoopLayout { largest_record: 1 << 20, key_bytes: 8, first_epoch: 1, epoch_range: 0 };

// The records follow each other, with two bytes of 255 in between.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let id = ApplicationId::new(1, 1);
    let keys = [
        format!("RMAppRoot/{id}"),
        format!("RMAppRoot/{id}/{}", id.attempt(1)),
        format!("RMAppRoot/{id}/{}", id.attempt(2)),
        "RMDTSecretManagerRoot/RMDelegationTokensRoot/RMDelegationToken_1".to_owned(),
        LABEL_FILES[0].to_owned(),
        LABEL_FILES[1].to_owned(),
        "AMRMTokenSecretManagerRoot".to_owned(),
        "EpochNode".to_owned(),
    ];
    let (mut records, mut rest) = (Records::new(), bytes);
    for (index, key) in keys.into_iter().enumerate() {
        let end = rest.windows(2).position(|pair| pair == [255, 255]).unwrap_or(rest.len());
        // Chance would hardly find the ids, and a later field overrides an earlier one.
        let mut start = ApplicationData::default();
        start.submission.id = Some(id.into());
        let start = match index {
            0 => start.encode_to_vec(),
            1 | 2 => AttemptData { id: id.attempt(index as u32).into(), ..Default::default() }
                .encode_to_vec(),
            _ => Vec::new(),
        };
        records.extend((end > 0).then(|| (key, Some([&start, &rest[..end]].concat()))));
        rest = rest.get(end + 2..).unwrap_or_default();
    }
    let (config, options) = (
        niddy_rm_core::Config::new(niddy_rm_core::fair::FairConfig::new()),
        niddy_service::Options::default(),
    );
    if let Ok(stored) = Stored::read_in_hadoop_layout(records, LAYOUT, (&config, &options), 1000) {
        let settings = (Arc::new(config), Arc::new(options));
        let (service, _) = Service::start(stored, settings, false, 1000, Key::default).unwrap();
        service.core().check_invariants().unwrap();
    }
});
