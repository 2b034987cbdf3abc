//! Prints the most bytes that the core holds under one of the benchmark's loads.

use clap::Parser;
use niddy_parity::{Load, Policy};
use peak_alloc::PeakAlloc;

/// A block that grows counts at both its sizes while it moves.
#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

#[derive(Parser)]
struct Arguments {
    load: Load,
    policy: Policy,
}

fn main() -> anyhow::Result<()> {
    let Arguments { load, policy } = Arguments::parse();
    let (_, tape) = niddy_parity::tape(&load.scenario(policy))?;
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    tape.finish(&mut tape.set_up());
    println!("{}", HEAP.peak_usage() - before);
    Ok(())
}
