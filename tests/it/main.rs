//! Behaviour, through the real binary. Each test has its own project, home and daemon.

mod kit;

mod crux;
mod drive;
mod execute;
mod gates;
mod hosts;
mod input;
mod limits;
mod ollama;
mod proof;
mod python;
mod recovery;
mod reports;
mod reviewers;
mod safety;
mod setup;
mod vendors;
