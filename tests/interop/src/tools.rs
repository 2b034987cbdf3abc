//! Hadoop and Tez from Maven Central, and Spark and Flink from PyPI, fetched once into the user's cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) const REFERENCE: &str = "3.5.0";
/// Its example applications serve for both, since 3.5.0 publishes none.
pub(crate) const OLDER: &str = "3.4.2";
const API_CLIENT: &str = "yarn-api-client==1.0.3";
const SPARK: &str = "pyspark==4.3.0";
const FLINK: &str = "apache-flink-libraries==1.20.3";
/// The groups of the jars that Tez needs and Hadoop does not bring.
const TEZ_GROUPS: &str = "org.apache.tez,com.google.protobuf,org.roaringbitmap,commons-lang,org.asynchttpclient,org.reactivestreams";

fn cache() -> PathBuf {
    let usual = || std::env::home_dir().unwrap_or_default().join(".cache");
    std::env::var_os("XDG_CACHE_HOME").map_or_else(usual, PathBuf::from).join("niddy-interop")
}

/// The folder with the jars of a release.
pub(crate) fn jars(release: &str) -> PathBuf {
    cache().join(format!("hadoop-{release}"))
}

pub(crate) fn python() -> PathBuf {
    cache().join("python/bin/python")
}

pub(crate) fn flink() -> PathBuf {
    cache().join("flink")
}

pub(crate) fn tez() -> PathBuf {
    cache().join("tez")
}

pub(crate) fn hdfs() -> PathBuf {
    cache().join("hdfs")
}

pub(crate) fn kerberos() -> PathBuf {
    cache().join("kerberos")
}

pub(crate) fn ldap() -> PathBuf {
    cache().join("ldap")
}

/// HDFS's daemons, MIT's KDC from conda-forge, and OpenLDAP from Debian. To install that would start
/// a server, so it is only unpacked.
pub(crate) fn fetch_secure() -> Result<()> {
    let lock = File::create(cache().join("lock"))?;
    lock.lock()?;
    let pom = include_str!("../hdfs.pom.xml");
    once("hdfs", &format!("{REFERENCE}{pom}"), || {
        fs::write(cache().join("pom.xml"), pom)?;
        let _ = fs::remove_dir_all(hdfs());
        let only = "-DincludeArtifactIds=hadoop-hdfs,leveldbjni-all,commons-daemon,jetty-util-ajax";
        run(maven().args([&format!("-Dhadoop={REFERENCE}"), only, "-DoutputDirectory=hdfs"]))
    })?;
    once("kerberos", "", || {
        let create = "create --quiet --yes --channel conda-forge krb5 --prefix";
        run(Command::new("micromamba").args(create.split(' ')).arg(kerberos()))
    })?;
    once("ldap", "", || {
        let unpack = "mkdir -p ldap && cd ldap && apt-get download -qq slapd libwrap0 libltdl7 && \
                      for package in *.deb; do dpkg-deb --extract \"$package\" .; done";
        run(Command::new("sh").args(["-c", unpack]))
    })
}

/// It needs the Python that [`fetch`] makes.
pub(crate) fn fetch_engines() -> Result<()> {
    let lock = File::create(cache().join("lock"))?;
    lock.lock()?;
    let (pom, job) = (include_str!("../tez.pom.xml"), include_str!("../Hold.java"));
    once("tez", pom, || {
        fs::write(cache().join("pom.xml"), pom)?;
        let _ = fs::remove_dir_all(tez());
        run(maven()
            .args([format!("-DincludeGroupIds={TEZ_GROUPS}"), "-DoutputDirectory=tez".into()]))
    })?;
    once("flink", &format!("{FLINK}{job}"), || {
        let _ = fs::remove_dir_all(flink());
        ["lib", "plugins"].iter().try_for_each(|it| fs::create_dir_all(flink().join(it)))?;
        let install =
            "-m pip install --quiet --disable-pip-version-check --no-deps --target flink/pip";
        run(Command::new(python()).args(install.split(' ')).arg(FLINK))?;
        for jar in fs::read_dir(flink().join("pip/pyflink/lib"))? {
            let (path, name) = jar.map(|it| (it.path(), it.file_name()))?;
            if ["flink-dist", "log4j"].iter().any(|it| name.to_string_lossy().starts_with(it)) {
                fs::rename(path, flink().join("lib").join(name))?;
            }
        }
        fs::remove_dir_all(flink().join("pip"))?;
        fs::write(flink().join("Hold.java"), job)?;
        run(javac().args("-cp flink/lib/* -d flink/classes flink/Hold.java".split(' ')))?;
        run(Command::new("jar")
            .args("--create --file flink/hold.jar --main-class Hold -C flink/classes .".split(' ')))
    })
}

/// With every warning an error, but those about what the jars on the class path lack.
pub(crate) fn javac() -> Command {
    let mut javac = Command::new("javac");
    javac.args(["-proc:none", "-Xlint:all,-path,-classfile", "-Werror"]);
    javac
}

fn maven() -> Command {
    let mut maven = Command::new("mvn");
    maven.args(["--batch-mode", "--quiet", "-DincludeScope=runtime"]);
    maven.arg("org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies");
    maven
}

pub(crate) fn fetch(release: &str, spark: bool) -> Result<()> {
    fs::create_dir_all(cache())?;
    let lock = File::create(cache().join("lock"))?;
    lock.lock()?;
    let pom = include_str!("../hadoop.pom.xml");
    once(&format!("hadoop-{release}"), pom, || {
        fs::write(cache().join("pom.xml"), pom)?;
        let _ = fs::remove_dir_all(jars(release));
        run(maven()
            .args([format!("-Dhadoop={release}"), format!("-Dapplications={OLDER}")])
            .arg(format!("-DoutputDirectory={}", jars(release).display())))
    })?;
    once("python", "", || run(Command::new("python3").args(["-m", "venv", "python"])))?;
    for package in [API_CLIENT].into_iter().chain(spark.then_some(SPARK)) {
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", package];
        once(package, "", || run(Command::new(python()).args(install)))?;
    }
    Ok(())
}

/// Fetches `what` unless that has been done with the same `recipe`.
fn once(what: &str, recipe: &str, fetch: impl FnOnce() -> Result<()>) -> Result<()> {
    let receipt = cache().join(format!("{what}.done"));
    if fs::read_to_string(&receipt).is_ok_and(|done| done == recipe) {
        return Ok(());
    }
    eprintln!("fetching {what}");
    fetch().with_context(|| format!("cannot fetch {what}"))?;
    Ok(fs::write(receipt, recipe)?)
}

fn run(command: &mut Command) -> Result<()> {
    let program = Path::new(command.get_program()).display().to_string();
    let status = command.current_dir(cache()).status().with_context(|| program.clone())?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}
