//! A plain character for each glyph. Glyphs that share a legend get different ones.

use ratatui::symbols::pixel::QUADRANTS;

pub(super) fn fallback(symbol: &str) -> char {
    match symbol.chars().next().unwrap_or(' ') {
        '\u{a0}' => ' ',
        '·' | '░' => '.',
        '○' | '•' => 'o',
        '●' => '@',
        '✓' | '↓' | '▼' => 'v',
        '✗' | '×' => 'x',
        '→' | '›' | '▶' | '▸' | '»' | '▷' => '>',
        '←' | '◀' | '◁' => '<',
        '↑' | '▲' => '^',
        '†' => 'd',
        '◆' | '▅' => '*',
        '▫' | '┊' => ':',
        '▪' | '━' | '⇒' => '=',
        '▁' => ',',
        '▂' | '─' => '-',
        '▃' | '≈' | '±' | '…' => '~',
        '▄' | '┌' | '┐' | '└' | '┘' | '┤' | '┴' => '+',
        '▆' | '┃' | '┏' | '┓' | '┗' | '┛' => '#',
        '▒' => '%',
        '▇' => 'H',
        '█' => 'M',
        '▓' => 'R',
        '╳' => 'X',
        '▊' => 'I',
        '▀' => '"',
        '\u{2800}'..='\u{28ff}' => '=',
        '≠' => '/',
        '│' | '▏' | '▐' | '‖' => '|',
        'µ' => 'u',
        glyph if QUADRANTS.contains(&glyph) => '*',
        _ => '?',
    }
}
