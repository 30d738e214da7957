"""Recognizes the names of files and directories that usually hold secrets."""

import re

SECRET_DIRECTORIES = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store", ".secrets"})
_SECRET_NAMES = SECRET_DIRECTORIES | {
    *(".netrc", "_netrc", ".npmrc", ".yarnrc.yml", ".pypirc", ".pgpass", ".my.cnf", ".mylogin.cnf", ".htpasswd"),
    *(".git-credentials", ".dockercfg", ".s3cfg", ".boto", ".vault-token", ".vault_pass", ".terraformrc", ".secret"),
    *(".authinfo", ".dev.vars", ".flaskenv", "auth.json", "kubeconfig", "token.json", ".credentials"),
}
_SECRET_PREFIXES = (".env", "id_", "ssh_host_", "credential", ".credential", "secret", ".secret", "client_", "service")
_SECRET_SUFFIXES = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".keytab", ".kdbx", ".ovpn"),
    *(".tfvars", ".tfvars.json", ".tfstate", "_rsa", "_dsa", "_ecdsa", "_ed25519"),
)
_SECRET_PREFIX_PATTERN = (
    r"\.env(?:rc)?(?:[._-].*)?|id_(?:rsa|dsa|ecdsa|ed25519).*|ssh_host_.*_key|credentials|secrets?"
    r"|(?:\.?credentials?|\.?secrets?|client_secret|service[-_]?account)(?:[._-].*)?\.(?:json|ya?ml|toml|ini|txt|csv|xml)"
)
_PUBLIC_SUFFIXES = (".pub", ".example", ".sample", ".template", ".dist")
_BACKUP_SUFFIXES = ("~", ".bak", ".old", ".orig", ".backup")


def is_secret_name(name: str) -> bool:
    """Return True if a file or directory called `name` usually holds secrets. `.env.example` does not."""
    name = name.lower()
    while name.endswith(_BACKUP_SUFFIXES):
        name = name.rstrip("~") if name.endswith("~") else name.rpartition(".")[0]
    if name in _SECRET_NAMES or name.endswith(_SECRET_SUFFIXES):
        return True
    # The prefix test spares most names the regex, which matters in a search of many files.
    return (
        name.startswith(_SECRET_PREFIXES)
        and not name.endswith(_PUBLIC_SUFFIXES)
        and re.fullmatch(_SECRET_PREFIX_PATTERN, name, re.DOTALL) is not None
    )
