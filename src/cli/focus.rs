//! `focus`. The Python paircode's slash commands parse what `focus new` and `focus active` print.

use anyhow::Result;

use crate::engine::{Choices, StageKind, Word};
use crate::store::env::Env;
use crate::store::{Project, focus_file};

pub fn run(words: &[String], prompt: Option<String>) -> Result<()> {
    let project = Project::here()?;
    let open = |name: String| {
        let dir = project.new_focus(&name)?;
        let topic = Env::current()
            .secrets()
            .redact(&prompt.clone().unwrap_or(name));
        dir.write(
            "FOCUS.md",
            focus_file::render(
                &dir.name,
                &Choices {
                    topic: Some(topic),
                    ..Choices::default()
                },
            ),
        )?;
        for stage in StageKind::ALL {
            std::fs::create_dir_all(dir.path().join(stage.word()).join("reviews"))?;
        }
        anyhow::Ok(dir)
    };
    match words {
        [] => {
            let focuses = project.focuses();
            let last = focuses.last().cloned();
            for dir in &focuses {
                say!(
                    "{}{}",
                    dir.name,
                    if Some(dir) == last.as_ref() {
                        "  (active)"
                    } else {
                        ""
                    }
                );
            }
            if focuses.is_empty() {
                say!("There is no focus here yet.");
            }
        }
        [only] if only == "active" => say!("{}", project.pick(None)?.path().display()),
        [first, name @ ..] if first == "new" && !name.is_empty() => {
            say!("{}", open(name.join(" "))?.path().display())
        }
        name => say!(
            "opened {}; `paircode stage research` runs its first stage",
            open(name.join(" "))?.name
        ),
    }
    Ok(())
}
