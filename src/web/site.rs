//! What all requests to one server share.

use std::sync::Mutex;

use anyhow::Result;
use minijinja::Environment;

use super::lock::PageLock;
use crate::app::{Cancellation, Session};
use crate::report::html;

const TEMPLATES: [(&str, &str); 6] = [
    ("frame.html", include_str!("templates/frame.html")),
    ("parts.html", include_str!("templates/parts.html")),
    ("overview.html", include_str!("templates/overview.html")),
    ("job.html", include_str!("templates/job.html")),
    ("diff.html", include_str!("templates/diff.html")),
    ("notice.html", include_str!("templates/notice.html")),
];

pub struct Site {
    pub session: Session,
    pub lock: PageLock,
    pub cancellation: Cancellation,
    /// Held while a job's turn is checked and taken, so that two tabs cannot both take it.
    pub taking_a_turn: Mutex<()>,
    templates: Environment<'static>,
}

impl Site {
    pub fn new(session: &Session, port: u16) -> Result<Self> {
        let mut templates = html::templates()?;
        for (name, source) in TEMPLATES {
            templates.add_template(name, source)?;
        }
        // The page is about one project, and what is submitted from it starts at the top of that.
        let root = session.project()?.root().to_owned();
        Ok(Self {
            session: Session {
                folder: Some(root),
                ..session.clone()
            },
            lock: PageLock::new(port)?,
            cancellation: Cancellation::default(),
            taking_a_turn: Mutex::default(),
            templates,
        })
    }

    pub fn render(&self, template: &str, values: impl serde::Serialize) -> Result<String> {
        Ok(self
            .templates
            .get_template(template)?
            .render(minijinja::value::Serde(values))?)
    }

    /// Returns a page that says one thing, and nothing of the project.
    pub fn notice(&self, title: &str, text: &str) -> String {
        let values = serde_json::json!({"title": title, "text": text});
        self.render("notice.html", values).unwrap_or_default()
    }
}
