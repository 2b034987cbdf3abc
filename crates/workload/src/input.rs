//! An input's bytes, decompressed. They can be read again, so they are measured before they are held.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::{Error, limits};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const UNREADABLE: &str = "cannot read it";

/// So many bytes are held without first looking at what follows them.
pub(crate) const SMALL_BYTES: u64 = 16 << 20;

/// What is read as one text: a file, or the parts of a rolled log.
pub(crate) struct Input<'a> {
    /// What messages call it.
    pub(crate) name: String,
    parts: Vec<Part<'a>>,
    size: Cell<Option<u64>>,
}

enum Part<'a> {
    Path(PathBuf),
    Memory(Cow<'a, [u8]>),
    /// A temporary copy of a long stream.
    Copied(File),
}

impl<'a> Input<'a> {
    pub(crate) fn of_bytes(name: &str, bytes: &'a [u8]) -> Self {
        Self::new(name, vec![Part::Memory(bytes.into())])
    }

    /// A file or a pipe. `-` is standard input.
    pub(crate) fn at(path: &Path) -> Result<Self, Error> {
        if path == Path::new("-") {
            return Self::of_stream("(standard input)", io::stdin());
        }
        let name = path.display().to_string();
        let unreadable = |cause| failure(&name, UNREADABLE, &cause);
        match path.metadata().map_err(unreadable)? {
            facts if facts.len() > limits::FILE_BYTES => Err(too_large(&name)),
            facts if facts.is_file() => Ok(Self::new(&name, vec![Part::Path(path.to_owned())])),
            _ => Self::of_stream(&name, File::open(path).map_err(unreadable)?),
        }
    }

    /// The files at `parts`, one after the other, under the name of their `folder`.
    pub(crate) fn of_parts(folder: &Path, parts: Vec<PathBuf>) -> Self {
        Self::new(&folder.display().to_string(), parts.into_iter().map(Part::Path).collect())
    }

    /// What can be read only once.
    pub(crate) fn of_stream(name: &str, stream: impl Read) -> Result<Self, Error> {
        let (mut stream, mut start) = (stream.take(limits::FILE_BYTES + 1), Vec::new());
        let read = stream.by_ref().take(SMALL_BYTES).read_to_end(&mut start);
        if (read.map_err(|cause| failure(name, UNREADABLE, &cause))? as u64) < SMALL_BYTES {
            return Ok(Self::new(name, vec![Part::Memory(start.into())]));
        }
        let copied = tempfile::tempfile().and_then(|mut file| {
            io::copy(&mut start.as_slice().chain(stream), &mut file).map(|size| (file, size))
        });
        match copied.map_err(|cause| failure(name, "cannot copy it into TMPDIR", &cause))? {
            (_, size) if size > limits::FILE_BYTES => Err(too_large(name)),
            (file, _) => Ok(Self::new(name, vec![Part::Copied(file)])),
        }
    }

    fn new(name: &str, parts: Vec<Part<'a>>) -> Self {
        Self { name: name.to_owned(), parts, size: Cell::new(None) }
    }

    /// Its bytes from the start. Give a failure of it to [`error`](Self::error).
    pub(crate) fn reader(&self) -> impl Read {
        Decompressed { name: &self.name, parts: self.parts.iter(), current: None }
    }

    pub(crate) fn error(&self, cause: io::Error) -> Error {
        cause.downcast().unwrap_or_else(|cause| failure(&self.name, UNREADABLE, &cause))
    }

    /// How many bytes it has, unless that is past the limit.
    pub(crate) fn size(&self) -> Result<u64, Error> {
        let count = || io::copy(&mut self.reader().take(limits::FILE_BYTES + 1), &mut io::sink());
        let size = self.size.get().map_or_else(count, Ok).map_err(|cause| self.error(cause))?;
        self.size.set(Some(size));
        if size > limits::FILE_BYTES { Err(too_large(&self.name)) } else { Ok(size) }
    }

    /// All its bytes, if there are fewer than [`SMALL_BYTES`].
    pub(crate) fn read_small(&self) -> Result<Option<Vec<u8>>, Error> {
        let bytes = self.read_into(Vec::new(), SMALL_BYTES)?;
        Ok(((bytes.len() as u64) < SMALL_BYTES).then_some(bytes))
    }

    /// All its bytes, once they are known to be within the limit.
    pub(crate) fn read_large(&self) -> Result<Vec<u8>, Error> {
        let size = self.size()?;
        self.read_into(Vec::with_capacity(size as usize), size)
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>, Error> {
        self.read_small()?.map_or_else(|| self.read_large(), Ok)
    }

    fn read_into(&self, mut bytes: Vec<u8>, most: u64) -> Result<Vec<u8>, Error> {
        self.reader().take(most).read_to_end(&mut bytes).map_err(|cause| self.error(cause))?;
        Ok(bytes)
    }
}

pub(crate) fn is_compressed(bytes: &[u8]) -> bool {
    bytes.starts_with(&GZIP_MAGIC) || bytes.starts_with(&ZSTD_MAGIC)
}

/// The parts of an input, each decompressed, one after the other.
struct Decompressed<'a> {
    /// That of the part being read.
    name: &'a str,
    parts: std::slice::Iter<'a, Part<'a>>,
    /// That part's bytes, and what a failure to read them means.
    current: Option<(Box<dyn Read + 'a>, &'static str)>,
}

impl Read for Decompressed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let named = |name, problem, cause| io::Error::other(failure(name, problem, &cause));
        loop {
            if let Some((bytes, problem)) = &mut self.current {
                let count = bytes.read(buffer).map_err(|cause| named(self.name, problem, cause))?;
                if count > 0 || buffer.is_empty() {
                    return Ok(count);
                }
            }
            let Some(part) = self.parts.next() else { return Ok(0) };
            if let Part::Path(path) = part {
                self.name = path.to_str().unwrap_or(self.name);
            }
            self.current = Some(part.open().map_err(|cause| named(self.name, UNREADABLE, cause))?);
        }
    }
}

impl Part<'_> {
    fn open(&self) -> io::Result<(Box<dyn Read + '_>, &'static str)> {
        let mut stored: Box<dyn BufRead> = match self {
            Self::Path(path) => Box::new(BufReader::new(File::open(path)?)),
            Self::Memory(bytes) => Box::new(&bytes[..]),
            Self::Copied(file) => {
                let mut file = BufReader::new(file);
                file.rewind()?;
                Box::new(file)
            }
        };
        let start = stored.fill_buf()?;
        Ok(if start.starts_with(&GZIP_MAGIC) {
            (Box::new(MultiGzDecoder::new(stored)), "the gzip data is damaged")
        } else if start.starts_with(&ZSTD_MAGIC) {
            (Box::new(ZstdFrames(Some(zstd_frame(stored)))), "the Zstandard data is damaged")
        } else {
            (stored, UNREADABLE)
        })
    }
}

/// Frames that follow each other: Spark ends one at each flush.
struct ZstdFrames<R: BufRead>(Option<io::Result<StreamingDecoder<R, FrameDecoder>>>);

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut frame) = self.0.take().transpose()? {
            // The decoder holds as much again as is asked for.
            let length = buffer.len().min(1 << 17);
            let count = frame.read(&mut buffer[..length])?;
            if count > 0 || buffer.is_empty() {
                self.0 = Some(Ok(frame));
                return Ok(count);
            }
            let mut rest = frame.into_inner();
            if !rest.fill_buf()?.is_empty() {
                self.0 = Some(zstd_frame(rest));
            }
        }
        Ok(0)
    }
}

fn zstd_frame<R: Read>(stored: R) -> io::Result<StreamingDecoder<R, FrameDecoder>> {
    let most = limits::ZSTD_WINDOW_BYTES;
    StreamingDecoder::new_with_max_window_size(stored, most).map_err(|cause| match cause {
        FrameDecoderError::WindowSizeTooBig { .. } => io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!(
                "its Zstandard window is over the limit of {} MB: decompress it first",
                most >> 20
            ),
        ),
        cause => io::Error::other(cause),
    })
}

/// A limit that was passed speaks for itself.
fn failure(name: &str, problem: &str, cause: &io::Error) -> Error {
    let is_limit = cause.kind() == io::ErrorKind::FileTooLarge && cause.raw_os_error().is_none();
    Error::in_file(
        name,
        None,
        if is_limit { cause.to_string() } else { format!("{problem}: {cause}") },
    )
}

fn too_large(name: &str) -> Error {
    let message = format!("it holds more than the limit of {} MB", limits::FILE_BYTES >> 20);
    Error::in_file(name, None, message)
}
