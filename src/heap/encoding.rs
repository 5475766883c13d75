//! A database's character encoding.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::RangeInclusive;

use encoding_rs::{self as web, DecoderResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub name: &'static str,
    /// The conversion table. Without one, only ASCII is decoded.
    table: Option<&'static web::Encoding>,
}

/// Each encoding's name and conversion table, in the order of `pg_database.encoding`.
#[rustfmt::skip]
static ENCODINGS: [(&str, Option<&web::Encoding>); 35] = [
    ("SQL_ASCII", Some(web::UTF_8)), ("EUC_JP", Some(web::EUC_JP)), ("EUC_CN", Some(web::GBK)),
    ("EUC_KR", Some(web::EUC_KR)), ("EUC_TW", None), ("EUC_JIS_2004", None),
    ("UTF8", Some(web::UTF_8)), ("MULE_INTERNAL", None), ("LATIN1", Some(web::WINDOWS_1252)),
    ("LATIN2", Some(web::ISO_8859_2)), ("LATIN3", Some(web::ISO_8859_3)),
    ("LATIN4", Some(web::ISO_8859_4)), ("LATIN5", Some(web::WINDOWS_1254)),
    ("LATIN6", Some(web::ISO_8859_10)), ("LATIN7", Some(web::ISO_8859_13)),
    ("LATIN8", Some(web::ISO_8859_14)), ("LATIN9", Some(web::ISO_8859_15)),
    ("LATIN10", Some(web::ISO_8859_16)), ("WIN1256", Some(web::WINDOWS_1256)),
    ("WIN1258", Some(web::WINDOWS_1258)), ("WIN866", Some(web::IBM866)),
    ("WIN874", Some(web::WINDOWS_874)), ("KOI8R", Some(web::KOI8_R)),
    ("WIN1251", Some(web::WINDOWS_1251)), ("WIN1252", Some(web::WINDOWS_1252)),
    ("ISO_8859_5", Some(web::ISO_8859_5)), ("ISO_8859_6", Some(web::ISO_8859_6)),
    ("ISO_8859_7", Some(web::ISO_8859_7)), ("ISO_8859_8", Some(web::ISO_8859_8)),
    ("WIN1250", Some(web::WINDOWS_1250)), ("WIN1253", Some(web::WINDOWS_1253)),
    ("WIN1254", Some(web::WINDOWS_1254)), ("WIN1255", Some(web::WINDOWS_1255)),
    ("WIN1257", Some(web::WINDOWS_1257)), ("KOI8U", Some(web::KOI8_U)),
];

impl Default for Encoding {
    fn default() -> Self {
        Self { name: "UTF8", table: Some(web::UTF_8) }
    }
}

impl Encoding {
    pub fn all() -> impl Iterator<Item = Self> {
        ENCODINGS.iter().map(|&(name, table)| Self { name, table })
    }

    pub fn numbered(number: u32) -> Self {
        Self::all().nth(number as usize).unwrap_or(Self { name: "unknown", table: None })
    }

    /// Converts `bytes` to UTF-8. A byte that is part of no character is written as `\xNN`.
    pub fn decode(self, mut bytes: &[u8]) -> String {
        let mut text = String::with_capacity(bytes.len());
        while let [first, ..] = *bytes {
            let (read, unknown) = match self.table {
                _ if let Some(own) = self.override_char(first) => {
                    text.push(own);
                    (1, 0)
                }
                Some(table) => {
                    let end = bytes.iter().position(|&byte| self.override_char(byte).is_some());
                    let run = &bytes[..end.unwrap_or(bytes.len())];
                    text.reserve(run.len() * 3 + 4);
                    let mut decoder = table.new_decoder_without_bom_handling();
                    match decoder.decode_to_string_without_replacement(run, &mut text, true) {
                        (DecoderResult::Malformed(bad, after), read) => {
                            (read - usize::from(after), usize::from(bad))
                        }
                        (_, read) => (read, 0),
                    }
                }
                None => (1, 1),
            };
            for byte in &bytes[read - unknown..read] {
                let _ = write!(text, "\\x{byte:02x}");
            }
            bytes = &bytes[read..];
        }
        text
    }

    /// The server's character for `byte`, where the web's table differs or there is no table.
    fn override_char(self, byte: u8) -> Option<char> {
        match (byte, self.name) {
            (..0x80, _) => self.table.is_none().then_some(byte.into()),
            (..0xA0, "LATIN1" | "LATIN5") => Some(byte.into()),
            (0xAE, "KOI8U") => Some('╝'),
            (0xBE, "KOI8U") => Some('╬'),
            _ => None,
        }
    }

    /// Whether the server reads these bytes as [`Self::decode`] does, and stores that text as them.
    /// In the EUC encodings that holds for the standard's letters, but not for symbols or for the
    /// characters that vendors added.
    pub fn decodes_exactly(self, bytes: &[u8]) -> bool {
        let rows: &[RangeInclusive<u8>] = match self.name {
            "EUC_JP" => &[0xA3..=0xA7, 0xB0..=0xF4],
            "EUC_CN" => &[0xA4..=0xA5, 0xA7..=0xA7, 0xB0..=0xF7],
            "EUC_KR" => &[0xAA..=0xAC, 0xB0..=0xC8, 0xCA..=0xFD],
            _ => return self.table.is_some() || bytes.is_ascii(),
        };
        let wide = Vec::from_iter(bytes.iter().filter(|byte| !byte.is_ascii()));
        let text = self.decode(bytes);
        // The web's tables fill the cells that a standard leaves empty with private-use characters.
        let is_private = |character| ('\u{E000}'..='\u{F8FF}').contains(&character);
        wide.chunks(2).all(
            |pair| matches!(pair, [row, 0xA1..=0xFE] if rows.iter().any(|rows| rows.contains(row))),
        ) && !text.chars().any(is_private)
            && self.encode(&text).as_deref() == Some(bytes)
    }

    /// Whether a character that [`Self::encode`] lacks is one that the server lacks too.
    pub fn knows_every_character(self) -> bool {
        self.table.is_some() && !self.name.starts_with("EUC")
    }

    /// Converts `text` to this encoding. `None` if the encoding lacks one of its characters.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let bytes = self.table.map_or(Cow::from(text.as_bytes()), |table| table.encode(text).0);
        (self.decode(&bytes) == text).then(|| bytes.into_owned())
    }
}
