//! The arguments of the morning's commands.

use std::path::PathBuf;

use clap::Args;

use super::which::Which;
use crate::store::yaml;

#[derive(Args)]
pub struct ListArgs {
    /// Also those that are landed or dropped, and reviews
    #[arg(long)]
    pub all: bool,
    /// Print JSON, as `report --all --json` does
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ShowArgs {
    /// A job's number, folder or slug [default: all that `list` has, without their diffs]
    #[arg(value_name = "N", conflicts_with = "focus")]
    pub jobs: Vec<String>,
    #[arg(long, hide = true)]
    pub focus: Option<String>,
}

#[derive(Args)]
pub struct AnswerArgs {
    /// The job's number, folder or slug
    #[arg(value_name = "N")]
    pub job: String,
    /// "ship it" keeps the work as it is, and costs no call
    #[arg(required = true)]
    pub text: Vec<String>,
    /// Return at once, and do not follow the job
    #[arg(long)]
    pub detach: bool,
}

#[derive(Args)]
pub struct ReviseArgs {
    /// The job's number, folder or slug
    #[arg(value_name = "N")]
    pub job: String,
    /// What to change; `-` reads it from stdin
    pub text: Vec<String>,
    /// Bring the change up to this commit
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// A new limit for all that the job costs, in dollars
    #[arg(long, value_name = "USD", value_parser = yaml::budget)]
    pub budget: Option<f64>,
    /// A file of background; may be given more than once
    #[arg(long, value_name = "FILE")]
    pub context: Vec<PathBuf>,
    /// Return at once, and do not follow the job
    #[arg(long)]
    pub detach: bool,
}

#[derive(Args)]
pub struct DropArgs {
    /// The jobs' numbers, folders or slugs
    #[arg(value_name = "N", required = true)]
    pub jobs: Vec<String>,
    /// Bring them back. That works until `clean`
    #[arg(long)]
    pub undo: bool,
}

#[derive(Args)]
pub struct LandArgs {
    /// The jobs' numbers, folders or slugs [default: the latest]
    #[arg(value_name = "N", conflicts_with_all = ["all", "focus"])]
    pub jobs: Vec<String>,
    /// Push a branch, and open or update its pull request with `gh`
    #[arg(long)]
    pub pr: bool,
    /// With --pr: have failing checks and review comments repaired, until it is merged
    #[arg(long, requires = "pr")]
    pub watch: bool,
    /// Every job that is ready, oldest first
    #[arg(long, conflicts_with_all = ["focus", "force", "message"])]
    pub all: bool,
    /// One commit for each task of the plan
    #[arg(long)]
    pub by_task: bool,
    /// Although it was not agreed, or the job that it builds on has not landed
    #[arg(long)]
    pub force: bool,
    /// On the current branch, although the job is for another
    #[arg(long, conflicts_with = "pr")]
    pub here: bool,
    /// The commit's message [default: alpha's]
    #[arg(short, long, conflicts_with = "by_task", value_name = "TEXT")]
    pub message: Option<String>,
    /// The command that tests it first, or `none` [default: the job's]
    #[arg(long, value_name = "CMD")]
    pub verify: Option<String>,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Args)]
pub struct WebArgs {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, value_name = "P", default_value_t = 0)]
    pub port: u16,
    /// Only print the address, and open no browser
    #[arg(long)]
    pub no_open: bool,
}
