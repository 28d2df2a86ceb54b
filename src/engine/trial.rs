//! What is known of whether the tests can be believed, where the job works and in its copies.

use super::check::{Check, Confinement, Ran};
use super::words::words;

words!(
    /// What the control run showed.
    Copies {
        Sound = "sound",
        /// The tests need something that a peer's command is denied: a key, or a place to write.
        SoundUnconfined = "sound_unconfined",
        Broken = "broken",
    }
);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    /// The latest run of verify where the job works: in the project, or in its worktree.
    pub in_workdir: Option<Ran>,
    pub original: Option<Ran>,
    pub control_as_a_peer: Option<Ran>,
    pub control_as_the_user: Option<Ran>,
    /// `None` until there has been a control run, which takes a test command.
    pub copies: Option<Copies>,
    /// A run that failed, and is to be repeated before it counts.
    pub failed_once: Option<(Check, Ran)>,
}

/// How far the control has come.
pub enum Control {
    Run(Confinement),
    Shows(Copies),
}

impl Trial {
    /// A copy that fails as a peer would run it is tried as the user would, which tells the two
    /// causes apart. `known` is the run of the same tree at home.
    pub fn control(&self, known: &Ran) -> Control {
        match (&self.control_as_a_peer, &self.control_as_the_user) {
            (None, _) => Control::Run(Confinement::AsAPeer),
            (Some(confined), _) if is_sound(confined, known) => Control::Shows(Copies::Sound),
            (_, None) => Control::Run(Confinement::AsTheUser),
            (_, Some(free)) if is_sound(free, known) => Control::Shows(Copies::SoundUnconfined),
            (_, Some(_)) => Control::Shows(Copies::Broken),
        }
    }

    pub fn record_control(&mut self, way: Confinement, ran: Ran) {
        match way {
            Confinement::AsAPeer => self.control_as_a_peer = Some(ran),
            Confinement::AsTheUser => self.control_as_the_user = Some(ran),
        }
    }

    /// How verify must run in a copy for its result to mean something.
    pub fn sound_way(&self) -> Option<Confinement> {
        match self.copies? {
            Copies::Sound => Some(Confinement::AsAPeer),
            Copies::SoundUnconfined => Some(Confinement::AsTheUser),
            Copies::Broken => None,
        }
    }

    pub fn distrusts_peers_commands(&self) -> bool {
        self.copies.is_some_and(|copies| copies != Copies::Sound)
    }
}

/// A copy is sound if nothing fails in it that does not fail where the same tree is at home.
pub fn is_sound(in_copy: &Ran, at_home: &Ran) -> bool {
    in_copy.passed() || in_copy.fails_only_as(at_home)
}
