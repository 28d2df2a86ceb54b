//! The flag that names a job.

use clap::Args;

#[derive(Args, Clone, Default)]
pub struct Which {
    /// A focus's folder, number or slug [default: the latest]
    #[arg(long, global = true, value_name = "NAME")]
    pub focus: Option<String>,
}
