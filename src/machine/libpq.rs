//! The system's libpq, loaded when a server is first needed.
//!
//! Connection strings, password files, service files and certificates are thus read by the same
//! code as psql's, and building this program needs nothing of PostgreSQL's.

use std::ffi::OsStr;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use libloading::Library;
use memmap2::MmapOptions;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Homebrew keeps its libpq off the loader's path.
const FILE_NAMES: &[&str] = if cfg!(target_os = "macos") {
    &[
        "libpq.5.dylib",
        "/opt/homebrew/opt/libpq/lib/libpq.5.dylib",
        "/usr/local/opt/libpq/lib/libpq.5.dylib",
    ]
} else {
    &["libpq.so.5"]
};

const CONNECTION_OK: c_int = 0;
const CONNECTION_BAD: c_int = 1;
/// The result statuses of success: an empty query, a command, rows, and a single row.
const SUCCESSES: [c_int; 4] = [0, 1, 2, 9];
/// How long a statement that can be cancelled goes without being asked whether it should be.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
const DIAG_SQLSTATE: c_int = b'C' as c_int;
const DIAG_MESSAGE: c_int = b'M' as c_int;

type Handle = *mut c_void;
type Text = *const c_char;

#[repr(C)]
struct ConninfoOption {
    keyword: Text,
    variable: Text,
    compiled: Text,
    value: Text,
    label: Text,
    display: Text,
    display_size: c_int,
}

#[repr(C)]
struct FunctionArgument {
    length: c_int,
    is_integer: c_int,
    bytes: *const u8,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[expect(non_snake_case, reason = "these are libpq's names")]
        struct Functions {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        impl Functions {
            fn load(file: &OsStr) -> Result<Self, libloading::Error> {
                // SAFETY: libpq's initializers have no preconditions, each type is that of
                // libpq-fe.h, and the library stays loaded for as long as its functions are kept.
                unsafe {
                    let library = Library::new(file)?;
                    Ok(Self { $($name: *library.get(stringify!($name))?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    PQconninfoParse(Text, *mut *mut c_char) -> *mut ConninfoOption;
    PQconninfoFree(*mut ConninfoOption);
    PQfreemem(Handle);
    PQconnectStartParams(*const Text, *const Text, c_int) -> Handle;
    PQsetNoticeProcessor(Handle, extern "C" fn(Handle, Text), Handle) -> Handle;
    PQreset(Handle);
    PQstatus(Handle) -> c_int;
    PQerrorMessage(Handle) -> Text;
    PQconnectionNeedsPassword(Handle) -> c_int;
    PQserverVersion(Handle) -> c_int;
    PQfinish(Handle);
    PQexec(Handle, Text) -> Handle;
    PQexecParams(Handle, Text, c_int, *const c_uint, *const Text, *const c_int, *const c_int, c_int)
        -> Handle;
    PQfn(Handle, c_int, *mut u8, *mut c_int, c_int, *const FunctionArgument, c_int) -> Handle;
    PQsendQueryParams(Handle, Text, c_int, *const c_uint, *const Text, *const c_int, *const c_int, c_int)
        -> c_int;
    PQsetSingleRowMode(Handle) -> c_int;
    PQsocket(Handle) -> c_int;
    PQconsumeInput(Handle) -> c_int;
    PQisBusy(Handle) -> c_int;
    PQgetResult(Handle) -> Handle;
    PQgetCancel(Handle) -> Handle;
    PQcancel(Handle, *mut c_char, c_int) -> c_int;
    PQfreeCancel(Handle);
    PQresultStatus(Handle) -> c_int;
    PQresultErrorField(Handle, c_int) -> Text;
    PQntuples(Handle) -> c_int;
    PQnfields(Handle) -> c_int;
    PQgetisnull(Handle, c_int, c_int) -> c_int;
    PQgetlength(Handle, c_int, c_int) -> c_int;
    PQgetvalue(Handle, c_int, c_int) -> *const u8;
    PQclear(Handle);
}

/// The libpq that came with a build of the server, for a system that has none.
static OWN_COPY: OnceLock<PathBuf> = OnceLock::new();

pub fn also_look_in(folder: &Path) {
    OWN_COPY.get_or_init(|| folder.join(FILE_NAMES[0]));
}

fn functions() -> Result<&'static Functions> {
    static LOADED: OnceLock<Result<Functions, String>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| {
        let files = FILE_NAMES.iter().map(OsStr::new).chain(OWN_COPY.get().map(AsRef::as_ref));
        let attempts = files.map(Functions::load);
        let result = attempts.find_or_first(Result::is_ok).expect("there is a file name");
        result.map_err(|error| format!("{:#}", anyhow!(error)))
    });
    loaded.as_ref().map_err(|cause| {
        anyhow!(
            "--dsn needs libpq, PostgreSQL's client library ({cause}); install the package libpq5 \
             on Debian or Ubuntu, libpq on Fedora or Homebrew, or postgresql-libs on Arch"
        )
    })
}

/// # Safety
///
/// `text` is null, or ends with a zero byte.
unsafe fn copied(text: Text) -> Option<String> {
    // SAFETY: by the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().trim_end().into())
}

fn terminated(bytes: &[u8]) -> Result<CString> {
    CString::new(bytes).map_err(|_| anyhow!("a zero byte cannot be sent to a server"))
}

/// Why a connection string, a connection or a statement failed. The text is not yet safe to show.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A malformed connection string. The message may quote any part of the string.
    #[error("{0}")]
    Syntax(String),
    #[error("{message}")]
    Connection { message: String, needs_password: bool },
    #[error("{message}")]
    Statement { message: String, sqlstate: String },
}

/// The keywords that a URI or a `keyword=value` string sets, with their values.
pub fn parse(conninfo: &str) -> Result<Vec<(String, String)>> {
    let (pq, conninfo) = (functions()?, terminated(conninfo.as_bytes())?);
    let mut message = ptr::null_mut();
    // SAFETY: libpq returns either an array that ends with a null keyword or a message. Each is
    // copied before it is freed.
    unsafe {
        let options = (pq.PQconninfoParse)(conninfo.as_ptr(), &mut message);
        if options.is_null() {
            let error = Error::Syntax(copied(message).unwrap_or_default());
            (pq.PQfreemem)(message.cast());
            return Err(error.into());
        }
        let all = (0..).map(|index| &*options.add(index));
        let all = all.map_while(|option| Some((copied(option.keyword)?, copied(option.value))));
        let set = all.filter_map(|(keyword, value)| Some((keyword, value?))).collect();
        (pq.PQconninfoFree)(options);
        Ok(set)
    }
}

/// Each value's bytes, or `None` for NULL.
pub type Row = Vec<Option<Vec<u8>>>;

#[derive(Clone, Copy)]
pub enum Format {
    Text = 0,
    Binary = 1,
}

pub struct Connection {
    pq: &'static Functions,
    handle: Handle,
}

// SAFETY: libpq lets any thread use a connection, one at a time, and every use here takes `&mut`.
unsafe impl Send for Connection {}

extern "C" fn ignore_notice(_: Handle, _: Text) {}

impl Connection {
    /// Of two settings with one keyword, the later wins. No value is read as a connection string.
    pub fn open(settings: &[(String, String)]) -> Result<Self> {
        let pq = functions()?;
        let (mut keywords, mut values) = (Vec::new(), Vec::new());
        for (keyword, value) in settings {
            keywords.push(terminated(keyword.as_bytes())?);
            values.push(terminated(value.as_bytes())?);
        }
        let [keywords, values] = [&keywords, &values]
            .map(|list| Vec::from_iter(list.iter().map(|it| it.as_ptr()).chain([ptr::null()])));
        // SAFETY: both arrays end with null and outlive the call, and the handle is checked.
        unsafe {
            let handle = (pq.PQconnectStartParams)(keywords.as_ptr(), values.as_ptr(), 0);
            ensure!(!handle.is_null(), "libpq is out of memory");
            let mut connection = Self { pq, handle };
            // A database's owner can word the notices that come with a login, and libpq prints
            // them raw. Only a connection that has begun can be told not to, and resetting it is
            // the one way to finish it with libpq's own time limit for each host.
            if (pq.PQstatus)(handle) != CONNECTION_BAD {
                (pq.PQsetNoticeProcessor)(handle, ignore_notice, ptr::null_mut());
                (pq.PQreset)(handle);
            }
            ensure!((pq.PQstatus)(handle) == CONNECTION_OK, connection.failure());
            Ok(connection)
        }
    }

    fn failure(&mut self) -> Error {
        // SAFETY: the handle is live, and the message is copied at once.
        unsafe {
            Error::Connection {
                message: copied((self.pq.PQerrorMessage)(self.handle)).unwrap_or_default(),
                needs_password: (self.pq.PQconnectionNeedsPassword)(self.handle) != 0,
            }
        }
    }

    pub fn server_major(&mut self) -> i32 {
        // SAFETY: the handle is live.
        unsafe { (self.pq.PQserverVersion)(self.handle) / 10_000 }
    }

    /// Runs any number of statements, and returns the rows of the last as text.
    pub fn execute(&mut self, statements: &[u8]) -> Result<Vec<Row>> {
        let statements = terminated(statements)?;
        // SAFETY: the handle is live, and the result is libpq's own.
        unsafe { self.rows_of((self.pq.PQexec)(self.handle, statements.as_ptr())) }
    }

    /// Runs one statement. Its parameters are text.
    pub fn query(&mut self, sql: &[u8], parameters: &[&[u8]], format: Format) -> Result<Vec<Row>> {
        let sql = terminated(sql)?;
        let texts = parameters.iter().map(|text| terminated(text)).collect::<Result<Vec<_>>>()?;
        let values = Vec::from_iter(texts.iter().map(|text| text.as_ptr()));
        // SAFETY: the count is that of `values`, which outlives the call. Null stands for
        // parameters that are all text, with types that the server infers.
        unsafe {
            self.rows_of((self.pq.PQexecParams)(
                self.handle,
                sql.as_ptr(),
                values.len() as c_int,
                ptr::null(),
                values.as_ptr(),
                ptr::null(),
                ptr::null(),
                format as c_int,
            ))
        }
    }

    /// Runs one statement, and passes its rows to `take` as they come, so that none is kept. Once
    /// `is_wanted` says no, the server is asked to cancel the statement.
    pub fn stream(
        &mut self,
        sql: &str,
        is_wanted: &dyn Fn() -> bool,
        mut take: impl FnMut(Row),
    ) -> Result<()> {
        let (pq, handle, sql) = (self.pq, self.handle, terminated(sql.as_bytes())?);
        let (mut outcome, mut is_cancelled) = (Ok(()), false);
        // SAFETY: the handle is live, the statement has no parameters, the socket stays open while
        // it is polled, and each result is libpq's own.
        unsafe {
            let (types, texts, numbers) = (ptr::null(), ptr::null(), ptr::null());
            let sent =
                (pq.PQsendQueryParams)(handle, sql.as_ptr(), 0, types, texts, numbers, numbers, 0);
            ensure!(sent == 1, self.failure());
            (pq.PQsetSingleRowMode)(handle);
            loop {
                while (pq.PQisBusy)(handle) == 1 {
                    let socket = BorrowedFd::borrow_raw((pq.PQsocket)(handle));
                    let ready =
                        poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&POLL_INTERVAL));
                    // A request that arrives before its statement has begun is ignored, so it is repeated.
                    if !is_wanted() && (!is_cancelled || ready == Ok(0)) {
                        is_cancelled = true;
                        let (request, mut message) = ((pq.PQgetCancel)(handle), [0; 256]);
                        (pq.PQcancel)(request, message.as_mut_ptr(), message.len() as c_int);
                        (pq.PQfreeCancel)(request);
                    }
                    if (pq.PQconsumeInput)(handle) != 1 {
                        return outcome.and(Err(self.failure().into()));
                    }
                }
                let result = (pq.PQgetResult)(handle);
                if result.is_null() {
                    return outcome;
                }
                let rows = self.rows_of(result);
                outcome = outcome.and(rows.map(|rows| rows.into_iter().for_each(&mut take)));
            }
        }
    }

    /// Calls a function by its oid, so that no name is looked up, once for each list of arguments.
    /// Arguments and results are in the binary format.
    pub fn call_each<const N: usize>(
        &mut self,
        function: u32,
        calls: impl Iterator<Item = [Vec<u8>; N]>,
    ) -> Result<Vec<Vec<u8>>> {
        // PQfn writes as many bytes as the server says, so the buffer has the maximum length that
        // a server can state. Memory that is never written costs nothing.
        let mut buffer =
            MmapOptions::new().len(c_int::MAX as usize).no_reserve_swap().map_anon()?;
        let call = |arguments: [Vec<u8>; N]| {
            let arguments = arguments.each_ref().map(|bytes| FunctionArgument {
                length: bytes.len() as c_int,
                is_integer: 0,
                bytes: bytes.as_ptr(),
            });
            let mut length: c_int = 0;
            // SAFETY: the arguments outlive the call, and `buffer` holds any length.
            unsafe {
                self.rows_of((self.pq.PQfn)(
                    self.handle,
                    function.cast_signed(),
                    buffer.as_mut_ptr(),
                    &mut length,
                    0,
                    arguments.as_ptr(),
                    N as c_int,
                ))?;
            }
            Ok(buffer[..length.max(0) as usize].to_vec())
        };
        calls.map(call).collect()
    }

    /// # Safety
    ///
    /// `result` is null, or a result of this connection that is not used again.
    unsafe fn rows_of(&mut self, result: Handle) -> Result<Vec<Row>> {
        let pq = self.pq;
        // SAFETY: these functions all accept null, rows and columns are within their counts, and
        // everything is copied before the result is freed.
        unsafe {
            let field = |code| copied((pq.PQresultErrorField)(result, code));
            let value = |row, column| {
                let length = (pq.PQgetlength)(result, row, column) as usize;
                let bytes = (pq.PQgetvalue)(result, row, column);
                ((pq.PQgetisnull)(result, row, column) == 0)
                    .then(|| std::slice::from_raw_parts(bytes, length).to_vec())
            };
            let row = |row| (0..(pq.PQnfields)(result)).map(|column| value(row, column)).collect();
            let rows = match field(DIAG_SQLSTATE).zip(field(DIAG_MESSAGE)) {
                _ if SUCCESSES.contains(&(pq.PQresultStatus)(result)) => {
                    Ok((0..(pq.PQntuples)(result)).map(row).collect())
                }
                Some((sqlstate, message)) => Err(Error::Statement { message, sqlstate }),
                None => Err(self.failure()),
            };
            (pq.PQclear)(result);
            Ok(rows?)
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { (self.pq.PQfinish)(self.handle) }
    }
}
