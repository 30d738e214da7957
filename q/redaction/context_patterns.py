"""Fixed syntaxes in which any value is a secret: URLs, HTTP headers, SQL statements and credential files."""

from __future__ import annotations

import re
from collections.abc import Iterator

from q.redaction.decoded_views import Span, find_lines_containing
from q.redaction.triggers import TriggerIndex
from q.redaction.values import QUOTED, is_placeholder, looks_like_password

_VALUE = rf"""(?:{QUOTED}|(?P<secret>[^\s"'`]{{1,2000}}))"""
_AUTHORIZATION = (
    r"(?i)authorization(?:[\"']?\]?[ \t]*+[:=][ \t]*+\[?[\"']?|[\"'], b?[\"'])"
    r"(?:(?:basic|bearer|token|apikey) |(?:\w++ )?(?!AWS4-)(?=\S{0,99}\d))"
)
_WEBHOOK = (
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
    r"|webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch)"
)
_URL_PASSWORD = r"(?!(?:pass(?:word)?|PASS(?:WORD)?)@)"  # documentation's `user:password@host`
_ORACLE_OPTIONS = r"(?:\S{0,40}+ (?>(?:(?:-\w++|target|auxiliary|catalog|userid=) ?){0,8}))?"
_ORACLE_LOGIN = r"""["']?[A-Za-z][\w#$]{0,40}+/"?(?P<secret>[^\s@"'/]{1,200}+)"?"""

# A pattern is applied to the lines that contain its first trigger, if the text contains all of its triggers.
_LINE_PATTERNS = (
    (
        ("@", "://"),
        rf"://[^\s/:]{{0,200}}+:(?!\d+[/?]){_URL_PASSWORD}"
        rf"(?P<secret>[^\s\"']{{1,500}}?)@(?!sha256:)(?![^\s@/\"']{{0,200}}+@)",
    ),
    (
        ("@", "://"),
        rf"(?:sql|postgres|redis|mongodb|amqp)[\w+]{{0,20}}://\w{{0,99}}+:(?!\d+/){_URL_PASSWORD}"
        rf"(?P<secret>[^\s\"',;?]{{1,200}})@",
    ),
    (("@", "://"), r"://(?P<secret>[\w-]{32,500}+)(?::|:x-oauth-basic)?@"),
    (("_auth=",), r"_AUTH=[\"']?[\w.@-]{1,200}+[:/](?!/)(?P<secret>[^\s\"']+)"),
    (("bundle_",), r"\bBUNDLE_\w{1,100}+(?:=|: )[\"']?(?P<secret>[\w%.-]++:(?!/)[^\s\"']{8,})"),  # a gem server's login
    (("pin",), r"(?i)(?<![a-z])pin(?:_?code)?[\"']? ?[:=] ?[\"']?(?P<secret>\d{4,8})(?![\w.])"),
    (("@tcp(",), r":(?P<secret>[^\s:\"']{1,200})@tcp\("),
    (("hook", ".com/"), rf"{_WEBHOOK}/(?P<secret>[\w/@-]{{14,}})"),
    *(
        ((host,), rf"{re.escape(host)}/(?:ws/)?(?:v\d/)?(?P<secret>[\w-]{{20,}})")
        for host in ("infura.io", "alchemy.com", "quiknode.pro")
    ),
    (("rtmp",), r"rtmps?://[^\s/]++/\w++/(?=\S{0,40}\d)(?P<secret>[\w-]{20,})"),  # a stream key
    ((":25000/",), r":25000/(?P<secret>[0-9a-f]{32}(?:/\w+)?)"),  # MicroK8s
    ((":aa",), r"(?<!\d)\d{8,10}:(?P<secret>AA[\w-]{32,})"),  # a Telegram bot
    (("authorization",), rf"{_AUTHORIZATION}(?P<secret>[\w.~+/=:|-]{{8,}}+)(?![(\[])"),
    (("bearer ",), r"(?i)\bbearer (?=[\w.~+/=-]{0,200}\d)(?P<secret>[\w.~+/=|-]{16,})"),
    (("cookie",), r"(?i)\bcookie[\"']?:[ \t]*+\[?[\"']?(?P<secret>[\w.-]++=[^\r\n\"']+)"),
    (("auth plain ",), r"AUTH PLAIN (?P<secret>[A-Za-z0-9+/]{12,}=*)"),  # SMTP
    (('"auth" ',), r'"(?i:auth)" (?:"[^"]{1,100}+" )?"(?P<secret>[^"(]{1,200})"\r?$'),  # Redis MONITOR
    # Oracle's `user/password@service`: after one of its programs, or before an address in its syntax.
    *(
        ((trigger,), rf"(?i:{trigger}){_ORACLE_OPTIONS}{_ORACLE_LOGIN}")
        for trigger in ("sqlplus", "oracle:thin:", "expdp", "impdp", "sqlldr", "rman ", "dgmgrl", "sql> conn")
    ),
    *(((trigger,), rf"(?<![\w/.:@-]){_ORACLE_LOGIN}(?={re.escape(trigger)})") for trigger in ("@//", "@(")),
    ((":1521",), rf"(?<![\w/.:@-]){_ORACLE_LOGIN}(?=@[\w.-]++:1521)"),
    ((":5432:",), r"(?m)^[\w.*-]++:5432:[\w*-]++:[\w.@-]++:(?P<secret>\S+)"),  # .pgpass
    ((":*:",), r"(?m)^[\w.*-]++:(?:\d{4,5}|\*):\*:[\w.@-]++:(?P<secret>\S+)"),
    (("$",), r"(?<![\w$])\$(?:[156y]|2[abxy]|apr1)\$(?P<secret>[\w./$=]{20,})"),  # crypt(3) password hashes
    (("temporary password",), r"temporary password is generated for \S++ (?P<secret>\S+)"),
    ((" key ",), r"\b(?:isakmp|tacacs-server|radius-server) key (?:\d )?(?P<secret>\S+)"),  # Cisco IOS
    (("mnemonic",), r"(?i)mnemonic\W{1,8}(?P<secret>(?:[a-z]{3,8} ){11,23}[a-z]{3,8})\b"),  # a wallet's seed
    ((" on ", " >"), r"(?:(?m:^)user|(?i:setuser)) \S++ on (?:\S++ ){0,5}?>(?P<secret>\S+)"),  # a Redis ACL
    (("community",), r"(?:snmp-server community|\br[ow]community6?) (?!public\b)(?P<secret>\S+)"),
    *(
        ((trigger,), rf"""(?i:{re.escape(trigger)})["'][^\s"']{{1,200}}+["'], ?{QUOTED}\)""")
        for trigger in ("auth=(", "auth(", "login(", "networkcredential(", "plaincredentials(")
    ),
    (
        ("echo ", "|"),
        rf"\becho (?:-n )?(?!y ){_VALUE} ?\| ?"
        r"(?:sudo -S|[^\n|]{0,200}(?:--password-stdin|--with-token|passwd --stdin|secrets? (?:create|set|versions)))",
    ),
    (("chpasswd",), r"""\becho ["']?[\w.-]++:(?P<secret>[^\s"']{1,200}+)["']? ?\| ?(?:sudo )?chpasswd"""),
    # In a variable's value, as `env` prints it, a quote is an ordinary character.
    (("password=",), r"""(?m)^[A-Z_\d]{0,100}PASSWORD=(?P<secret>[^\s"'`$]++["'`]\S+)$"""),
    *(
        ((f"{name}=",), rf"(?i)[?&](?:x-amz-|x-goog-)?{name}=(?P<secret>[\w%.~+/=-]{{16,}})")
        for name in ("sig", "signature", "auth", "key", "code")
    ),
    (("define(",), rf"""define\( ?["']\w{{0,100}}(?:PASSWORD|SECRET|_KEY|_SALT)["'], *+{QUOTED}"""),
    (("password '",), rf"(?:PASSWORD|(?i:(?:with|encrypted|login) password)) {QUOTED}"),
    (("password", "n'"), rf"PASSWORD ?= ?N{QUOTED}"),  # Transact-SQL
    (("password('",), rf"= ?PASSWORD\({QUOTED}\)"),
    (
        ("identified by ",),
        r"(?:IDENTIFIED BY|(?i:user \w++ identified by)) (?!(?i:password|values|random)\b)"
        r"(?P<secret>[\w#$]{3,}+)",
    ),
    (("identified ",), rf"(?i:identified (?:with \w+ )?by) {QUOTED}"),
)
_USER_NAME = r"[A-Za-z][\w.@\\-]{0,60}+"
_PASSWORD = r"""(?P<secret>[^\s"'`]{6,200}+)"""
# In these syntaxes other values occur too, so the value must look like a password. Any one trigger suffices.
_LOGIN_PATTERNS = (
    # A one-letter password option of any program: after a user option, or before one.
    (
        (" -u ", " /u"),
        rf"""(?i) [-/]u(?:ser(?:name)?)?[ :]\S++(?: \S++){{0,12}}? (?:-[pw] |/p(?:ass)?[ :])["']?{_PASSWORD}""",
    ),
    ((" -u ", " --user"), rf"""(?i) -p ["']?{_PASSWORD}(?=["']?(?: \S++){{0,12}}? (?:-u|--user(?:name)?)[ =])"""),
    ((" --user",), rf"""(?i) --user(?:name)?[ =]\S++(?: \S++){{0,12}}? -p ["']?{_PASSWORD}"""),
    ((" -u",), rf""" -U\S{{1,60}}+ -P["']?{_PASSWORD}"""),
    (("<<<",), rf"""(?:(?i:pass)|kinit|login|sudo -S)[^<\n]{{0,200}}+<<< ?["']?{_PASSWORD}"""),
    ((" /p ",), rf""" /p ["']?{_PASSWORD}"""),
    ((" /user:",), rf"""(?i) /user:\S++ (?!/)["']?{_PASSWORD}"""),  # net use
    (("net use ",), rf"""(?i)net use (?:\S++ )?\\\\\S++ (?!/)["']?{_PASSWORD}"""),
    # `user:password` and `user / password` after a word that introduces a login.
    (
        (" -a ", " -u ", "-user", "auth", "login", "cred"),
        rf"""(?i)(?: -u|(?:http|xh)s? -a|-user|auth|login|creds|credentials)"""
        rf"""(?:[ =]|: ++)["']?{_USER_NAME}(?::| / )(?!/){_PASSWORD}""",
    ),
    (("]:",), rf"^\[[\w.-]++\]:\d++\s++{_USER_NAME}:{_PASSWORD}"),  # Postfix's sasl_passwd
    (("login=",), rf"""[._]login=["']?{_PASSWORD}"""),  # a token in place of a user name
    ((" using ",), rf"""(?i)\buser \w++ using ["']?{_PASSWORD}"""),  # Db2
    (('send "',), r"""\bsend "(?P<secret>[^\s"\\]{6,200}+)\\[rn]"""),  # expect
    (("@",), r"""(?<![\w.:/@{-])[\w.-]{1,60}+:(?P<secret>[^\s"'`@:/]{6,200}+)@(?!sha\d)[A-Za-z\d][\w-]*+[.:/]"""),
    # The last argument of a call that logs in, and of a protocol's command that does.
    (
        ("auth(", "login(", "credentials(", "credential(", "authenticate("),
        rf"""(?i:auth|login|credentials?|authenticate)\((?>(?:[^,()\n]{{1,100}}+, ?){{0,3}})["']{_PASSWORD}["']\)""",
    ),
    (("auth ", "login "), r"""(?:"AUTH(?: \w++(?= ))?|^(?:\W*+\w{1,8}+ )?LOGIN \S++) "?(?P<secret>[^\s"\\]{6,200}+)"""),
)
# These span lines, and are applied to the whole of a text that contains their triggers.
_MULTILINE_PATTERNS = (
    (("USER ", "PASS "), r"\bUSER \S++\r?\n(?:[^\n]{0,200}+\n)?[^\n]{0,40}?\bPASS (?P<secret>\S+)"),  # FTP and POP3
    (("machine ", "password "), r"\bmachine \S++\s++login \S++\s++password (?P<secret>\S+)"),  # .netrc
    (("Password",), r"(?P<secret>\d{6}(?<![\d-]\d{6})(?:-\d{6}){7})\b"),  # BitLocker
    # `set -x` prints each command of a pipeline on its own line.
    (("+ echo ", "--password-stdin"), rf"\+ echo (?:-n )?{_VALUE}\r?\n[^\n]{{0,300}}--password-stdin"),
)


def find_context_secrets(index: TriggerIndex) -> Iterator[Span]:
    text, folded_text = index.text, index.folded_text
    for triggers, pattern in _LINE_PATTERNS:
        if triggers[0] in folded_text and all(map(folded_text.__contains__, triggers[1:])):
            for start, end in find_lines_containing(triggers[:1], folded_text):
                yield from _get_value_spans(re.compile(pattern).finditer(text, start, end))
    for triggers, pattern in _LOGIN_PATTERNS:
        for start, end in find_lines_containing(triggers, folded_text):
            for login in re.finditer(pattern, text[start:end]):
                if looks_like_password(login["secret"]):
                    yield start + login.start("secret"), start + login.end("secret")
    for triggers, pattern in _MULTILINE_PATTERNS:
        if all(map(text.__contains__, triggers)):
            yield from _get_value_spans(re.finditer(pattern, text))


def _get_value_spans(matches: Iterator[re.Match[str]]) -> Iterator[Span]:
    for match in matches:
        group = "secret" if match.groupdict().get("secret") else "quoted"
        if not is_placeholder(match[group]):
            yield match.span(group)
