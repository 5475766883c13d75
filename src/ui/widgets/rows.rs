//! Sharing out a screen's rows, to what matters most first.

pub struct RowBudget(pub u16);

impl RowBudget {
    /// Takes `rows` if that many are left, and otherwise none. Returns how many it took.
    pub fn take(&mut self, rows: u16) -> u16 {
        let rows = if rows <= self.0 { rows } else { 0 };
        self.0 -= rows;
        rows
    }

    /// Takes as many of `rows` as are left.
    pub fn take_up_to(&mut self, rows: u16) -> u16 {
        self.take(rows.min(self.0))
    }
}
