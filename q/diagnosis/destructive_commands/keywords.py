"""Infer a destructive effect from subcommand, option and program names, which works for unknown programs too."""

from __future__ import annotations

import os
import re

from q.diagnosis.destructive_commands.catalog import Effect, split_names
from q.shell_integration.shell_parser import SimpleCommand

_MAX_SUBCOMMAND_DEPTH = 8
_DESTRUCTIVE_VERBS = split_names("""
    del delete deletefile deletion deregister destroy drop dropall dropdb erase expunge flushall flushdb nuke obliterate
    prune purge rb remove rimraf rm rmi rmr shred teardown terminate truncate undefine undeploy uninstall unpublish wipe
""")
# These verbs are destructive only when they apply to one of the nouns below, as in `db:reset` or `migrate down`.
_AMBIGUOUS_VERBS = split_names("clear downgrade empty flush fresh recreate reset restore revert rollback undo")
_DATA_NOUNS = split_names("""
    bucket cluster collection data database db ecto factory index migrate migration migrations pg queue redis schema
    site storage table tables topic volume
""")
_MIGRATION_NOUNS = split_names("migrate migration migrations")
# What follows one of these verbs is a name or a search term, not another subcommand.
NONDESTRUCTIVE_VERBS = split_names("""
    add attach build can-i cat check checkout clone commit cp create deploy describe diff doc docs download edit explain
    find generate get grep help history i info init inspect install keys lint list log logs ls make new open plan pull
    push put query read require restart scan search send set show start status stop switch test top up upload view why
""")
# In these programs, some of the verbs above name a service or a resource type.
_NOUNS_BY_PROGRAM = {
    "aws": ("logs", "deploy"),
    "gcloud": ("logs", "keys", "deploy"),
    "az": ("search", "keys"),
}
# Deleting one of these loses nothing that cannot be rebuilt or set again.
_DISPOSABLE_NOUNS = split_names("alias cache caches completion config extension hook hooks label plugin plugins unused")
_PACKAGE_MANAGERS = split_names("""
    apk apt apt-get aptitude asdf brew bun bundle cargo choco composer conda dnf dotnet flatpak gem go mamba micromamba
    mise npm nvm pacman pdm pip pipenv pipx pixi pkg pnpm poetry port pre-commit pyenv rbenv rustup rye snap uv yarn yum
    zypper
""")
_PACKAGE_REMOVAL_VERBS = split_names("del erase prune purge remove rm uninstall")
_MIRRORING_OPTIONS = split_names("""
    del delete delete-after delete-before delete-delay delete-destination delete-during delete-excluded delete-removed
    delete-unmatched-destination-objects
""")
_DESTRUCTIVE_OPTIONS = _MIRRORING_OPTIONS | split_names("""
    accept-data-loss delete-all delete-data destroy drop erase force-reset prune purge remove-all-storage remove-files
    remove-source-files truncate wipe wipe-data zap zap-all
""")
_EFFECT_BY_PROGRAMS = {
    "rsync svn hg": Effect.DELETES_FILES,
    "docker podman nerdctl docker-compose podman-compose buildah crictl lxc incus": Effect.DELETES_CONTAINERS,
    "kubectl oc helm minikube kind k3d eksctl kops terraform tofu terragrunt pulumi vagrant cdk sam serverless sls "
    "aws gcloud az doctl hcloud heroku fly flyctl openstack virsh": Effect.DESTROYS_RESOURCES,
    "gh glab gsutil rclone s3cmd mc": Effect.DELETES_REMOTE_DATA,
    "zfs zpool btrfs diskutil sgdisk": Effect.WRITES_DEVICE,
    "rails rake artisan prisma mongorestore mongoimport etcdctl bq": Effect.DELETES_DATA,
}


def infer_effect(program: str, command: SimpleCommand) -> str | None:
    """Return the `Effect` that the names in `command` indicate, worded for the kind of program that `program` is."""
    options = _list_enabled_options(command)
    is_sync = any(word in ("rsync", "sync", "mirror") for word in (program, *command.argument_texts))
    if is_sync and not _MIRRORING_OPTIONS.isdisjoint(options):
        return Effect.MIRRORS
    is_destructive = (
        not _DESTRUCTIVE_OPTIONS.isdisjoint(options)
        or _is_destructive_phrase(_split_tokens(os.path.splitext(program)[0]), set())
        or _has_destructive_subcommand(program, command)
    )
    if not is_destructive:
        return None
    effects = (effect for programs, effect in _EFFECT_BY_PROGRAMS.items() if program in programs.split())
    return next(effects, Effect.INFERRED_DELETION)


def _list_enabled_options(command: SimpleCommand) -> set[str]:
    options = (argument.partition("=") for argument in command.argument_texts if argument.startswith("-"))
    return {name.lstrip("-") for name, _, value in options if value.lower() != "false"}


def _split_tokens(name: str) -> list[str]:
    """Split `delete-bucket`, `db:drop` or `eraseDisk` into lowercase words."""
    return (
        name.lower().split() if name.isalpha() and name.islower() else re.findall("[a-z0-9]+", _break_camel_case(name))
    )


def _break_camel_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _has_destructive_subcommand(program: str, command: SimpleCommand) -> bool:
    preceding_tokens: set[str] = set()
    for name, may_be_option_value in _list_subcommand_candidates(command):
        tokens = _split_tokens(name)
        if not tokens or (may_be_option_value and len(tokens) > 1 and ":" not in name):
            continue
        if not NONDESTRUCTIVE_VERBS.isdisjoint((name, tokens[0])) and not may_be_option_value:
            if name not in _NOUNS_BY_PROGRAM.get(program, ()):
                return False
        elif program.rstrip("0123456789.") in _PACKAGE_MANAGERS and name in _PACKAGE_REMOVAL_VERBS:
            return False  # a package can be installed again
        elif _is_destructive_phrase(tokens, preceding_tokens):
            return True
        preceding_tokens.update(() if may_be_option_value else tokens)
    return False


def _list_subcommand_candidates(command: SimpleCommand) -> list[tuple[str, bool]]:
    """Return the leading operands that are not paths or text, each with whether it directly follows an option."""
    candidates = []
    for previous, argument in zip(["", *command.argument_texts], command.argument_texts, strict=False):
        is_path = "/" in argument or ("." in argument and not argument.startswith("ecto."))
        if argument[:1].isalpha() and not is_path and " " not in argument and "=" not in argument:
            candidates.append((argument, previous.startswith("-") and previous != "--" and "=" not in previous))
    return candidates[:_MAX_SUBCOMMAND_DEPTH]


def _is_destructive_phrase(tokens: list[str], preceding_tokens: set[str]) -> bool:
    context = preceding_tokens.union(tokens)
    if not _DISPOSABLE_NOUNS.isdisjoint(context) and _DATA_NOUNS.isdisjoint(context):
        return False
    return (
        not _DESTRUCTIVE_VERBS.isdisjoint(tokens)
        or (not _AMBIGUOUS_VERBS.isdisjoint(tokens) and not _DATA_NOUNS.isdisjoint(context))
        or (not {"down", "refresh"}.isdisjoint(tokens) and not _MIGRATION_NOUNS.isdisjoint(context))
    )
