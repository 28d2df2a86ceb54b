//! The suites that need more than Rust and git, or that take long. `quick.rs` has the others.
//!
//! Each test drives the real binary, with a project, a home and a daemon of its own.

mod kit;

mod access;
mod acp;
mod app;
mod authority;
mod blind_tests;
mod clean;
mod config;
mod control;
mod copies;
mod digest;
mod drive;
mod execute;
mod foreground;
mod format_1;
mod format_2;
mod grants;
mod havoc;
mod hosts;
mod landing;
mod landing_faults;
mod limits;
mod merge_back;
mod morning;
mod moving;
mod night;
mod ollama;
mod prompts;
mod proof;
mod pull_requests;
mod queue;
mod quota;
mod ready;
mod real_tools;
mod recovery;
mod reports;
mod review;
mod review_gate;
mod reviewers;
mod runners;
mod safety;
mod secrets;
mod setup;
mod snapshots;
mod train;
mod tree;
mod unconfinable;
mod users_files;
mod vendors;
mod verify;
mod web;
mod web_lock;
mod workflows;
