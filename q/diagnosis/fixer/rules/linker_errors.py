"""A C or C++ program that does not link, because a well-known library is missing from the command."""

from __future__ import annotations

import re

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand

_SYMBOL_PATTERN_BY_OPTION = {
    "-lm": r"c?(?:a?(?:sin|cos|tan)h?|atan2|sincos|sqrt|cbrt|pow|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|floor|ceil"
    r"|l{0,2}round|trunc|l{0,2}rint|nearbyint|fmod|remainder|fabs|fm(?:in|ax|a)|fdim|hypot|erfc?"
    r"|[lt]gamma|nextafter)[fl]?|cabs|carg",
    "-pthread": r"pthread_\w+|sem_(?:init|wait|post|open|destroy)",
    "-fopenmp": r"omp_[gs]et_\w+|GOMP_\w+",
    "-ldl": r"dl(?:open|sym|close|error)",
    "-lrt": r"shm_(?:open|unlink)|mq_\w+|timer_(?:create|settime)|aio_\w+",
    "-lz": r"zlibVersion|(?:de|in)flate\w*|(?:un)?compress(?:2|Bound)?|crc32|adler32"
    r"|gz(?:open|read|write|close|gets)\w*",
    "-lcrypt": r"crypt(?:_r|_gensalt)?",
    "-lssl": r"SSL_\w+|TLS_\w+|OPENSSL_init_ssl",
    "-lcrypto": r"(?:EVP|BIO|BN|RSA|AES|ERR|RAND|PEM|X509|CRYPTO|OpenSSL)_\w+|(?:SHA\d+|MD5|HMAC)(?:_\w+)?",
    "-lcurl": r"curl_\w+",
    "-lsqlite3": r"sqlite3_\w+",
    "-lpq": r"PQ[a-z]\w+",
    "-lncurses": r"initscr|endwin|stdscr|(?:mv)?w?(?:printw|getch|addch|addstr|refresh|clear|move)"
    r"|cbreak|noecho|keypad",
    "-lreadline": r"readline|add_history|rl_\w+",
    "-lpng": r"png_\w+",
    "-ljpeg": r"jpeg_\w+",
    "-lbz2": r"BZ2_\w+",
    "-llzma": r"lzma_\w+",
    "-lzstd": r"ZSTD_\w+",
    "-luuid": r"uuid_(?:generate|parse|unparse)\w*",
    "-lgmp": r"__gmp\w+",
    "-lyaml": r"yaml_(?:parser|emitter|get)_\w+",
    "-lexpat": r"XML_\w+",
    "-lxml2": r"xml[A-Z]\w+",
    "-lffi": r"ffi_\w+",
    "-lpcap": r"pcap_\w+",
    "-lresolv": r"(?:__)?(?:ns_(?:initparse|parserr)|b64_(?:ntop|pton))|inet_net_(?:pton|ntop)",
    "-lSDL2": r"SDL_\w+",
    "-lX11": r"X(?:Open|Close)Display|XCreate\w+|XMapWindow|XNextEvent|XFlush|XSelectInput",
}
_CXX_COMPILERS = {"gcc": "g++", "cc": "c++", "clang": "clang++"}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    pattern = r"undefined reference to [`'‘]([^'’\n]+)|undefined symbol: (.+)|\"_?(.+)\", referenced from"
    symbols = {"".join(groups).partition("@")[0] for groups in re.findall(pattern, failure.output)}
    program_word, last_word = command.words[0], command.words[-1]
    is_compiler = re.fullmatch(r"(?:.+-)?(?:g?cc|[gc]\+\+|clang(?:\+\+)?)(?:-[\d.]+)?", command.program_name)
    if not symbols or not is_compiler or not last_word.typed:
        return None
    compiler = _CXX_COMPILERS.get(program_word.raw)
    if compiler and any(symbol.startswith(("std::", "operator new", "__gxx_", "__cxa_")) for symbol in symbols):
        return failure.replace_span(f"C++ is linked with {compiler}.", program_word.start, program_word.end, compiler)
    options_by_symbol = {symbol: _find_option(symbol) for symbol in symbols}
    if not all(options_by_symbol.values()):
        return None
    options = [option for option in _SYMBOL_PATTERN_BY_OPTION if option in options_by_symbol.values()]
    # The linker ignores a library that precedes the files that use it, so such an option moves to the end.
    arguments = [word.raw for word in command.words[1:] if word.typed and word.text not in options] + options
    if arguments == [word.raw for word in command.words[1:]]:
        return None
    cause = f"{min(symbols)} needs {options_by_symbol[min(symbols)]} after the source files."
    return failure.replace_span(cause, program_word.end, last_word.end, " " + " ".join(arguments))


def _find_option(symbol: str) -> str | None:
    return next(
        (option for option, pattern in _SYMBOL_PATTERN_BY_OPTION.items() if re.fullmatch(pattern, symbol)), None
    )
