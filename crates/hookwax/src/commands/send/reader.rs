//! Splits JSON Lines, a JSON array or objects in a row into events, in bounded memory.

use std::io::Read;

use anyhow::{Context, anyhow, bail};
use serde::Deserialize;
use serde_json::value::RawValue;

const CHUNK: usize = 1 << 20;

/// No server takes a larger request.
const MAX_EVENT: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    ArrayStart,
    AfterItem,
    AfterComma,
}

pub enum Next<'a> {
    /// One event's text, and the line that it starts on.
    Event(&'a str, u64),
    /// All that was read is used up. The next call may wait for more.
    Drained,
    End,
}

pub struct Reader<R> {
    source: R,
    buffer: Vec<u8>,
    /// `buffer[start..end]` is read and not yet used.
    start: usize,
    end: usize,
    line: u64,
    place: Place,
    drained: bool,
    ended: bool,
}

impl<R: Read> Reader<R> {
    pub fn new(source: R) -> Self {
        let (buffer, place) = (Vec::new(), Place::Outside);
        Reader { source, buffer, start: 0, end: 0, line: 1, place, drained: true, ended: false }
    }

    pub fn next(&mut self) -> anyhow::Result<Next<'_>> {
        if self.drained {
            self.fill()?;
        }
        let line = |line| format!("line {line}");
        let length = match self.skip_to_event().with_context(|| line(self.line))? {
            true => self.measure_event()?,
            false => None,
        };
        let Some(length) = length else {
            if self.ended && self.place != Place::Outside {
                bail!("line {}: the array has no closing ]", self.line);
            }
            self.drained = !self.ended;
            return Ok(if self.ended { Next::End } else { Next::Drained });
        };
        let (event, first_line) = (&self.buffer[self.start..][..length], self.line);
        self.start += length;
        self.line += event.iter().filter(|&&byte| byte == b'\n').count() as u64;
        if self.place != Place::Outside {
            self.place = Place::AfterItem;
        }
        Ok(Next::Event(str::from_utf8(event)?, first_line))
    }

    fn fill(&mut self) -> anyhow::Result<()> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        anyhow::ensure!(self.end <= MAX_EVENT, "line {}: the event is over 16 MiB", self.line);
        self.buffer.resize(self.buffer.len().max(self.end + CHUNK), 0);
        let read = self.source.read(&mut self.buffer[self.end..])?;
        self.end += read;
        (self.drained, self.ended) = (false, read == 0);
        Ok(())
    }

    /// Passes what stands between events. Answers whether one starts here.
    fn skip_to_event(&mut self) -> anyhow::Result<bool> {
        use Place::*;
        loop {
            match (&self.buffer[self.start..self.end], self.place) {
                ([], _) => return Ok(false),
                ([b'\n', ..], _) => self.line += 1,
                ([b' ' | b'\t' | b'\r', ..], _) => {}
                ([0xef, 0xbb, 0xbf, ..], Outside) => self.start += 2,
                ([0xef] | [0xef, 0xbb], Outside) if !self.ended => return Ok(false),
                ([b'[', ..], Outside) => self.place = ArrayStart,
                ([b',', ..], AfterItem) => self.place = AfterComma,
                ([b']', ..], ArrayStart | AfterItem) => self.place = Outside,
                (_, AfterItem) => bail!("expected , or ] after an event"),
                ([b']', ..], AfterComma) => bail!("a comma stands before the closing ]"),
                ([b'{', ..], _) => return Ok(true),
                _ => bail!("expected an event: a JSON object, in UTF-8"),
            }
            self.start += 1;
        }
    }

    /// The length of the event that starts here, or `None` if its end is not yet read.
    fn measure_event(&self) -> anyhow::Result<Option<usize>> {
        let mut text = &self.buffer[self.start..self.end];
        // serde_json calls a number that is cut off invalid, rather than unfinished.
        while let ([rest @ .., b'-' | b'+' | b'.' | b'e' | b'E'], false) = (text, self.ended) {
            text = rest;
        }
        match <&RawValue>::deserialize(&mut serde_json::Deserializer::from_slice(text)) {
            Ok(event) => Ok(Some(event.get().len())),
            Err(error) if error.is_eof() && !self.ended => Ok(None),
            Err(error) => {
                let at = self.line + error.line().max(1) as u64 - 1;
                let cause = without_position(&error.to_string()).to_owned();
                let start =
                    (at != self.line).then(|| format!(", in the event from line {}", self.line));
                Err(anyhow!("line {at}: not valid JSON: {cause}{}", start.unwrap_or_default()))
            }
        }
    }
}

/// serde_json counts lines from the start of the event, not of the file.
pub fn without_position(message: &str) -> &str {
    message.rsplit_once(" at line ").map_or(message, |(cause, _)| cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(source: impl Read) -> anyhow::Result<Vec<(String, u64)>> {
        let (mut reader, mut events) = (Reader::new(source), Vec::new());
        loop {
            match reader.next()? {
                Next::Event(text, line) => events.push((text.to_owned(), line)),
                Next::Drained => {}
                Next::End => return Ok(events),
            }
        }
    }

    #[test]
    fn events_are_the_same_wherever_a_read_ends() {
        let (first, second) = (r#"{"a":-1.5e+10,"b":"é\u00e9}\"","c":true}"#, "{\n\"d\":[false]}");
        for text in
            [format!("\u{feff}{first}\r\n\r\n{second}"), format!("[{first},\n\n{second}]\n")]
        {
            for cut in 0..text.len() {
                let (head, tail) = text.as_bytes().split_at(cut);
                let expected = [(first.to_owned(), 1), (second.to_owned(), 3)];
                assert_eq!(events(head.chain(tail)).unwrap(), expected, "cut at {cut}");
            }
        }
    }

    #[test]
    fn errors_name_the_line_in_the_file() {
        for (text, expected) in [
            ("{}\n{}\n{\"a\":x}", "line 3: not valid JSON: expected value"),
            (
                "{}\n{\"a\":1\n{}",
                "line 3: not valid JSON: expected `,` or `}`, in the event from line 2",
            ),
            ("[{},\n{}", "line 2: the array has no closing ]"),
            ("[{}\n{}]", "line 2: expected , or ] after an event"),
            ("[{},\n]", "line 2: a comma stands before the closing ]"),
            ("{}\n42", "line 2: expected an event: a JSON object, in UTF-8"),
        ] {
            assert_eq!(format!("{:#}", events(text.as_bytes()).unwrap_err()), expected);
        }
    }

    #[test]
    fn an_event_that_never_ends_is_refused_at_the_limit() {
        let endless = b"{\"data\":\"".chain(std::io::repeat(b'x'));
        assert_eq!(events(endless).unwrap_err().to_string(), "line 1: the event is over 16 MiB");
    }
}
