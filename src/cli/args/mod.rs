//! The command line. Its names, flags and exit codes are a promise to scripts.

mod morning;
mod which;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

pub use self::morning::{AnswerArgs, DropArgs, LandArgs, ListArgs, ReviseArgs, ShowArgs, WebArgs};
pub use self::which::Which;
use crate::engine::{FindingId, GateMode, Severity, StageKind, Time, Word};
use crate::store::{focus_file, times, yaml};
use crate::text;

/// One model writes, models from other vendors attack its work, and a daemon keeps the books.
///
/// `paircode` alone shows the status of this project. `paircode "a prompt"` is `drive --flow auto`.
#[derive(Parser)]
#[command(
    name = "paircode",
    version,
    after_help = "Exit codes: 0 every stage agreed, 1 error, 2 usage, 3 the job needs you."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Verb,
}

#[derive(Subcommand)]
pub enum Verb {
    /// Submit a job for each ticket of a list, or each issue with a label
    Queue(QueueArgs),
    /// Print a line for each job that is not landed or dropped
    List(ListArgs),
    /// Print all that is needed to decide on a job, and its diff
    Show(ShowArgs),
    /// Answer a job's question, or decide its dispute
    Answer(AnswerArgs),
    /// Ask for a follow-up to a job's change
    Revise(ReviseArgs),
    /// Throw jobs away; that can be undone until `clean`
    Drop(DropArgs),
    /// Commit jobs on your branch, or open their pull requests
    Land(LandArgs),
    /// Do all of this in a browser, and watch the jobs live
    Web(WebArgs),
    /// Drive one topic through research, plan, execute and ask
    Drive(DriveArgs),
    /// Stop watching GitHub
    Unwatch {
        /// Only these jobs' pull requests [default: all, and every label]
        #[arg(value_name = "N")]
        jobs: Vec<String>,
    },
    /// Remove the copies, worktrees and refs that no job needs
    Clean(CleanArgs),
    /// Push a job that has ended to a git remote, for another machine to take
    Send(SendArgs),
    /// Take a job that another machine has sent, or list those that there are
    Take(TakeArgs),
    /// Have each agent answer a question, with no review
    Ask(AskArgs),
    /// Have the peers review your own change, a range or a pull request
    Review(ReviewArgs),
    /// Show this project's focuses
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Every project that has had a job
        #[arg(long)]
        all: bool,
    },
    /// Start no further call until you resume
    Pause {
        /// Words for every later prompt
        steering: Vec<String>,
        #[command(flatten)]
        which: Which,
    },
    /// Lift gates, or carry on a job that was stopped or cut off
    Resume {
        /// Also try agents whose quota has not reset yet
        #[arg(long)]
        now: bool,
        #[command(flatten)]
        which: Which,
    },
    /// End the calls in flight, and stop the job
    Stop {
        #[command(flatten)]
        which: Which,
    },
    /// Add words to every later prompt, without pausing
    Steer {
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        which: Which,
    },
    /// Print JOURNEY.md
    Log {
        /// Keep printing until no job of this project is left running
        #[arg(short, long)]
        follow: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Show a dashboard of all jobs
    Watch,
    /// Print the verdict, the change, and what is yours to decide
    Report(ReportArgs),
    /// Print the change that alpha made
    Diff(DiffArgs),
    /// Put the working tree back to a checkpoint
    Restore {
        /// `base`, an iteration's number, or a commit that an earlier restore printed
        checkpoint: String,
        #[command(flatten)]
        which: Which,
    },
    /// Merge a job's change into your files, if the job could not; conflicts are marked
    MergeBack {
        #[command(flatten)]
        which: Which,
    },
    /// Show what each peer found and what it cost
    Stats {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Over every project that has had a job
        #[arg(long, conflicts_with = "focus")]
        all: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Decide what the agents could not
    Crux {
        #[command(subcommand)]
        action: CruxAction,
        #[command(flatten)]
        which: Which,
    },
    /// Make .paircode/ in this project, with the commands that are detected
    Init,
    /// Find the agent CLIs, and propose a roster
    Handshake {
        /// Add it to peers.yaml
        #[arg(long)]
        write: bool,
    },
    /// Check the agents and the tests, and say how to fix what is wrong
    Doctor,
    /// Allow the commands that this project's files name
    Trust,
    /// List the focuses, or open a new one without starting a job
    Focus {
        #[arg(value_name = "NAME")]
        words: Vec<String>,
        /// Its topic
        #[arg(short, long)]
        prompt: Option<String>,
    },
    /// Run one stage of the latest focus
    Stage(StageArgs),
    /// Take a stage's last versions as final, by hand
    Seal {
        #[arg(value_parser = stage)]
        stage: StageKind,
        #[command(flatten)]
        which: Which,
    },
    /// Add /paircode to Claude Code, Codex and Gemini CLI
    Install {
        /// Replace a command file that is not ours; it is kept with the ending .bak
        #[arg(long)]
        force: bool,
    },
    /// Remove /paircode from those hosts
    Uninstall,
    /// Serve the tools that /paircode calls, on stdio
    Mcp {
        /// The host's CLI, which is then alpha by default
        host: Option<String>,
    },
    /// Run the daemon under systemd or launchd
    Service {
        #[command(subcommand)]
        action: ServiceAction,
    },
    /// Start, stop or inspect the daemon
    Daemon {
        #[command(subcommand)]
        action: DaemonAction,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

/// What every command that starts a job takes.
#[derive(Args, Default)]
pub struct JobFlags {
    /// Up to 20 rounds, a second quiet one for code, and wait out quotas
    #[arg(long)]
    pub autopilot: bool,
    /// Do without, whatever config.yaml says
    #[arg(long, overrides_with = "autopilot")]
    pub no_autopilot: bool,
    /// Three quiet rounds in every stage
    #[arg(long)]
    pub thorough: bool,
    /// Print the focus's name and return
    #[arg(long)]
    pub detach: bool,
    /// Run the job in this process, and leave no daemon; Ctrl-C or SIGTERM stops it
    #[arg(long, conflicts_with = "detach")]
    pub foreground: bool,
    /// Follow the job, whatever config.yaml says
    #[arg(long, overrides_with = "detach")]
    pub no_detach: bool,
    /// The most rounds of a stage, counting the cold draft [default: 3, and 5 with --thorough]
    #[arg(long, value_name = "N", value_parser = yaml::positive)]
    pub rounds: Option<u32>,
    /// Only these peers
    #[arg(
        long,
        visible_alias = "peer",
        value_name = "A,B",
        value_delimiter = ','
    )]
    pub peers: Vec<String>,
    /// Who writes
    #[arg(long, alias = "alpha-cli", value_name = "CLI[:MODEL]")]
    pub alpha: Option<String>,
    #[arg(long, hide = true)]
    pub alpha_model: Option<String>,
    /// For one call [default: 10m, and 1h for a call that writes code]
    #[arg(long, value_name = "SECONDS", value_parser = yaml::seconds)]
    pub timeout: Option<u64>,
    /// The command that tests the project, or `none` [default: detected]
    #[arg(long, value_name = "CMD")]
    pub verify: Option<String>,
    /// A file of background, or your own plan; may be given more than once
    #[arg(long, value_name = "FILE")]
    pub context: Vec<PathBuf>,
    /// Where agents may search and fetch: on, off, or stages [default: research,plan]
    #[arg(long, value_name = "STAGES", value_parser = |text: &str| focus_file::web(text).map(Stages))]
    pub web: Option<Stages>,
    /// Wind up before the job has cost this many dollars
    #[arg(long, value_name = "USD", value_parser = yaml::budget)]
    pub budget: Option<f64>,
    /// Have the finals written by this time, such as 07:00 or 8h
    #[arg(long, value_name = "TIME", value_parser = times::until)]
    pub until: Option<Time>,
    /// Pause for you: manual_between_stages, manual_every_N_rounds or manual_always
    #[arg(long, value_name = "MODE", value_parser = focus_file::gate_mode)]
    pub gate: Option<GateMode>,
}

#[derive(Args)]
pub struct DriveArgs {
    /// What to work on; `-` reads it from stdin. With --continue, new instructions
    pub topic: Vec<String>,
    /// The stages, or `auto` to let alpha pick [default: research,plan,execute,ask]
    #[arg(long, value_name = "STAGES", value_parser = |text: &str| focus_file::flow(text).map(Stages))]
    pub flow: Option<Stages>,
    /// Work on a branch and in a worktree of the job's own
    #[arg(long, conflicts_with = "carry_on")]
    pub worktree: bool,
    /// Merge the change into your files, whatever config.yaml says
    #[arg(long, overrides_with = "worktree", conflicts_with_all = ["base", "after"])]
    pub no_worktree: bool,
    /// Resolve this GitHub issue, which is read with `gh`
    #[arg(long, value_name = "N", value_parser = issue)]
    pub issue: Option<u64>,
    #[command(flatten)]
    pub start: StartFlags,
    /// Carry a finished or stopped focus on
    #[arg(long = "continue", conflicts_with_all = ["issue", "after", "at"])]
    pub carry_on: bool,
    /// With --continue: a focus's folder, number or slug [default: the latest]
    #[arg(long, requires = "carry_on", value_name = "NAME")]
    pub focus: Option<String>,
    #[command(flatten)]
    pub job: JobFlags,
    #[arg(long, hide = true)]
    pub research_only: bool,
    #[arg(long, hide = true, value_parser = yaml::positive)]
    pub research_rounds: Option<u32>,
    #[arg(long, hide = true, value_parser = yaml::positive)]
    pub plan_rounds: Option<u32>,
    #[arg(long, hide = true, value_parser = yaml::positive)]
    pub execute_rounds: Option<u32>,
    /// Set for a bare prompt.
    #[arg(long, hide = true)]
    pub bare: bool,
}

/// When and from what a job begins.
#[derive(Args)]
pub struct StartFlags {
    /// Work in a worktree that starts at this commit. With --continue, bring the change up to it
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Work in a worktree that starts from this focus's result, once that is agreed
    #[arg(long, value_name = "FOCUS", conflicts_with = "base")]
    pub after: Option<String>,
    /// Begin at this time, such as 23:00 or 2h
    #[arg(long, value_name = "TIME", value_parser = times::until)]
    pub at: Option<Time>,
}

#[derive(Args)]
pub struct QueueArgs {
    /// A ticket is a `## ` heading with its text, or a `- [ ]` item
    #[arg(required_unless_present = "label", conflicts_with = "label")]
    pub file: Option<PathBuf>,
    /// Take the tickets from the open GitHub issues with this label
    #[arg(long, value_name = "NAME", conflicts_with_all = ["json", "after"])]
    pub label: Option<String>,
    /// With --label: have the daemon go on taking issues and replies
    #[arg(long, conflicts_with_all = ["file", "dry_run"])]
    pub watch: bool,
    /// With --label: open a pull request for each job that is ready, and look after it
    #[arg(long, conflicts_with = "file")]
    pub pr: bool,
    /// With --label: return only when no job is at work, as a runner needs
    #[arg(long, conflicts_with_all = ["file", "dry_run", "detach"])]
    pub wait: bool,
    /// Show what was read, and submit nothing
    #[arg(long)]
    pub dry_run: bool,
    /// With --dry-run: print the tickets as JSON
    #[arg(long, requires = "dry_run")]
    pub json: bool,
    /// The stages, the same for every ticket [default: by its size]
    #[arg(long, value_name = "STAGES", value_parser = |text: &str| focus_file::flow(text).map(Stages))]
    pub flow: Option<Stages>,
    /// Every ticket has one.
    #[arg(long, hide = true)]
    pub worktree: bool,
    #[command(flatten)]
    pub start: StartFlags,
    #[command(flatten)]
    pub job: JobFlags,
}

#[derive(Args)]
pub struct CleanArgs {
    /// Say what would go, and remove nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Also the work of ended jobs that has not landed. It is lost
    #[arg(long)]
    pub unlanded: bool,
    /// Only this focus's
    #[arg(long, value_name = "NAME")]
    pub focus: Option<String>,
}

#[derive(Args)]
pub struct SendArgs {
    /// The git remote [default: origin, or the only one]
    #[arg(long, value_name = "NAME")]
    pub remote: Option<String>,
    /// Although its checkpoints hold untracked files or uncommitted edits of yours, which go along
    #[arg(long)]
    pub with_untracked: bool,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Args)]
pub struct TakeArgs {
    /// Its name on the remote, or only its slug or id [default: list them]
    #[arg(long, value_name = "NAME")]
    pub job: Option<String>,
    /// The git remote [default: origin, or the only one]
    #[arg(long, value_name = "NAME")]
    pub remote: Option<String>,
}

#[derive(Args)]
pub struct AskArgs {
    /// In quotes; `-` reads it from stdin
    pub question: String,
    #[command(flatten)]
    pub job: JobFlags,
}

#[derive(Clone)]
pub struct Stages(pub Vec<StageKind>);

#[derive(Args)]
pub struct ReviewArgs {
    /// A range such as main..topic, and then what the change is meant to do
    pub intent: Vec<String>,
    /// Review all since this [default: where your branch left the default one]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Review up to this commit, and leave the checkout alone
    #[arg(long, value_name = "REF", conflicts_with = "fix")]
    pub head: Option<String>,
    /// Review this pull request, which is fetched with `gh` and git
    #[arg(long, value_name = "N", value_parser = issue, conflicts_with_all = ["fix", "base", "head"])]
    pub pr: Option<u64>,
    /// Post each finding to the pull request, once
    #[arg(long, requires = "pr", conflicts_with = "detach")]
    pub post: bool,
    /// Test a range or a pull request too, confined and without your keys
    #[arg(long)]
    pub run_tests: bool,
    /// Let alpha answer the findings, and edit the project
    #[arg(long)]
    pub fix: bool,
    /// With json or sarif, stdout holds only that document
    #[arg(long, default_value = "text", conflicts_with = "detach")]
    pub format: Format,
    /// Let findings pass that are less grave than this: blocker, major or minor
    #[arg(long, value_name = "SEVERITY", value_parser = severity, conflicts_with = "detach")]
    pub fail_on: Option<Severity>,
    /// Read all of it again, whatever has been reviewed before
    #[arg(long)]
    pub again: bool,
    /// Never hear of these findings of the last review again; words after them say why
    #[arg(long, value_name = "F1,F2", value_delimiter = ',')]
    pub dismiss: Vec<FindingId>,
    #[command(flatten)]
    pub job: JobFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Args)]
pub struct StageArgs {
    #[arg(value_parser = stage)]
    pub name: StageKind,
    /// Words for every later prompt
    pub steering: Vec<String>,
    #[command(flatten)]
    pub job: JobFlags,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Args)]
pub struct ReportArgs {
    /// Write REPORT.html, and print its path
    #[arg(long)]
    pub html: bool,
    /// As a pull request's description
    #[arg(long, conflicts_with = "html")]
    pub pr: bool,
    /// A digest of all of this project's jobs
    #[arg(long, conflicts_with_all = ["pr", "focus"])]
    pub all: bool,
    /// Print JSON, with the evidence
    #[arg(long, conflicts_with_all = ["html", "pr"])]
    pub json: bool,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Args)]
pub struct DiffArgs {
    /// Only what alpha changed in this round; 0 is its draft
    #[arg(long, value_name = "N")]
    pub round: Option<u32>,
    /// Only the step that iter-NNN.md describes
    #[arg(long, value_name = "N", conflicts_with = "round")]
    pub iter: Option<usize>,
    /// Only the files and their counts
    #[arg(long)]
    pub stat: bool,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Subcommand)]
pub enum CruxAction {
    /// List the cruxes
    List,
    /// Print one
    Show { id: FindingId },
    /// Hand your answer to both sides for another round
    Clarify {
        id: FindingId,
        /// Your answer [default: the response in the file]
        text: Vec<String>,
    },
    /// Make the synthesis a decision, and write it to a file
    Accept {
        #[command(flatten)]
        ruling: RulingArgs,
        /// Write it in this folder of the project, and stage it
        #[arg(long, value_name = "FOLDER")]
        dir: Option<String>,
    },
    /// Refuse the synthesis
    Reject(RulingArgs),
    /// Confirm a crux on which both sides were already aligned
    Attest(RulingArgs),
    /// Write every accepted decision out again
    Sync,
}

#[derive(Args)]
pub struct RulingArgs {
    pub id: FindingId,
    /// Your own words, which become part of the decision
    pub text: Vec<String>,
    /// Decide although the cited files have changed
    #[arg(long)]
    pub force: bool,
}

#[derive(Subcommand)]
pub enum ServiceAction {
    /// Start the daemon at login, and again if it fails
    Install {
        /// Print the unit for `systemd` or `launchd`, and change nothing
        #[arg(long, value_name = "MANAGER", value_parser = ["systemd", "launchd"])]
        print: Option<String>,
    },
    /// Remove the service
    Uninstall,
    /// Say whether it is installed and running
    Status,
}

#[derive(Subcommand)]
pub enum DaemonAction {
    /// Run in the foreground
    Run {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Do what is due for this project's watches. The daemon runs this
    #[command(hide = true)]
    Look,
    /// Start in the background, and resume any job that was running
    Start,
    /// Stop it. Calls in flight go on, and the next daemon collects them
    Stop,
    /// Say whether it is running
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

fn stage(name: &str) -> Result<StageKind, String> {
    StageKind::read(name).ok_or_else(|| text::unknown("stage", name, &StageKind::words()))
}

fn severity(name: &str) -> Result<Severity, String> {
    Severity::read(name).ok_or_else(|| text::unknown("severity", name, &Severity::words()))
}

fn issue(number: &str) -> Result<u64, String> {
    let parsed = number.trim_start_matches('#').parse().ok();
    parsed
        .filter(|number| *number > 0)
        .ok_or_else(|| "give its number, such as 12".into())
}

/// A switch that has a `--no-` form. `None` leaves it to config.yaml.
pub fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}
