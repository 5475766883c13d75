//! A report for people, written once and set for a terminal, Markdown or an email.

use textwrap::core::display_width;

use crate::text::{hanging, spaced_columns};

/// Mail programs leave lines of this length alone, even when they are quoted a few times.
pub const EMAIL_WIDTH: usize = 72;
const TERMINAL_WIDTH: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Terminal,
    Markdown,
    /// ASCII, but for the user's own names, and never wider than [`EMAIL_WIDTH`].
    Email,
}

pub enum Block {
    Heading(String),
    Paragraph(String),
    /// Short facts, each after its label.
    Facts(Vec<(&'static str, String)>),
    /// The first row is the header.
    Table(Vec<Vec<String>>),
    /// Lines that only make sense in a fixed-width font, and fit an email.
    Picture(Vec<String>),
}

pub fn set(blocks: &[Block], style: Style) -> String {
    let parts: Vec<String> = match style {
        Style::Markdown => blocks.iter().map(markdown).collect(),
        Style::Terminal => blocks.iter().map(|block| plain(block, TERMINAL_WIDTH)).collect(),
        Style::Email => (blocks.iter().map(|block| plain(block, EMAIL_WIDTH)))
            .map(|text| text.replace(" µs", " us").replace('×', "x"))
            .collect(),
    };
    // A heading stays close to what it heads.
    let gap = |block: &Block| match (block, style) {
        (Block::Heading(_), Style::Terminal | Style::Email) => "",
        _ => "\n",
    };
    let text: String = blocks.iter().zip(parts).map(|(block, part)| part + gap(block)).collect();
    text.trim_end().to_owned() + "\n"
}

fn plain(block: &Block, width: usize) -> String {
    let wrapped = |text: &str, label: &str| hanging(label, text, width);
    match block {
        Block::Heading(text) | Block::Paragraph(text) => wrapped(text, ""),
        Block::Facts(facts) => {
            let widest = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0) + 2;
            let fact = |(label, text): &(&str, String)| wrapped(text, &format!("{label:widest$}"));
            facts.iter().map(fact).collect()
        }
        Block::Table(rows) => fitted(rows, width),
        Block::Picture(lines) => {
            lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
        }
    }
}

/// Lines a table up. One that is too wide is drawn closer, and failing that in two parts.
fn fitted(rows: &[Vec<String>], width: usize) -> String {
    let fits = |text: &String| text.lines().all(|line| display_width(line) <= width);
    let count = rows[0].len();
    let whole = [2, 1].into_iter().map(|gap| spaced_columns(rows, gap)).find(fits);
    whole.unwrap_or_else(|| {
        if count <= 2 {
            return spaced_columns(rows, 1);
        }
        let part = |columns: std::ops::Range<usize>| {
            let row = |row: &Vec<String>| [&row[..1], &row[columns.clone()]].concat();
            fitted(&rows.iter().map(row).collect::<Vec<_>>(), width)
        };
        part(1..count.div_ceil(2)) + "\n" + &part(count.div_ceil(2)..count)
    })
}

fn markdown(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("### {}\n", escaped(text)),
        Block::Paragraph(text) => escaped(text) + "\n",
        Block::Facts(facts) => facts
            .iter()
            .map(|(label, text)| format!("- **{label}:** {}\n", escaped(text)))
            .collect(),
        Block::Table(rows) => {
            let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
            let mut lines: Vec<String> = rows
                .iter()
                .map(|row| line(row.iter().map(|cell| escaped(cell)).collect()))
                .collect();
            let rule = (0..rows[0].len()).map(|column| if column == 0 { "---" } else { "---:" });
            lines.insert(1, line(rule.map(String::from).collect()));
            lines.concat()
        }
        Block::Picture(_) => format!("```text\n{}```\n", plain(block, EMAIL_WIDTH)),
    }
}

/// Escapes Markdown, so that a name cannot become a link, a tag or another cell.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        out.extend("\\`*_[]<>|&#~$@".contains(c).then_some('\\').into_iter().chain([c]));
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_table_keeps_every_cell_within_an_emails_width() {
        let row = |name: &str| (0..7).map(|n| format!("{name}{n}-{}", "x".repeat(15))).collect();
        let text = set(&[Block::Table(vec![row("a"), row("b")])], Style::Email);
        assert!(text.lines().all(|line| line.len() <= EMAIL_WIDTH), "{text}");
        assert!((0..7).all(|n| text.contains(&format!("b{n}-"))), "{text}");
    }

    #[test]
    fn markdown_keeps_names_as_text() {
        let table = Block::Table(vec![vec!["a|b".into()], vec!["<img> [x](y) *z*".into()]]);
        let expected = "| a\\|b |\n| --- |\n| \\<img\\> \\[x\\](y) \\*z\\* |\n";
        assert_eq!(set(&[table], Style::Markdown), expected);
    }
}
