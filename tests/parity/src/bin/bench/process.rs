//! Runs other programs, and measures them from outside.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

/// What a process cost, from its start to its end.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) wall: Duration,
    pub(crate) cpu: Duration,
    /// The most bytes that were resident.
    pub(crate) peak: usize,
}

/// The medians for each program with its arguments. They take turns, so that a busy host slows all alike.
pub(crate) fn measure<const N: usize>(
    commands: [(&Path, &[String]); N],
    runs: u16,
) -> Result<[Usage; N]> {
    let mut usages = [const { Vec::new() }; N];
    for _ in 0..runs {
        for ((program, arguments), usages) in commands.iter().zip(&mut usages) {
            let said = output(Command::new(sibling("measure")?).arg(program).args(*arguments))?;
            let numbers: Vec<u64> = said.split_whitespace().flat_map(str::parse).collect();
            let [wall, cpu, peak] = numbers[..] else { bail!("`measure` said {said:?}") };
            let [wall, cpu] = [wall, cpu].map(Duration::from_micros);
            usages.push(Usage { wall, cpu, peak: peak as usize * 1024 });
        }
    }
    Ok(usages.map(|usages| Usage {
        wall: median(usages.iter().map(|usage| usage.wall)),
        cpu: median(usages.iter().map(|usage| usage.cpu)),
        peak: median(usages.iter().map(|usage| usage.peak)),
    }))
}

pub(crate) fn median<T: Ord>(values: impl IntoIterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    values.sort();
    values.swap_remove(values.len() / 2)
}

/// A program that `cargo xtask bench` builds beside this one.
pub(crate) fn sibling(name: &str) -> std::io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// What a command prints, if it succeeds.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

impl Usage {
    pub(crate) fn ratios(self, to: Self) -> String {
        let (cpu, peak) = (self.cpu.div_duration_f64(to.cpu), self.peak as f64 / to.peak as f64);
        format!("{cpu:.2} times the CPU time, in {peak:.2} times the memory")
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [wall, cpu] = [self.wall, self.cpu].map(|time| time.as_secs_f64());
        write!(out, "{wall:8.3} s {cpu:8.3} s of CPU {:8.1} MB", crate::megabytes(self.peak))
    }
}
