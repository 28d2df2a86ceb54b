//! The standing instructions, the review guidelines and the skills.

use super::pieces::Parts;
use crate::prompt::fit::Rank;
use crate::text;

/// The template variable that the rules go in. Every project's own template has it.
const SLOT: &str = "background";

impl Parts<'_> {
    pub(super) fn rules(&mut self) {
        let (rules, agent) = (self.materials.rules, &self.spec.agent);
        let changed = self.materials.change.into_iter().flat_map(|it| &it.files);
        let changed: Vec<_> = changed.map(|file| file.path.as_str()).collect();
        for file in rules.instructions_for(agent, &changed) {
            let title = format!("Standing instructions: {}", text::line(&file.name, 120));
            self.text(SLOT, title, Rank::Rules, file.text.trim());
        }
        if self.order.judges() {
            for (file, guidelines) in rules.guidelines_for(&changed) {
                let file = text::line(file, 120);
                let title = format!("Standing instructions for reviewers: {file}");
                self.text(SLOT, title, Rank::Rules, guidelines.trim());
            }
        }
        self.skills();
    }

    fn skills(&mut self) {
        let mut listed = vec![];
        for skill in self.materials.rules.skills_for(&self.spec.agent) {
            if !self.opens_files() {
                let title = format!("Standing instructions: the skill {}", skill.name);
                self.text(SLOT, title, Rank::Rules, skill.text.trim());
                continue;
            }
            let path = self.give(&format!("skills/{}.md", skill.name), skill.text.clone());
            listed.push(format!(
                "{}: {}\nRead {path} when it applies. The files that it names are in {}",
                skill.name,
                skill.description().unwrap_or_default().trim(),
                skill.folder.display()
            ));
        }
        let title = "Standing instructions: your skills";
        self.text(SLOT, title, Rank::Rules, listed.join("\n\n"));
    }
}
