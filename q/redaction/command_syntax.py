"""The programs that take a secret without a sensitive option name, and where they take it."""

from __future__ import annotations


class CommandSyntax:
    """A plain class, because every request imports this module and a `NamedTuple` is slow to create."""

    def __init__(
        self,
        *,
        options: tuple[str, ...] = (),
        attached_options: tuple[str, ...] = (),
        credential_options: tuple[str, ...] = (),
        cookie_options: tuple[str, ...] = (),
        operand_index: int | None = None,
        required_argument: str = "",
    ) -> None:
        self.options = options  # the next argument is the secret
        self.attached_options = attached_options  # the secret follows the option in the same argument
        self.credential_options = credential_options  # the next argument is `user:secret` or `name=secret`
        self.cookie_options = cookie_options
        self.operand_index = operand_index  # among the arguments that are not options
        self.required_argument = required_argument  # a pattern that one argument must match


_PASSWORD_OPTION = CommandSyntax(options=("-p",), attached_options=("-p",))
# By the start of a program's name, or by a subcommand.
_SYNTAX_BY_COMMAND = {
    "curl": CommandSyntax(credential_options=("-u", "--user", "-U", "--proxy-user"), cookie_options=("-b", "--cookie")),
    **dict.fromkeys(("mysql", "mariadb", "7z", "unrar"), CommandSyntax(attached_options=("-p",))),
    **dict.fromkeys(("sshpass", "mongo", "cqlsh"), _PASSWORD_OPTION),
    **{
        f"{program} login": _PASSWORD_OPTION for program in ("docker", "podman", "az", "oc", "cf", "registry", "skopeo")
    },
    **dict.fromkeys(("sqlcmd", "bcp", "zip", "unzip", "ipmitool", "mosquitto_"), CommandSyntax(options=("-P",))),
    **dict.fromkeys(("redis-", "valkey-"), CommandSyntax(options=("-a",))),
    **dict.fromkeys(("smbclient", "rpcclient"), CommandSyntax(credential_options=("-U",))),
    "secret set": CommandSyntax(options=("--value", "--body", "-b")),
    "put-parameter": CommandSyntax(options=("--value",), required_argument="SecureString"),
    **dict.fromkeys(("add_user", "change_password", "wpa_passphrase", "net user"), CommandSyntax(operand_index=1)),
    **dict.fromkeys(("vault login", "operator unseal", "ConvertTo-SecureString"), CommandSyntax(operand_index=0)),
    **dict.fromkeys(("nuget push", "choco push"), CommandSyntax(options=("-k",))),
    "security import": CommandSyntax(options=("-P",)),
    **dict.fromkeys(("unlock-keychain", "create-keychain"), CommandSyntax(options=("-p",))),
    **dict.fromkeys(("add-generic-password", "add-internet-password"), CommandSyntax(options=("-w",))),
    "cloudflared service install": CommandSyntax(operand_index=0),
    "lftp": CommandSyntax(credential_options=("-u",)),
    "ldap": CommandSyntax(options=("-w",)),
    "ssh-keygen": CommandSyntax(options=("-N", "-P")),
    "snmp": CommandSyntax(options=("-c", "-A", "-X")),
    "create secret": CommandSyntax(credential_options=("--from-literal",)),
    "htpasswd": CommandSyntax(operand_index=-1, required_argument="-[A-Za-z]*b"),
    "mc alias set": CommandSyntax(operand_index=3),
}
_COMMAND_WORDS = [(command, command.split()[0], command.split()[1:]) for command in _SYNTAX_BY_COMMAND]


def find_commands(text: str) -> dict[str, CommandSyntax]:
    """Return the syntax of each command whose words all occur in `text`."""
    return {
        command: _SYNTAX_BY_COMMAND[command]
        for command, first_word, other_words in _COMMAND_WORDS
        if first_word in text and all(map(text.__contains__, other_words))
    }
