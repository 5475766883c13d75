//! A compressed value, and then whatever it holds as a value of each type. The input is a
//! varlena without its first four bytes: `va_tcinfo` and a stream of pglz or lz4.

use pgscanviz::internals::heap::Page;
use pgscanviz::internals::heap::encoding::Encoding;
use pgscanviz::internals::heap::types::{Kind, Type};
use pgscanviz::internals::heap::value::Value;
use pgscanviz::internals::heap::varlena::{Method, Varlena};
use pgscanviz::internals::query::Columns;

use super::pages::{KINDS, page_of_kinds};

pub fn seeds() -> Vec<Vec<u8>> {
    let (page, columns) = (page_of_kinds(), KINDS.parse::<Columns>().unwrap());
    let stored = Page::new(&page).unwrap().valid_tuples().flat_map(|(_, tuple)| {
        columns.cells(tuple).filter_map(move |cell| Some(&tuple.bytes()[cell.place?]))
    });
    let compressed = stored.filter(|it| matches!(Varlena::new(it), Ok(Varlena::Compressed { .. })));
    compressed.map(|bytes| bytes[4..].to_vec()).collect()
}

pub fn check(input: &[u8]) -> bool {
    let stored = [&((input.len() as u32 + 4) << 2 | 2).to_le_bytes(), input].concat();
    let Ok(varlena @ Varlena::Compressed { method, size, stream }) = Varlena::new(&stored) else {
        return false;
    };
    let payload = varlena.payload().ok().and_then(Result::ok);
    if method == Method::Pglz {
        assert_eq!(payload.as_deref(), expanded(stream, size).as_deref());
    }
    let Some(payload) = payload else { return false };
    assert_eq!(payload.len(), size);

    let encoding = Encoding::numbered(size as u32 % 36);
    let mut kinds = vec![Kind::Other];
    for (_, of) in Type::spellings() {
        let bytes = of.storage.length.map_or(Some(&stored[..]), |length| payload.get(..length));
        if !kinds.contains(&of.kind)
            && let Some(Ok(value)) = bytes.map(|bytes| Value::decode(bytes, &of, encoding))
        {
            kinds.push(of.kind);
            assert_eq!(value, value.clone());
            let _ = (value.to_string(), value.append_sort_key(&mut Vec::new()), value.plus(&value));
        }
    }
    true
}

/// pglz once more, too simply to be wrong.
fn expanded(mut stream: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut output = Vec::new();
    while output.len() < size {
        let control = *stream.split_off_first()?;
        for bit in 0..8 {
            if output.len() >= size {
                break;
            }
            let first = *stream.split_off_first()?;
            if control & (1 << bit) == 0 {
                output.push(first);
                continue;
            }
            let distance = usize::from(first / 16) * 256 + usize::from(*stream.split_off_first()?);
            let more = if first % 16 == 15 { *stream.split_off_first()? } else { 0 };
            for _ in 0..usize::from(first % 16) + 3 + usize::from(more) {
                output.push(*output.get(output.len().checked_sub(distance)?)?);
            }
        }
    }
    output.truncate(size);
    stream.is_empty().then_some(output)
}
