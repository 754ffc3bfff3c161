//! The program behind a job's native hooks: `boshpack-hooks HOOK JOB_DIR [ARGUMENTS...]`.
//!
//! It runs the steps that the job's `config/hooks.yml` lists for the hook, and answers as the BOSH agent expects.

mod deadline;
mod error;
mod etcd;
mod http;
mod images;
mod job;
mod kubernetes;
mod log;
mod plan;
mod process;
#[path = "../steps/mod.rs"]
mod steps;
mod tls;
mod wait;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use error::Result;
use job::Job;
use steps::hook::Hook;

fn main() -> ExitCode {
    // The agent's own arguments follow these two. No step depends on them.
    let mut arguments = std::env::args_os().skip(1);
    let hook = arguments.next().and_then(|name| Hook::named(name.to_str()?));
    let (Some(hook), Some(folder)) = (hook, arguments.next()) else {
        log::note(format!("usage: boshpack-hooks {} JOB_DIR", Hook::ALL.map(Hook::name).join("|")));
        return ExitCode::from(2);
    };
    match Job::at(folder.as_ref()).and_then(|job| answer_agent(hook, &job)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log::note(format!("{} failed: {error}", hook.name()));
            ExitCode::FAILURE
        }
    }
}

fn answer_agent(hook: Hook, job: &Job) -> Result<()> {
    // The agent files the output of every hook but this one.
    if hook == Hook::Drain {
        log::copy_to(&job.log_folder().join("drain.log"));
    }
    http::prepare();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| format!("cannot start: {error}"))?;
    let outcome = runtime.block_on(async {
        let mut cancelled = signal(SignalKind::terminate()).map_err(|error| format!("cannot start: {error}"))?;
        tokio::select! {
            outcome = run(hook, job) => outcome,
            _ = cancelled.recv() => Err("cancelled by SIGTERM".to_owned()),
        }
    });
    // A name look-up that hangs must not hold up the answer.
    runtime.shutdown_background();
    outcome?;
    log::note(format!("{} finished", hook.name()));
    // The agent ignores drain's exit code: an integer on stdout is success, and anything else is failure.
    if hook == Hook::Drain {
        writeln!(std::io::stdout(), "0").map_err(|error| format!("cannot answer the agent: {error}"))?;
    }
    Ok(())
}

async fn run(hook: Hook, job: &Job) -> Result<()> {
    match hook {
        Hook::PreStop => {
            job.record_next_state()?;
            run_steps(hook, job).await
        }
        Hook::Drain => {
            run_steps(hook, job).await?;
            job.forget_next_state();
            Ok(())
        }
        Hook::PostStop => run_steps(hook, job).await,
        Hook::PreStart => {
            job.forget_next_state();
            run_steps(hook, job).await
        }
        Hook::PostStart => {
            job.forget_next_state();
            post_start_or_postpone(job).await
        }
        Hook::PostDeploy => {
            if job.postponed_file().exists() {
                run_steps(Hook::PostStart, job).await?;
                job::remove(&job.postponed_file())?;
            }
            run_steps(hook, job).await
        }
    }
}

/// A director starts no more instances until post-start has passed, so it must not wait for one of them.
async fn post_start_or_postpone(job: &Job) -> Result<()> {
    let steps = run_steps(Hook::PostStart, job);
    let Some(sign) = plan::postponing_file(&job.plan_file())? else { return steps.await };
    job::remove(&job.postponed_file())?;
    let appears = async {
        while !sign.exists() {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    tokio::select! {
        outcome = steps => outcome,
        () = appears => {
            log::note(format!("warning: {} exists, so these steps are left to post-deploy", sign.display()));
            job::write_atomically(&job.postponed_file(), "")
        }
    }
}

async fn run_steps(hook: Hook, job: &Job) -> Result<()> {
    let next = job.next_state();
    for (index, step) in plan::read(&job.plan_file(), hook)?.iter().enumerate() {
        let title = format!("step {} ({})", index + 1, step.name());
        log::begin(format!("{} {title}", hook.name()));
        step.run(next).await.map_err(|error| format!("{title}: {error}"))?;
    }
    Ok(())
}
