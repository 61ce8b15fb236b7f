//! What Sayso knows of Python's standard library.

use crate::code::parsed::calls::Known;
use crate::code::parsed::lists;

const KNOWN: &[(Known, &str)] = &[
    (Known::Open, "open io.open codecs.open"),
    (Known::MakeDirectory, "os.mkdir os.makedirs"),
    (Known::Delete, "os.remove os.unlink os.rmdir"),
    (Known::DeleteTree, "shutil.rmtree"),
    (Known::Move, "os.rename os.replace shutil.move"),
    (Known::Copy, "shutil.copy shutil.copy2 shutil.copyfile shutil.copytree"),
    (Known::Read, "dotenv.load_dotenv dotenv.dotenv_values"),
    (Known::Walk, "os.walk os.scandir"),
    (Known::Names, "os.listdir"),
    (Known::Glob, "glob.glob glob.iglob"),
    (Known::Shell, "os.system os.popen subprocess.getoutput subprocess.getstatusoutput"),
    (Known::Words, "subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen"),
    (Known::ChangeDirectory, "os.chdir"),
    (Known::Print, "print pprint.pprint sys.stdout.write"),
    (Known::Connect, "sqlite3.connect"),
    (Known::NewPath, "pathlib.Path"),
    (Known::Join, "os.path.join"),
    (Known::Resolve, "os.path.abspath os.path.realpath"),
    (Known::Parent, "os.path.dirname"),
    (Known::ExpandUser, "os.path.expanduser"),
    (Known::Home, "pathlib.Path.home"),
    (Known::WorkingDirectory, "os.getcwd pathlib.Path.cwd"),
    (Known::ToText, "str os.fspath"),
    (Known::Collect, "sorted list tuple set reversed"),
    (Known::Convert, "dict json.dumps"),
    (Known::Split, "shlex.split"),
    (Known::Variable, "os.getenv"),
    (Known::Environment, "os.environ"),
    (Known::OwnFile, "__file__"),
];

pub(super) fn known(name: &str) -> Option<Known> {
    Known::among(KNOWN, name)
}

/// The members of each module that only compute, with the built-ins under no module. None of them takes a path to
/// open, runs a string as code, or returns an object whose [`ATTRIBUTES`] do.
const PURE: &[(&str, &str)] = &[
    (
        "",
        "abs all any ascii bin bool bytearray bytes callable chr complex dict dir divmod enumerate exit filter float \
         format frozenset hash hex id input int isinstance iter len list map max min next oct ord pow print quit range \
         repr reversed round set slice sorted str sum tuple zip __name__ Exception AssertionError AttributeError \
         EOFError FileNotFoundError ImportError IndexError IOError KeyError ModuleNotFoundError \
         OSError RuntimeError StopIteration \
         SyntaxError SystemExit TypeError UnicodeDecodeError UnicodeError ValueError ZeroDivisionError",
    ),
    ("ast", "dump literal_eval parse unparse walk AsyncFunctionDef Call ClassDef FunctionDef Import ImportFrom Name"),
    ("base64", "b16decode b16encode b32decode b32encode b64decode b64encode urlsafe_b64decode urlsafe_b64encode"),
    ("binascii", "crc32 hexlify unhexlify"),
    ("bisect", "bisect bisect_left bisect_right insort"),
    ("collections", "Counter OrderedDict defaultdict deque namedtuple"),
    ("copy", "copy deepcopy"),
    ("csv", "DictReader DictWriter reader writer"),
    ("datetime", "UTC date datetime time timedelta timezone"),
    ("decimal", "Decimal ROUND_HALF_EVEN ROUND_HALF_UP"),
    ("difflib", "SequenceMatcher get_close_matches ndiff unified_diff"),
    ("fnmatch", "filter fnmatch"),
    ("fractions", "Fraction"),
    ("functools", "reduce"),
    ("glob", ""),
    ("hashlib", "blake2b md5 sha1 sha224 sha256 sha384 sha512"),
    ("heapq", "heapify heappop heappush nlargest nsmallest"),
    ("html", "escape unescape"),
    ("importlib", ""),
    ("importlib.metadata", "PackageNotFoundError version"),
    ("io", "BytesIO StringIO"),
    (
        "itertools",
        "accumulate chain combinations count cycle groupby islice pairwise permutations product repeat zip_longest",
    ),
    ("json", "JSONDecodeError JSONDecoder dump dumps load loads"),
    (
        "math",
        "acos asin atan atan2 ceil comb cos degrees e exp fabs factorial floor fsum gcd hypot inf isclose isfinite \
         isinf isnan isqrt lcm log log10 log2 nan pi pow prod radians sin sqrt tan tau trunc",
    ),
    ("os", "cpu_count fspath getcwd linesep name sep urandom"),
    (
        "os.path",
        "abspath basename dirname exists expanduser getmtime getsize isabs isdir isfile islink join normpath realpath \
         relpath split splitext",
    ),
    ("pathlib", ""),
    ("platform", "machine python_implementation python_version system"),
    ("pprint", "pformat pprint"),
    ("random", "choice choices gauss randint random randrange sample seed shuffle uniform"),
    (
        "re",
        "A ASCII DOTALL I IGNORECASE M MULTILINE S VERBOSE X compile error escape findall finditer fullmatch match \
         search split sub subn",
    ),
    ("secrets", "choice token_bytes token_hex token_urlsafe"),
    ("shlex", "join quote split"),
    ("shutil", ""),
    ("statistics", "fmean mean median mode pstdev quantiles stdev variance"),
    ("string", "ascii_letters ascii_lowercase ascii_uppercase digits hexdigits punctuation"),
    ("struct", "calcsize pack unpack unpack_from"),
    ("sys", "argv executable exit maxsize platform prefix stderr stdin stdout version version_info"),
    ("textwrap", "dedent fill indent shorten wrap"),
    ("time", "ctime gmtime localtime monotonic perf_counter sleep strftime time time_ns"),
    ("tomllib", "TOMLDecodeError load loads"),
    ("unicodedata", "category name normalize"),
    ("urllib", ""),
    ("urllib.parse", "parse_qs parse_qsl quote quote_plus unquote unquote_plus urlencode urljoin urlparse urlsplit"),
    ("uuid", "UUID uuid4"),
    ("yaml", "YAMLError dump safe_dump safe_load safe_load_all"),
];

/// The attributes that only compute, on any object that proven code can get hold of. A file's `write` is here because
/// its `open` is the finding. `replace`, `copy` and `format` are not: see the proof.
pub(super) const ATTRIBUTES: &str = "\
    add append args as_posix astimezone bit_length body buffer capitalize casefold center clear close colno count \
    date day days decode denominator difference digest discard elements encode end endswith exists expandtabs extend \
    fieldnames find findall finditer flush fragment from_bytes from_iterable fromhex fromisoformat fromkeys \
    fromtimestamp fullmatch get getvalue group groupdict groups hex hexdigest hostname hour id index insert \
    intersection is_dir is_file is_integer is_symlink isalnum isalpha isascii isdigit islower isnumeric isoformat \
    isspace issubset isupper items join joinpath keys lineno ljust lower lstrip major maketrans match micro minor \
    minute month most_common msg name netloc now numerator parent parents partition parts path pop popitem popleft \
    port pos quantize query ratio raw_decode read readline readlines relative_to remove removeprefix removesuffix \
    resolve reverse rfind rindex rjust rpartition rsplit rstrip scheme search second seconds seek setdefault sort \
    span split splitlines st_mode st_mtime st_size start startswith stat stem strftime strip strptime sub subn \
    suffix tell timestamp title to_bytes today total total_seconds translate truncate union update upper utc \
    utcfromtimestamp utcnow value values weekday with_name with_suffix write writeheader writelines writerow \
    writerows year zfill";

/// The built-ins that reach past [`PURE`]. A variable of such a name may still be the built-in when it is used.
pub(super) const POWERFUL: &str = "breakpoint classmethod compile copyright credits delattr eval exec getattr globals \
    hasattr help license locals memoryview object open property setattr staticmethod super type vars";

pub(super) fn is_module(name: &str) -> bool {
    !name.is_empty() && PURE.iter().any(|(module, _)| *module == name)
}

/// Whether a dotted name is a member of [`PURE`], or an attribute of one.
pub(super) fn is_pure(name: &str) -> bool {
    PURE.iter().any(|(module, members)| {
        let rest = if module.is_empty() {
            Some(name)
        } else {
            name.strip_prefix(module).and_then(|rest| rest.strip_prefix('.'))
        };
        let mut names = rest.into_iter().flat_map(|rest| rest.split('.'));
        names.next().is_some_and(|member| lists(members, member)) && names.all(|attribute| lists(ATTRIBUTES, attribute))
    })
}

/// What may be printed of any module, since it says which module that is and nothing of its data.
pub(super) const ABOUT_A_MODULE: &str = "__all__ __doc__ __file__ __name__ __path__ __version__ VERSION version";

/// Whether a module is the project's or a package's, so that importing it runs code that the project's tests would.
pub(super) fn is_installed(module: &str) -> bool {
    /// These act when they are imported, or are imported only to do something that is not followed.
    const ACTIVE: &str = "antigravity ctypes idlelib this turtle webbrowser";
    let top = module.split('.').next().unwrap_or_default();
    let is_plain = module.split('.').all(|name| !name.is_empty() && name != "__main__")
        && module.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
    is_plain && !lists(ACTIVE, top) && (!is_standard(top) || top == "pytest")
}

/// Whether a module is surely none of the project's.
pub(super) fn is_standard(module: &str) -> bool {
    const OTHERS: &str = "__future__ abc argparse asyncio contextlib dataclasses enum logging multiprocessing pytest \
                          socket sqlite3 subprocess tempfile threading typing unittest warnings";
    let top = module.split('.').next().unwrap_or_default();
    is_module(top) || lists(OTHERS, top)
}
