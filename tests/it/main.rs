//! Behaviour, through the real binary. Each test has its own project, home and daemon.

mod kit;

mod authority;
mod blind_tests;
mod calls;
mod config;
mod control;
mod copies;
mod crux;
mod drive;
mod execute;
mod format_1;
mod gates;
mod hosts;
mod input;
mod layers;
mod limits;
mod ollama;
mod prompts;
mod proof;
mod python;
mod real_tools;
mod recovery;
mod reports;
mod results;
mod reviewers;
mod safety;
mod setup;
mod snapshots;
mod tree;
mod users_files;
mod vendors;
mod verify;
