//! What a user pastes or pipes. Pages that are accepted must survive being printed and pasted again.

use pgscanviz::internals::heap::{BlockNumber, Page, large};
use pgscanviz::internals::source::Source;

pub fn seeds() -> Vec<Vec<u8>> {
    let mut page = vec![0; 1024];
    large::write_page(&mut page, BlockNumber(7), 1000, true);
    let digits = hex::encode(&page);
    let quoted = Vec::from_iter(digits.as_bytes().chunks(70)).join(&b"+\r\n> "[..]);
    let utf16 = format!("\u{feff}\\x{digits}");
    // A tar archive has its signature where a page may have any bytes.
    let mut like_tar = page.clone();
    like_tar[257..][..5].copy_from_slice(b"ustar");
    vec![
        include_bytes!("../../recorded/wrapped.txt").into(),
        include_bytes!("../../recorded/boxed-expanded.txt").into(),
        format!("=> \\x\n \\x{digits}\n \\x{digits}\n(2 rows)").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        quoted,
        page,
        like_tar,
        b"\x1f\x8b\x08\0".into(),
    ]
}

pub fn check(input: &[u8]) -> bool {
    let paste = |input: &[u8]| Source::pasted(String::new(), input, None, None);
    let Ok(Source { relation, .. }) = paste(input) else { return false };
    let pages = (0..relation.pages()).map(|index| relation.page(index));
    for page in pages.filter(|page| Page::new(page).is_ok_and(|page| page.lines() > 0)) {
        let again = paste(format!("\\x{}", hex::encode(page)).as_bytes()).unwrap();
        assert_eq!(again.relation.page(0), page);
    }
    true
}
