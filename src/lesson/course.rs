//! The lessons that follow the one in view.

use super::Player;

/// Opens the lesson at an index of the course.
pub type Opener = Box<dyn Fn(usize) -> anyhow::Result<Player>>;

/// A place in a series of lessons. Each is opened only when it is reached.
pub struct Course {
    /// The index of the lesson in view.
    pub current: usize,
    pub length: usize,
    pub open: Opener,
}

impl Course {
    pub(super) fn has_next(&self) -> bool {
        self.current + 1 < self.length
    }

    pub(super) fn open_next(&mut self) -> anyhow::Result<Player> {
        let player = (self.open)(self.current + 1)?;
        self.current += 1;
        Ok(player)
    }
}
