//! Java's key stores, JKS and PKCS12, for TLS.

use std::sync::Arc;

use base64::Engine;
use p12_keystore::{KeyStoreEntry, Pkcs12ImportPolicy};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

const JKS: [u8; 4] = [0xFE, 0xED, 0xFE, 0xED];
const JCEKS: [u8; 4] = [0xCE; 4];

/// What one holds. It has no `Debug`, since that may be a key.
#[derive(Clone, Default)]
pub struct KeyStore {
    /// The first private key, in PKCS #8, with its chain of certificates.
    identity: Option<(Vec<Vec<u8>>, Vec<u8>)>,
    trusted: Vec<Vec<u8>>,
}

impl KeyStore {
    /// Reads a file of either type, as Java does whichever it is told. Without a `password` only the
    /// certificates of a JKS file can be read.
    pub fn read(
        path: &str,
        password: Option<&str>,
        key_password: Option<&str>,
    ) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|why| format!("cannot read it: {why}"))?;
        let store = match bytes.first_chunk() {
            Some(&JKS) => Self::read_jks(&bytes, password, key_password.or(password)),
            Some(&JCEKS) => return Err("niddy reads JKS and PKCS12, and this is JCEKS".to_owned()),
            _ => Self::read_pkcs12(&bytes, password.unwrap_or_default()),
        };
        store.map_err(|why| format!("it is damaged, or its password is wrong ({why})"))
    }

    fn read_jks(
        bytes: &[u8],
        password: Option<&str>,
        key_password: Option<&str>,
    ) -> Result<Self, String> {
        let options = jks::KeyStoreOptions {
            ordered_aliases: true,
            min_password_len: 0,
            ..Default::default()
        };
        let (mut file, mut store) = (jks::KeyStore::with_options(options), Self::default());
        match file.load(bytes, password.unwrap_or_default().as_bytes()) {
            Err(jks::KeyStoreError::InvalidDigest) if password.is_none() => {}
            loaded => loaded.map_err(|why| why.to_string())?,
        }
        for alias in file.aliases() {
            if let Ok(entry) = file.get_trusted_certificate_entry(&alias) {
                store.trusted.push(entry.certificate.content);
            } else if let (None, Some(password)) = (&store.identity, key_password) {
                let entry = file
                    .get_private_key_entry(&alias, password.as_bytes())
                    .map_err(|why| why.to_string())?;
                let chain = entry.certificate_chain.into_iter().map(|it| it.content).collect();
                store.identity = Some((chain, entry.private_key));
            }
        }
        Ok(store)
    }

    fn read_pkcs12(bytes: &[u8], password: &str) -> Result<Self, String> {
        let file = p12_keystore::KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict);
        let (file, mut store) = (file.map_err(|why| why.to_string())?, Self::default());
        for (_, entry) in file.entries() {
            match entry {
                KeyStoreEntry::Certificate(it) => store.trusted.push(it.as_der().to_vec()),
                KeyStoreEntry::PrivateKeyChain(it) if store.identity.is_none() => {
                    let chain = it.certs().iter().map(|it| it.as_der().to_vec()).collect();
                    store.identity = Some((chain, it.key().as_der().to_vec()));
                }
                _ => {}
            }
        }
        Ok(store)
    }

    /// The certificates that this machine trusts, or those of `SSL_CERT_FILE`.
    pub fn of_system() -> Self {
        let found = rustls_native_certs::load_native_certs().certs;
        Self { identity: None, trusted: found.iter().map(|it| it.to_vec()).collect() }
    }

    /// As in Java, the certificate of its own key is trusted too.
    pub(crate) fn authorities(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.trusted.iter().chain(self.identity.iter().filter_map(|(chain, _)| chain.first()))
    }

    /// Those, in PEM.
    pub fn authorities_pem(&self) -> String {
        self.authorities().map(|it| pem("CERTIFICATE", it)).collect()
    }

    /// Its chain and its key, in PEM.
    pub fn identity_pem(&self) -> Result<(String, String), String> {
        let (chain, key) = self.identity.as_ref().ok_or("it has no private key")?;
        Ok((chain.iter().map(|it| pem("CERTIFICATE", it)).collect(), pem("PRIVATE KEY", key)))
    }

    fn identity_der(
        &self,
    ) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>), String> {
        let (chain, key) = self.identity.clone().ok_or("it has no private key")?;
        Ok((chain.into_iter().map(Into::into).collect(), PrivateKeyDer::Pkcs8(key.into())))
    }

    /// To serve under its key, with TLS 1.2 and 1.3.
    pub fn server_config(&self) -> Result<Arc<ServerConfig>, String> {
        let (chain, key) = self.identity_der()?;
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let config = builder
            .map_err(|why| why.to_string())?
            .with_no_client_auth()
            .with_single_cert(chain, key);
        config.map(Arc::new).map_err(|why| why.to_string())
    }
}

/// To call servers that `trusted` vouches for, as the owner of the key in `own`.
pub fn client_config(
    trusted: &KeyStore,
    own: Option<&KeyStore>,
) -> Result<Arc<ClientConfig>, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.authorities().map(|it| it.clone().into()));
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|why| why.to_string())?.with_root_certificates(roots);
    Ok(Arc::new(match own.map(KeyStore::identity_der).transpose()? {
        Some((chain, key)) => {
            builder.with_client_auth_cert(chain, key).map_err(|why| why.to_string())?
        }
        None => builder.with_no_client_auth(),
    }))
}

pub(crate) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

fn pem(label: &str, der: &[u8]) -> String {
    let text = base64::engine::general_purpose::STANDARD.encode(der);
    format!("-----BEGIN {label}-----\n{text}\n-----END {label}-----\n")
}
