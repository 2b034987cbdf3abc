//! `niddy serve`.

mod wait;

use std::io;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use niddy_config::{Diagnostic, Severity, Sources};
use niddy_server::{Addresses, Server, Setup, StartError, State};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::EnvFilter;

use crate::diagnostics::{self, Excerpts};
use crate::{Outcome, arguments, example, terminal};

/// What is logged unless `RUST_LOG` says otherwise.
const USUAL_LOGS: &str = "warn,niddy_server=info,niddy_service=info,niddy_web=info";

#[derive(Debug, Args)]
pub(crate) struct Arguments {
    /// The cluster's Hadoop configuration folder, or XML files; a later one overrides an earlier one
    #[arg(value_hint = ValueHint::AnyPath)]
    config: Vec<PathBuf>,
    /// Where to keep the state [default: niddy in $XDG_DATA_HOME or ~/.local/share; none for a demo]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    state_dir: Option<PathBuf>,
    /// Simulate nodes and jobs, on the given queues or the built-in example's
    #[arg(long)]
    demo: bool,
    /// Start without the stored records that are damaged, and the applications they belong to
    #[arg(long)]
    skip_damaged: bool,
    /// Override a setting, such as niddy.allowed-addresses=10.1.0.0/16; repeats
    #[arg(long, value_name = "KEY=VALUE", value_parser = arguments::assignment)]
    set: Vec<(String, String)>,
}

/// The main log's filter at this level, or else as `RUST_LOG` or the default has it.
fn log_filter(level: Option<Level>) -> EnvFilter {
    let usual = || EnvFilter::try_from_default_env().unwrap_or_else(|_| USUAL_LOGS.into());
    level.map_or_else(usual, |level| format!("{},niddy={level}", level.min(Level::WARN)).into())
}

/// Sends logs to standard error, each with its time. Gives the way to set their level.
fn start_logging() -> impl Fn(Option<Level>) {
    let builder = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(terminal::stderr_has_colour())
        .with_target(false)
        .log_internal_errors(false)
        .with_env_filter(log_filter(None))
        .with_filter_reloading();
    let handle = builder.reload_handle();
    builder.init();
    // It fails only once the subscriber is gone, which it never is.
    move |level| drop(handle.reload(log_filter(level)))
}

pub(crate) fn run(arguments: &Arguments) -> io::Result<Outcome> {
    let set_log_level = start_logging();
    // The allocator's huge pages speed up a replay. Here they would only swell each thread's heap.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // From here on these signals stop the server cleanly, even while it starts.
    let signals = |kind| runtime.block_on(async { signal(kind) });
    let (mut terminate, mut interrupt) =
        (signals(SignalKind::terminate())?, signals(SignalKind::interrupt())?);
    let mut hang_up = signals(SignalKind::hangup())?;
    let started = arguments.setup().and_then(|setup| {
        let server = Server::start(&setup)?;
        Ok((runtime.block_on(listen(&server))?, server, setup.sources))
    });
    let (pages, server, sources) = match started {
        Ok(started) => started,
        Err(error) => return Ok(refuse(error)),
    };
    set_log_level(server.log_level());
    let web = pages.local_addr()?;
    server.set_web_port(web.port());
    diagnostics::print(server.warnings(), Excerpts::ErrorsOnly);
    let Addresses { client, master, tracker, admin } = server.addresses();
    terminal::print(|out| {
        writeln!(
            out,
            "ready client={client} master={master} tracker={tracker} admin={admin} web={web}"
        )
    })?;
    let advisor = wait::advisor(&server, sources);
    let reload = async {
        while hang_up.recv().await.is_some() {
            server.reload().await;
            set_log_level(server.log_level());
        }
    };
    let outcome = runtime.block_on(async {
        tokio::select! {
            () = reload => Outcome::Done,
            _ = terminate.recv() => Outcome::Done,
            _ = interrupt.recv() => Outcome::Done,
            never = niddy_web::serve(pages, server.running(), server.https(), advisor) => match never {},
            () = server.failed() => refuse(StartError::Other("the server has failed".to_owned())),
        }
    });
    drop(server);
    runtime.shutdown_background();
    Ok(outcome)
}

async fn listen(server: &Server) -> Result<TcpListener, StartError> {
    let (host, port) = server.web_address();
    let bind = async {
        let mut found = Vec::from_iter(tokio::net::lookup_host((&*host, port)).await?);
        // As on the other ports, since Hadoop's scripts have Java prefer IPv4.
        found.sort_by_key(|address| address.is_ipv6());
        TcpListener::bind(&found[..found.len().min(1)]).await
    };
    let key = "yarn.resourcemanager.webapp.address";
    (bind.await)
        .map_err(|why| StartError::Other(format!("cannot listen on {host}:{port} ({key}): {why}")))
}

fn refuse(error: StartError) -> Outcome {
    let one = |message: String| vec![Diagnostic::new(Severity::Error, message)];
    let problems = match error {
        StartError::Config(diagnostics) => diagnostics,
        StartError::Damaged(_) => one(format!(
            "{error}. Put a copy of the whole folder back, or to start with what is sound, add --skip-damaged"
        )),
        StartError::Other(why) => one(why),
    };
    diagnostics::print(&problems, Excerpts::ErrorsOnly);
    Outcome::InvalidInput
}

impl Arguments {
    fn setup(&self) -> Result<Setup, StartError> {
        let has_queues = !self.demo || !self.config.is_empty();
        let base = if has_queues { Sources::new() } else { example::demo_sources() };
        let sources = self.config.iter().fold(base, Sources::with_path);
        let sources =
            self.set.iter().fold(sources, |all, (key, value)| all.with_override(key, value));
        let state = match &self.state_dir {
            Some(folder) => State::Folder(folder.clone()),
            None if self.demo => State::Memory(Default::default()),
            None => State::Folder(data_folder()?.join("niddy")),
        };
        Ok(Setup { sources, state, skip_damaged: self.skip_damaged, demo: self.demo })
    }
}

fn data_folder() -> Result<PathBuf, StartError> {
    let named = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let usual = || Some(std::env::home_dir()?.join(".local/share"));
    let problem = || StartError::Other("there is no home folder; give --state-dir".to_owned());
    named.or_else(usual).ok_or_else(problem)
}
