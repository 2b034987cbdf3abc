//! Hadoop's `Writable` forms, which are older than its protobufs.
//!
//! A number from -112 to 127 is one byte. A larger one is 0x90 less the count of its bytes, then
//! those. A smaller one is 0x88 less that count, then the bytes of its complement.

use crate::common::Token;

pub(crate) fn write_number(out: &mut Vec<u8>, number: i64) {
    if (-112..=127).contains(&number) {
        return out.push(number as u8);
    }
    let (marker, magnitude) = if number < 0 { (0x88, !number) } else { (0x90, number) };
    let bytes = &magnitude.to_be_bytes()[(magnitude.leading_zeros() / 8) as usize..];
    out.push(marker - bytes.len() as u8);
    out.extend(bytes);
}

pub(crate) fn write_item(out: &mut Vec<u8>, item: &[u8]) {
    write_number(out, item.len() as i64);
    out.extend(item);
}

pub(crate) fn write_token(out: &mut Vec<u8>, token: &Token) {
    let Token { identifier, password, kind, service } = token;
    [identifier, password, kind.as_bytes(), service.as_bytes()]
        .iter()
        .for_each(|it| write_item(out, it));
}

pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl Reader<'_> {
    pub(crate) fn number(&mut self) -> Option<i64> {
        let (length, is_negative) = match *self.0.split_off_first()? {
            marker @ 0x88..=0x8f => (0x90 - marker, false),
            marker @ 0x80..=0x87 => (0x88 - marker, true),
            small => return Some(small.cast_signed().into()),
        };
        let bytes = self.0.split_off(..usize::from(length))?;
        let magnitude = bytes.iter().fold(0, |number, &byte| number << 8 | i64::from(byte));
        Some(if is_negative { !magnitude } else { magnitude })
    }

    pub(crate) fn count(&mut self) -> Option<usize> {
        self.number()?.try_into().ok()
    }

    pub(crate) fn item(&mut self) -> Option<Vec<u8>> {
        let length = self.count()?;
        self.0.split_off(..length).map(<[u8]>::to_vec)
    }

    pub(crate) fn text(&mut self) -> Option<String> {
        String::from_utf8(self.item()?).ok()
    }

    pub(crate) fn token(&mut self) -> Option<Token> {
        let (identifier, password) = (self.item()?, self.item()?);
        Some(Token { identifier, password, kind: self.text()?, service: self.text()? })
    }

    fn fixed_count(&mut self) -> Option<i32> {
        Some(i32::from_be_bytes(self.0.split_off(..4)?.try_into().ok()?))
    }
}

/// The keys and values of a `Configuration`, as a job brings one for renewing its tokens.
pub fn read_settings(bytes: &[u8]) -> Option<Vec<(String, String)>> {
    let (mut reader, mut settings) = (Reader(bytes), Vec::new());
    for _ in 0..reader.count()? {
        settings.push((reader.text()?, reader.text()?));
        // The names of the files that set it, each compressed.
        for _ in 0..reader.fixed_count()? {
            let length = reader.fixed_count()?.try_into().unwrap_or(0);
            reader.0.split_off(..length)?;
        }
    }
    Some(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_hadoops_form() {
        let forms: [(i64, &[u8]); 9] = [
            (0, &[0]),
            (127, &[0x7f]),
            (128, &[0x8f, 0x80]),
            (300, &[0x8e, 0x01, 0x2c]),
            (70_000, &[0x8d, 0x01, 0x11, 0x70]),
            (1 << 40, &[0x8a, 1, 0, 0, 0, 0, 0]),
            (-1, &[0xff]),
            (-112, &[0x90]),
            (-113, &[0x87, 0x70]),
        ];
        for (number, form) in forms {
            let mut out = Vec::new();
            write_number(&mut out, number);
            assert_eq!((&*out, Reader(form).number()), (form, Some(number)));
        }
    }

    #[test]
    fn a_setting_is_read_without_its_sources() {
        let bytes = b"\x02\x01a\x01b\0\0\0\x01\0\0\0\x02zz\x01c\x00\xff\xff\xff\xff";
        let expected =
            [("a", "b"), ("c", "")].map(|(key, value)| (key.to_owned(), value.to_owned()));
        assert_eq!(read_settings(bytes).unwrap(), expected);
        assert!((0..bytes.len()).all(|end| read_settings(&bytes[..end]).is_none()));
    }
}
