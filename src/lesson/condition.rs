//! When a caption applies: comparisons of figures, joined by `and`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::template::FigureName;
use crate::redaction::Redaction;
use crate::ui::{Ui, Value};

/// The comparison operators. Longer ones come first, so that `<=` is not taken for `<`.
const OPERATORS: [(&str, &[Ordering]); 8] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("!=", &[Less, Greater]),
    ("<>", &[Less, Greater]),
    ("==", &[Equal]),
    ("=", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// The words that a figure's value can be, besides names.
const WORDS: [&str; 13] = [
    "yes",
    "no",
    "n/a",
    "none",
    "faster",
    "slower",
    "same",
    "inconclusive",
    "running",
    "normal",
    "redirect",
    "dead",
    "unused",
];

#[derive(Clone)]
enum Operand {
    Figure(FigureName),
    Constant(Value),
}

#[derive(Clone)]
pub(super) struct Condition(Vec<(FigureName, &'static [Ordering], Operand)>);

impl Condition {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = Vec::from_iter(text.split_whitespace()).join(" ").to_lowercase();
        let comparison = |text: &str| {
            let split = |&(sign, orders)| Some((text.split_once(sign)?, orders));
            let ((left, right), orders) = OPERATORS.iter().find_map(split).ok_or_else(|| {
                format!(
                    "{text} compares nothing; write it as in \"late > 0\" or \"verdict = faster\""
                )
            })?;
            let [left, right] = [left, right].map(|side| side.trim_matches([' ', '{', '}']));
            // A few words are also the names of counts, which `state` is never compared with.
            let is_word =
                WORDS.contains(&right) && (left == "state" || FigureName::parse(right).is_err());
            let right = match (right.parse(), right.strip_prefix('\'')) {
                (Ok(number), _) => Operand::Constant(Value::number(right.into(), number)),
                (_, Some(quoted)) => Operand::Constant(quoted.trim_end_matches('\'').into()),
                _ if is_word => Operand::Constant(right.into()),
                _ => Operand::Figure(
                    FigureName::parse(right)
                        .map_err(|why| format!("{why} A name goes in 'quotes'."))?,
                ),
            };
            Ok((FigureName::parse(left)?, orders, right))
        };
        text.split(" and ").map(comparison).collect::<Result<_, String>>().map(Self)
    }

    /// Whether all comparisons hold. Words, `n/a` among them, are only ever equal or unequal.
    pub fn holds(&self, ui: &Ui) -> Result<bool, String> {
        let mut all_hold = true;
        for (left, orders, right) in &self.0 {
            let left = left.read(ui, Redaction::Off)?;
            let right = match right {
                Operand::Figure(name) => name.read(ui, Redaction::Off)?,
                Operand::Constant(value) => value.clone(),
            };
            all_hold &= match left.number.zip(right.number) {
                Some((left, right)) => orders.contains(&left.total_cmp(&right)),
                None if left.text.eq_ignore_ascii_case(&right.text) => *orders == [Equal],
                None => *orders == [Less, Greater],
            };
        }
        Ok(all_hold)
    }
}
