"""What particular programs destroy, where the words of the command line do not say so by themselves.

A signature is a list of terms, all of which must match. A term is a list of alternatives joined by `|`, and `!`
negates it. `-x` matches a short option, alone or in a cluster; any other word that starts with a dash matches a whole
option; `*` matches any operand; and any other word matches an operand, ignoring case. The empty signature always
matches. The first matching signature decides, and an effect of None marks the command as ordinary.
"""

from __future__ import annotations

from q.diagnosis.destructive_commands.catalog import Effect
from q.shell_integration.shell_parser import SimpleCommand

Signatures = dict[str, str | None]

# Each key lists the programs that its signatures apply to.
_SIGNATURES_BY_PROGRAMS: dict[str, Signatures] = {
    # Files
    "rm unlink shred srm wipe rimraf del del-cli premove trash-empty tmpwatch tmpreaper": {"": Effect.DELETES_FILES},
    "truncate": {"": Effect.OVERWRITES_FILE},
    "fallocate": {"-p|-c|-z|--punch-hole|--collapse-range|--zero-range": Effect.OVERWRITES_FILE},
    "find": {"-delete": Effect.DELETES_FILES},
    "fdupes jdupes": {"-d": Effect.DELETES_FILES},
    "zip": {"-d|-m|--move": Effect.DELETES_FILES},
    "7z 7za 7zz": {"d|-sdel": Effect.DELETES_FILES, "-aoa": Effect.OVERWRITES_FILE},
    "unzip": {"-o": Effect.OVERWRITES_FILE},
    "tar": {"--overwrite": Effect.OVERWRITES_FILE, "--recursive-unlink|--remove-files|--delete": Effect.DELETES_FILES},
    "sed gsed yq": {"-i|--in-place|--inplace": Effect.EDITS_IN_PLACE},
    "awk gawk": {"inplace": Effect.EDITS_IN_PLACE},
    "mogrify": {"* !-path|-format": Effect.EDITS_IN_PLACE},
    "exiftool": {"-overwrite_original": Effect.EDITS_IN_PLACE},
    "rsync": {"-n|--list-only": None},
    "rclone": {"-n": None, "sync|bisync": Effect.MIRRORS, "cleanup|move|dedupe|rmdirs": Effect.DELETES_REMOTE_DATA},
    "gsutil": {"rsync -n": None, "rsync -d": Effect.MIRRORS},
    "mc": {"mirror --remove": Effect.MIRRORS},
    "nix-collect-garbage": {"-d|--delete-old": Effect.DELETES_BACKUPS},
    "robocopy": {"/mir|/purge": Effect.MIRRORS},
    "journalctl": {"--vacuum-time|--vacuum-size|--vacuum-files": "deletes logs"},
    "history": {"-c": "deletes the shell's history"},
    "chmod chown chgrp chattr setfacl chcon": {"-R|--recursive": Effect.CHANGES_PERMISSIONS},
    # Devices
    "mkfs mke2fs mkswap mkdosfs mkntfs newfs blkdiscard nwipe pvcreate lvremove vgremove pvremove lvreduce sg_format": {
        "": Effect.WRITES_DEVICE
    },
    "wipefs": {"-n|--no-act": None, "-a|-o|--all|--offset": Effect.WRITES_DEVICE},
    "sgdisk": {"-Z|-z|-o|-d|-R|--clear|--replicate": Effect.WRITES_DEVICE},
    "fdisk sfdisk gdisk cfdisk": {"* !-l|-d|-s|-J|-F|-V|--list|--dump|--json": Effect.WRITES_DEVICE},
    "parted": {"rm|mklabel|mktable|mkpart|resizepart": Effect.WRITES_DEVICE},
    "cryptsetup": {"luksformat|lukserase|erase|lukskillslot|luksremovekey": Effect.WRITES_DEVICE},
    "badblocks flashrom": {"-w|-E|--write": Effect.WRITES_DEVICE},
    "hdparm": {"--security-erase|--security-erase-enhanced|--write-sector|--trim-sector-ranges": Effect.WRITES_DEVICE},
    "mdadm": {"-C|--create|--zero-superblock": Effect.WRITES_DEVICE},
    "nvme": {"format|sanitize|write-zeroes": Effect.WRITES_DEVICE},
    "diskutil": {"partitiondisk|zerodisk|randomdisk|reformat": Effect.WRITES_DEVICE},
    "fastboot": {"flash|flashall|format|-w": Effect.WRITES_DEVICE},
    "zfs zpool": {
        "-n": None,
        "rollback|labelclear": Effect.WRITES_DEVICE,
        "create|receive|recv -f|-F": Effect.WRITES_DEVICE,
    },
    "hdfs": {"-rm|-rmr|-format|-expunge": Effect.DELETES_REMOTE_DATA},
    # Version control
    "git-clean": {"!-n": Effect.DELETES_FILES},
    "git-rm": {"!-n|--cached": Effect.DELETES_FILES},
    "git-mv": {"-f|--force": Effect.OVERWRITES_FILE},
    "git-reset": {"--hard|--merge": Effect.DISCARDS_CHANGES},
    "git-restore": {"-W|--worktree": Effect.DISCARDS_CHANGES, "!-S|--staged": Effect.DISCARDS_CHANGES},
    "git-checkout": {"-f|--force|--|--ours|--theirs|-p|--patch": Effect.DISCARDS_CHANGES, "-B": Effect.DELETES_REF},
    "git-switch": {"-f|--force|--discard-changes": Effect.DISCARDS_CHANGES, "-C|--force-create": Effect.DELETES_REF},
    "git-checkout-index git-submodule": {"-f|--force": Effect.DISCARDS_CHANGES},
    "git-read-tree": {"--reset -u": Effect.DISCARDS_CHANGES},
    "git-stash": {"drop|clear !push|save": "deletes stashed changes"},
    "git-worktree": {"remove": Effect.DELETES_FILES},
    "git-branch": {"-D|-M|-C|-f|--force": Effect.DELETES_REF},
    "git-tag": {"-d|-f|--delete|--force": Effect.DELETES_REF},
    "git-update-ref": {"": Effect.DELETES_REF},
    "git-push": {
        "-n": None,
        "-f|-d|--force|--force-with-lease|--delete|--mirror|--prune": Effect.REWRITES_REMOTE_HISTORY,
    },
    "git-filter-branch git-filter-repo git-prune bfg": {"!-n|--analyze": Effect.REWRITES_HISTORY},
    "git-rebase": {"--root|--onto|--skip": Effect.REWRITES_HISTORY},
    "git-reflog": {"expire|delete|drop": Effect.REWRITES_HISTORY},
    "git-gc": {"--prune": Effect.REWRITES_HISTORY},
    "git-lfs": {"migrate import|export": Effect.REWRITES_HISTORY, "prune": Effect.DELETES_FILES},
    "hg sl svn bzr fossil p4 jj": {
        "revert|clean|abandon|restore !help": Effect.DISCARDS_CHANGES,
        "update|up|checkout|goto -C|--clean": Effect.DISCARDS_CHANGES,
        "cleanup --remove-unversioned|--remove-ignored": Effect.DELETES_FILES,
        "strip|rollback !help": Effect.REWRITES_HISTORY,
    },
    # Data stores
    "dropdb dropuser pg_dropcluster pg_resetwal": {"": Effect.DELETES_DATA},
    "pg_restore": {"-c|--clean": Effect.OVERWRITES_DATA},
    "redis-cli valkey-cli keydb-cli": {"flushall|flushdb|del|unlink": Effect.DELETES_DATA},
    "mysqladmin mariadb-admin": {"drop": Effect.DELETES_DATA, "": None},
    "rails rake": {"db:schema:load|db:structure:load|db:seed:replant|db:migrate:redo": Effect.DELETES_DATA},
    "manage.py django-admin": {"flush": Effect.DELETES_DATA, "migrate zero": Effect.DELETES_DATA},
    "alembic flask": {"downgrade !--sql": Effect.DELETES_DATA},
    "flyway goose dbmate migrate sqitch liquibase": {"clean|reset|down|rollback|undo|revert": Effect.DELETES_DATA},
    "vault": {"secrets disable": Effect.DELETES_DATA},
    "dvc": {"gc": Effect.DELETES_DATA},
    "rabbitmqctl": {"reset|force_reset": Effect.DELETES_DATA},
    "bq": {"load|query --replace": Effect.OVERWRITES_DATA, "cp -f|--force": Effect.OVERWRITES_DATA},
    "restic borg duplicity kopia tmutil": {"forget|prune|expire|deletelocalsnapshots": Effect.DELETES_BACKUPS},
    # Containers, clusters and clouds
    "docker podman nerdctl docker-compose podman-compose": {
        "down -v|--volumes|--rmi": Effect.DELETES_CONTAINERS,
        "system|machine reset": Effect.DELETES_CONTAINERS,
        "swarm leave": Effect.DESTROYS_RESOURCES,
    },
    "kubectl oc": {"drain": Effect.DESTROYS_RESOURCES, "replace|apply --force": Effect.DESTROYS_RESOURCES},
    "kubeadm talosctl microk8s k0s": {"reset": Effect.DESTROYS_RESOURCES},
    "helm": {"repo|plugin": None},
    "terraform tofu terragrunt": {
        "plan": None,
        "apply -replace": Effect.DESTROYS_RESOURCES,
        "state push": Effect.REPLACES_CONFIGURATION,
    },
    "pulumi": {"preview": None, "down": Effect.DESTROYS_RESOURCES},
    "gh": {"repo sync --force": Effect.REWRITES_REMOTE_HISTORY},
    "conda mamba micromamba": {"env remove": Effect.DELETES_FILES, "remove --all": Effect.DELETES_FILES},
    "apt apt-get aptitude": {"purge|--purge": "deletes packages with their configuration"},
    "dpkg": {"-P|--purge": "deletes packages with their configuration"},
    # Configuration, accounts and the system
    "crontab": {"-r": "deletes the crontab", "!-l|-e|-T|-V": "replaces the crontab"},
    "iptables ip6tables ebtables": {"-F|-X|--flush|--delete-chain": Effect.REPLACES_CONFIGURATION, "": None},
    "iptables-restore ip6tables-restore": {"!-n|-t|--noflush|--test": Effect.REPLACES_CONFIGURATION},
    "nft ip ipset ufw dconf": {"flush|reset|load !cache": Effect.REPLACES_CONFIGURATION},
    "pfctl": {"-F": Effect.REPLACES_CONFIGURATION},
    "gsettings": {"reset-recursively": Effect.REPLACES_CONFIGURATION},
    "userdel deluser groupdel delgroup": {"": Effect.DELETES_ACCOUNT},
    "gpg": {"--delete-secret-key|--delete-secret-keys|--delete-secret-and-public-key": Effect.DELETES_ACCOUNT},
    "shutdown reboot poweroff halt": {"!-c": Effect.STOPS_SYSTEM},
    "systemctl": {"poweroff|reboot|halt": Effect.STOPS_SYSTEM, "": None},
    "tmux": {"": None},
}
_SIGNATURES_BY_PROGRAM = {
    program: signatures for programs, signatures in _SIGNATURES_BY_PROGRAMS.items() for program in programs.split()
}


def has_signatures(program: str) -> bool:
    return program in _SIGNATURES_BY_PROGRAM


def match_signatures(program: str, command: SimpleCommand) -> list[str | None]:
    """Return the effect of each signature of `program` that matches the arguments of `command`, in table order."""
    operands = {word.text.lower() for word in command.operand_words}
    return [
        effect
        for signature, effect in _SIGNATURES_BY_PROGRAM.get(program, {}).items()
        if all(_matches_term(term, command, operands) for term in signature.split())
    ]


def _matches_term(term: str, command: SimpleCommand, operands: set[str]) -> bool:
    alternatives = term.removeprefix("!").split("|")
    options = [alternative for alternative in alternatives if alternative.startswith("-")]
    letters = "".join(option[1] for option in options if len(option) == 2 and option != "--")
    has_operand = bool(operands) if "*" in alternatives else not operands.isdisjoint(alternatives)
    return (has_operand or command.has_argument(letters, *options)) != term.startswith("!")
