"""The classes of destructive effect, and the kinds of program that every classification starts from."""


class Effect:
    """Each value completes the sentence "This command ..."."""

    DELETES_FILES = "deletes files"
    OVERWRITES_FILE = "overwrites a file"
    EDITS_IN_PLACE = "rewrites files in place"
    MIRRORS = "deletes files to mirror a directory"
    WRITES_DEVICE = "erases a disk or device"
    DISCARDS_CHANGES = "discards uncommitted changes"
    REWRITES_HISTORY = "rewrites or deletes history"
    REWRITES_REMOTE_HISTORY = "overwrites history on the remote"
    DELETES_REF = "deletes or overwrites a branch or tag"
    DELETES_DATA = "deletes database contents"
    OVERWRITES_DATA = "overwrites database contents"
    DELETES_BACKUPS = "deletes backups or snapshots"
    DELETES_CONTAINERS = "deletes containers, images or volumes"
    DESTROYS_RESOURCES = "destroys cloud or cluster resources"
    DELETES_REMOTE_DATA = "deletes remote data"
    DELETES_ACCOUNT = "deletes a user, group or key"
    REPLACES_CONFIGURATION = "replaces or deletes a whole configuration"
    CHANGES_PERMISSIONS = "changes permissions recursively"
    EXPOSES_SYSTEM_FILE = "removes all permissions or all protection from a system path"
    RUNS_DOWNLOADED_CODE = "runs downloaded or encoded code"
    STOPS_SYSTEM = "stops the machine or all of its processes"
    INFERRED_DELETION = "appears to delete data"
    NESTED_TOO_DEEPLY = "is nested too deeply to check"


def split_names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# The arguments of these programs are data, never a subcommand, a statement or a command to run.
INERT_PROGRAMS = split_names("""
    : [ [[ ack ag alias apropos base64 basename bat black blkid bzip2 cal case cat cc cd clang clear cmp code column
    comm cut date declare df diff dig dirname du echo egrep emacs eslint export eza false fgrep file for free g++ gcc
    getent getfacl grep gunzip gzip head hexdump host htop id info javac jest jq less ll local locate
    logger ls lsblk lsof man md5sum mkdir mktemp mocha more mypy nano nl notify-send nslookup nvim od open paste pgrep
    ping prettier printenv printf ps pushd pwd pytest read readlink realpath rg rspec ruff rustc say seq set sha256sum
    shellcheck sleep ss stat strings tac tail test tldr top touch tr tree true tsc type uname uniq unset unxz vi vim
    vitest wc whatis whereis which whoami xdg-open xxd xz zcat zgrep command ssh-keygen ssh-add unittest
""")
NONDESTRUCTIVE_GIT_SUBCOMMANDS = split_names("""
    add blame cherry-pick clone commit config describe diff fetch grep help init log ls-files merge pull remote
    rev-parse revert show status
""")
SHELLS = split_names("sh bash zsh dash ksh ash fish csh tcsh")
INTERPRETERS = split_names("python pypy node nodejs deno bun perl ruby php lua pwsh")
