"""Well-known mistakes in the arguments of particular programs, as data for `rules/known_mistakes.py`.

Each row has the lowercase phrases (separated by "|") of which the output must contain one, a pattern to find in the
command's source, its replacement, and the cause. The phrases also tell a GNU tool from a BSD one. A group named
`existing` must name a file, and one named `missing` must not.
"""

_BSD = "That is BSD syntax, and this is the GNU version."
_GNU = "That is GNU syntax, and this is the BSD version."
_BSD_REJECTION = "illegal option|unrecognized option `|usage: "
_WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
_HOST_ONLY = (
    "not known|unknown host|cannot resolve|could not resolve|name resolution|nxdomain|no whois server",
    r"(?<= )https?://([\w.-]+)\S*",
    r"\1",
    "It takes a host name, not a URL.",
)
_LINE_COUNT = ("cannot open|no such file", r"^(head|tail) (?P<missing>\d+)(?= |$)", r"\1 -n \2", "The count needs -n.")
_TRAILING_LINE_COUNT = (
    "cannot open|no such file",
    r"^(head|tail) (?P<existing>\S+) (?P<missing>\d+)$",
    r"\1 -n \3 \2",
    "The count needs -n.",
)

REWRITES_BY_PROGRAM: dict[str, tuple[tuple[str, str, str, str], ...]] = {
    "ag": (
        ("run ag with -q", r"^ag", "ag -Q", "The pattern is not a regular expression; -Q searches for it as text."),
    ),
    "apt-cache": (
        ("invalid operation", r"apt-cache(?= (?:install|remove|update)\b)", "apt-get", "apt-get does that."),
    ),
    "apt-get": (
        ("invalid operation", r"apt-get(?= (?:search|show|policy|depends)\b)", "apt-cache", "apt-cache does that."),
        ("invalid operation", r"apt-get info\b", "apt-cache show", "apt-cache does that."),
        ("invalid operation", r"apt-get(?= list\b)", "apt", "apt does that."),
    ),
    "base64": (
        ("invalid option -- 'd'", r"(?<= -)D\b", "d", _BSD),
        ("invalid option -- 'b'", r"(?<= -)b", "w", _BSD),
        ("unrecognized option '--break", r"--break", "--wrap", _BSD),
        ("invalid option -- 'o'", r"-i (\S+) -o (?P<missing>\S+)$", r"\1 > \2", _BSD),
        ("invalid option -- w|illegal option -- w", r"(?<= -)w", "b", _GNU),
    ),
    "cargo": (
        (
            "unexpected argument",
            r"^(cargo (?:test|bench)(?: (?!-- )\S+)*?) (--(?:nocapture|no-capture|ignored|exact|show-output"
            r"|include-ignored|test-threads[= ]\d+))((?: (?!-- )\S+)*)$",
            r"\1\3 -- \2",
            "The test binary's options follow --.",
        ),
        ("unexpected argument '-d'", r"^(cargo clippy.*?) (-D )", r"\1 -- \2", "The compiler's options follow --."),
        (
            "as a value, use '-- ",
            r"^(cargo run(?: --release| -q| --bin \S+)*) (?=-(?!- ))",
            r"\1 -- ",
            "The program's options follow --.",
        ),
    ),
    "chmod": (("invalid mode", r"^chmod x(?= )", "chmod +x", "The mode lacks +."),),
    "cp": (
        ("invalid option -- 'c'", r"(?<= )-c(?= )", "--reflink=auto", _BSD),
        ("invalid option -- 'x'", r" -X(?= )", "", _BSD),
    ),
    "date": (
        ("invalid option -- 'v'", r"(?P<offsets>-v ?[+-]\d+[ymwdHMS](?: -v ?[+-]\d+[ymwdHMS])*)", "-d '{}'", _BSD),
        ("no such file", r"(?<= )-(u?)r ?(?P<missing>\d+)(?= |$)", r"-\1d @\2", _BSD),
        ("invalid option -- 'j'", rf"-j ?-?f ['\"]?%s['\"]? ({_WORD})", r"-d @\1", _BSD),
        ("invalid option -- 'j'", rf"-j ?-?f (?=['\"]?%[YF]){_WORD} ({_WORD})", r"-d \1", _BSD),
        ("illegal option", r"(?:-d ?|--date[= ])['\"]?@(\d+)['\"]?", r"-r \1", _GNU),
        ("illegal option", r"(?:-d |--date[= ])['\"]?yesterday['\"]?", "-v-1d", _GNU),
        ("illegal option", r"(?:-d |--date[= ])['\"]?tomorrow['\"]?", "-v+1d", _GNU),
        ("illegal option", r"(?:-d |--date[= ])['\"](\d+) ([dwy]|m(?=onth))\w+ ago['\"]", r"-v-\1\2", _GNU),
        ("invalid date", r"(?<= )(['\"]?)(?=%[a-zA-Z])", r"\1+", "The format starts with +."),
    ),
    "df": (("invalid option -- 'g'", r"(?<= )-g\b", "-BG", _BSD),),
    "dig": (_HOST_ONLY,),
    "docker": (
        (
            "unknown command|not a docker command",
            r"(?<=^docker )(?:list|ls) images\b",
            "images",
            "docker images lists them.",
        ),
        (
            "unknown command|not a docker command",
            r"(?<=^docker )(?:list|ls) containers\b",
            "ps",
            "docker ps lists them.",
        ),
    ),
    "du": (
        ("invalid option -- 'i'", r"(?<= )-I ", "--exclude=", _BSD),
        ("invalid option -- 'a'", r"(?<= )-A\b", "--apparent-size", _BSD),
        ("invalid option -- 'g'", r"(?<= )(-\w*)g\b", r"\1BG", _BSD),
        ("unrecognized option '--depth", r"--depth", "--max-depth", "The option is --max-depth."),
        (_BSD_REJECTION, r"--max-depth[= ]", "-d ", _GNU),
    ),
    "find": (
        ("unknown predicate `-e'", r"-E ((?:[^\s-]\S* )+)", r"\1-regextype posix-extended ", _BSD),
        ("unknown predicate `-x'", r"-x ((?:[^\s-]\S*(?: |$))+?)(?=-|$)", r"\1-xdev ", _BSD),
        ("paths must precede", r"-depth (\d+)", r"-mindepth \1 -maxdepth \1", _BSD),
        ("invalid mode", r"-perm \+", "-perm /", _BSD),
        ("invalid argument", r"-([acm])time ([+-]?\d+)d\b", r"-\1time \2", _BSD),
        ("invalid argument", r"-([acm])time ([+-]?\d+)m\b", r"-\1min \2", _BSD),
        ("illegal option", r"^find(?= -[a-z]{3})", "find .", _GNU),
        ("missing argument to `-exec", r"(-exec(?:dir)? .*\{\}(?: [^\s;+\\]+)*)$", r"\1 \\;", "-exec ends with \\;."),
        (
            "no such file",
            r"^find (\.|~) (?P<missing>'[^'/]+'|\"[^\"/]+\")$",
            r"find \1 -name \2",
            "A pattern needs -name.",
        ),
    ),
    "go": (
        (
            "is not in std|is not in goroot",
            r"^go (run|build) (?P<existing>\w[\w/-]*)$",
            r"go \1 ./\2",
            "A local package starts with ./.",
        ),
        (
            "is not in std|is not in goroot",
            r"^go (run|build) (?P<missing>main)(?= |$)",
            r"go \1 \2.go",
            "The file name lacks .go.",
        ),
    ),
    "head": (_LINE_COUNT, _TRAILING_LINE_COUNT),
    "host": (_HOST_ONLY,),
    "javac": (("class names, '", r"(?<= )(?P<missing>[A-Z]\w*)$", r"\1.java", "javac takes a file name."),),
    "ln": (
        (
            "hard link not allowed for directory|is a directory",
            r"^ln(?= [^-])",
            "ln -s",
            "A directory needs a symbolic link.",
        ),
        ("invalid option -- 'h'", r"(?<= )(-\w*)h", r"\1n", _BSD),
    ),
    "ls": (
        ("option requires an argument -- 't'|invalid tab size", r"(?<= )(-\w+)T\b", r"\1 --full-time", _BSD),
        ("unrecognized option `--color|illegal option -- -", r"--color(?:=\w+)?", "-G", _GNU),
    ),
    "mktemp": (("too few x's", r"(?<= )(\w[\w.-]*)$", r"\1.XXXXXX", _BSD),),
    "nslookup": (_HOST_ONLY,),
    "ping": (_HOST_ONLY,),
    "scp": (("no such file", r"(?<= )-p(?= (?P<missing>\d+) )", "-P", "scp takes the port with -P."),),
    "sed": (
        ("can't read|unknown command|no input files", r"(?<= )(-\w*i) (?:''|\"\")(?= )", r"\1", _BSD),
        ("unknown command: `.'", r"(?<= )-i (['\"]?)(\.\w+)\1(?= )", r"-i\2", _BSD),
        (
            "unterminated `s' command|unterminated substitute in",
            r"(?<= )(['\"]?)([\d,$]*s([/|#:,@_])(?:\\.|(?!\3)[^\\'\"])+\3(?:\\.|(?!\3)[^\\'\"])*?)\1(?= |$)",
            r"\1\2\3\1",
            "The s command lacks its closing delimiter.",
        ),
        ('sed: 1: "|may not be used with stdin', r"(?<= )-i(?= (?!''|\"\"))", "-i ''", _GNU),
    ),
    "ssh": (
        ("could not resolve hostname", r"(?<= )([\w.@-]+):(\d+)(?= |$)", r"-p \2 \1", "ssh takes the port with -p."),
    ),
    "stat": (
        (
            "file system information|invalid option",
            rf"(?<= )-(L?)f( ?)(?P<bsd_format>(?=\S*%|['\"].*%){_WORD})",
            r"-\1c\2{}",
            _BSD,
        ),
        ("invalid option -- 'x'", r" -x(?= )", "", _BSD),
        ("illegal option", rf"(?:-c ?|--format[= ])(?P<gnu_format>{_WORD})", "-f {}", _GNU),
    ),
    "sysctl": (("cannot stat /proc/sys/hw", r"^sysctl -n hw\.(?:n|logical)cpu$", "nproc", _BSD),),
    "tail": (("invalid option -- 'r'", r"^tail -r(?= [^-]|$)", "tac", _BSD), _LINE_COUNT, _TRAILING_LINE_COUNT),
    "tar": (
        (
            "not found in archive",
            r"^(tar -?\w*x\w* \S+) (?P<existing>[^\s-]\S*)$",
            r"\1 -C \2",
            "The destination needs -C.",
        ),
        ("unrecognized option", r" --(?:disable-copyfile|no-mac-metadata)", "", _BSD),
    ),
    "top": (
        ("unrecognized field name", r"-o (?:cpu)\b", "-o %CPU", _BSD),
        ("unrecognized field name", r"-o (?:mem|rsize)\b", "-o %MEM", _BSD),
        ("invalid option -- 'l'|unknown option 'l'", r"-l ?(\d+)", r"-b -n \1", _BSD),
    ),
    "tr": (("extra operand", r" (?P<existing>[^\s<]+)$", r" < \1", "tr reads only standard input."),),
    "traceroute": (_HOST_ONLY,),
    "unzip": (
        (
            "filename not matched",
            r"^(unzip (?:-\w+ )*\S+) (?P<existing>[^\s-]\S*)$",
            r"\1 -d \2",
            "The destination needs -d.",
        ),
    ),
    "whois": (_HOST_ONLY,),
    "xargs": (("invalid option -- 'j'", r"(?<= )-J", "-I", _BSD),),
}
