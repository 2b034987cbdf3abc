//! What a cluster's configuration asks of a ResourceManager, and niddy does not do.

use niddy_config::Properties;

/// A key, the values that niddy can honour (in any case), and what any other asks for.
type Requirement = (&'static str, &'static [&'static str], &'static str);

const OFF: &[&str] = &["false"];

/// To serve without one of these would be less safe than the cluster expects, or would not work.
const BLOCKING: [Requirement; 6] = [
    (
        "hadoop.security.saslproperties.resolver.class",
        &["org.apache.hadoop.security.SaslPropertiesResolver"],
        "protection that depends on the caller",
    ),
    (
        "hadoop.security.impersonation.provider.class",
        &["org.apache.hadoop.security.authorize.DefaultImpersonationProvider"],
        "other rules of impersonation than the proxyuser keys",
    ),
    ("hadoop.security.sasl.mechanism", &["DIGEST-MD5"], "another SASL mechanism than DIGEST-MD5"),
    (
        "hadoop.security.secret-manager.key-generator.algorithm",
        &["HmacSHA1"],
        "tokens signed by anything but HmacSHA1",
    ),
    ("yarn.federation.enabled", OFF, "federation"),
    ("yarn.resourcemanager.application-https.policy", &["NONE"], "HTTPS to masters"),
];

/// Jobs run without these.
const OPTIONAL: [Requirement; 13] = [
    ("yarn.timeline-service.enabled", OFF, "the timeline service, and sends it nothing"),
    ("yarn.system-metrics-publisher.enabled", OFF, "publishing to the timeline service"),
    (
        "yarn.timeline-service.generic-application-history.enabled",
        OFF,
        "the application history service",
    ),
    ("yarn.resourcemanager.resource-profiles.enabled", OFF, "resource profiles"),
    ("yarn.nodemanager.node-attributes.provider", &[], "node attributes"),
    (
        "yarn.node-labels.configuration-type",
        &["centralized", "distributed"],
        "labels from a Java class",
    ),
    ("yarn.authorization-provider", &[], "other sources of ACLs than the queue file"),
    ("yarn.resourcemanager.application-master-service.processors", &[], "Java plug-ins"),
    (
        "yarn.resourcemanager.configuration.provider-class",
        &["org.apache.hadoop.yarn.LocalConfigurationProvider"],
        "configuration from anywhere but local files",
    ),
    (
        "yarn.resourcemanager.submission-preprocessor.enabled",
        OFF,
        "changing submissions by the host that they come from",
    ),
    (
        "yarn.resourcemanager.application-tag-based-placement.enable",
        OFF,
        "placing an application as the user in its tag",
    ),
    ("yarn.resourcemanager.nodemanager.minimum.version", &["NONE"], "refusing nodes by version"),
    ("yarn.webapp.ui2.enable", OFF, "Hadoop's second web UI"),
];

pub(super) fn review(keys: &Properties) {
    let is_unmet = |(key, honoured, _): &&Requirement| {
        let is_honoured = |value: &String| honoured.iter().any(|it| it.eq_ignore_ascii_case(value));
        !keys.list(key).iter().flatten().filter(|value| !value.is_empty()).all(is_honoured)
    };
    for (key, _, feature) in BLOCKING.iter().filter(is_unmet) {
        keys.refuse(key, &format!("niddy does not support {feature}, and will not serve without"));
    }
    for (key, _, feature) in OPTIONAL.iter().filter(is_unmet) {
        keys.warn_of(key, &format!("niddy does not support {feature}"));
    }
}
