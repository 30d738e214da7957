"""Subcommands of well-known tools whose help is slow, may not be run, or is not printed with an error."""

from __future__ import annotations

_CONDA = "activate clean config create deactivate env info init install list remove run search update"
# The lists need not be complete: the program's documentation is read when they have no close match.
_NAMES_BY_COMMAND = {
    "apt": "autoremove full-upgrade install list purge reinstall remove search show update upgrade",
    "apt-get": "autoremove clean dist-upgrade download install purge remove source update upgrade",
    "apk": "add del fix info list search update upgrade",
    "aws": "--bucket --debug --dryrun --endpoint-url --exclude --filters --include --instance-ids --no-cli-pager "
    "--no-paginate --output --profile --query --recursive --region",
    "brew": "cleanup doctor info install link list outdated reinstall search services tap uninstall update upgrade",
    "bundle": "add exec info init install list outdated remove update",
    "cargo": "add bench build check clean clippy doc fmt info init install new publish remove run search test tree "
    "uninstall update",
    "composer": "dump-autoload init install outdated remove require search show update",
    **dict.fromkeys(("conda", "mamba", "micromamba"), _CONDA),
    **dict.fromkeys(("conda env", "mamba env", "micromamba env"), "create export list remove update"),
    **dict.fromkeys(("dnf", "yum"), "autoremove info install list provides reinstall remove search update upgrade"),
    "docker": "build builder buildx commit compose container context cp create exec image images info inspect kill "
    "load login logout logs network ps pull push restart rm rmi run save start stats stop system tag top version "
    "volume",
    "docker compose": "build config down exec images logs ls ps pull push restart rm run start stop top up",
    "docker container": "create exec inspect kill list logs ls prune restart rm run start stop",
    "docker image": "build history inspect list ls prune pull push rm tag",
    "docker network": "connect create disconnect inspect list ls prune rm",
    "docker volume": "create inspect list ls prune rm",
    "gem": "build cleanup info install list outdated search uninstall update",
    "gh": "alias api auth browse config extension gist issue label pr release repo run search secret status workflow",
    "gh issue": "close comment create edit list reopen status view",
    "gh pr": "checkout checks close comment create diff edit list merge ready reopen review status view",
    "gh repo": "clone create edit fork list rename sync view",
    "git remote": "add get-url prune remove rename set-url show update",
    "git stash": "apply branch clear drop list pop push save show",
    "go": "bug build clean doc env fix fmt generate get install list mod run test tool version vet work",
    "go mod": "download edit graph init tidy vendor verify why",
    "go work": "edit init sync use vendor",
    "helm": "create dependency get history install lint list package pull repo rollback search show status template "
    "uninstall upgrade",
    "helm repo": "add index list remove update",
    "hg": "add annotate branch clone commit diff init log merge pull push remove rename revert status update",
    "kubectl": "annotate apply auth config cp create delete describe diff drain edit exec explain expose get label "
    "logs patch port-forward replace rollout run scale set top version wait",
    "kubectl config": "current-context get-clusters get-contexts set-cluster set-context use-context view",
    "kubectl create": "clusterrole clusterrolebinding configmap cronjob deployment ingress job namespace role "
    "rolebinding secret service serviceaccount token",
    "kubectl rollout": "history pause restart resume status undo",
    "npm": "audit cache ci config dedupe exec fund init install link list outdated pack prune publish run search start "
    "test uninstall update version view",
    **dict.fromkeys(
        ("pip", "pip3"), "cache check config download freeze index inspect install list show uninstall wheel"
    ),
    "pipx": "inject install list reinstall run uninstall upgrade",
    "pnpm": "add audit create dlx exec import init install link list outdated publish remove run start store test "
    "update why",
    "poetry": "add build check config env export init install lock new publish remove run search show update version",
    "poetry env": "activate info list remove use",
    "snap": "find info install list refresh remove",
    "terraform": "apply console destroy fmt get import init output plan providers refresh show state test validate "
    "version workspace",
    "uv": "add build cache export init lock pip publish python remove run self sync tool tree venv version",
    "yarn": "add audit cache config create global info init install link list outdated publish remove run upgrade "
    "version why workspace",
}
# Verbs with one meaning. A tool that rejects one gets the first of the group that it has.
_VERB_GROUPS = (
    "install add require get",
    "remove uninstall rm delete del erase",
    "list ls",
    "update upgrade refresh",
    "search find",
    "show info view inspect describe",
    "rename mv move",
    "create new add",
    "logs log",
)
# Translations that differ from the groups, or that change more than the verb.
_TRANSLATIONS = {
    **dict.fromkeys(("pip", "pip3", "uv pip"), "update=install --upgrade,upgrade=install --upgrade"),
    **dict.fromkeys(("docker", "podman"), "list=ps,ls=ps,show=inspect,describe=inspect,view=inspect"),
    **dict.fromkeys(("kubectl", "oc"), "list=get,ls=get,show=describe,inspect=describe"),
    **dict.fromkeys(("yarn", "pnpm"), "ci=install --frozen-lockfile"),
    "cargo": "create=new,upgrade=update,get=add,compile=build,format=fmt,lint=clippy",
    "git": "remove=rm,delete=rm,rename=mv,move=mv,update=,new=,create=,list=,ls=,info=,search=grep,find=,get=,install=",
    "git stash": "add=push,create=,remove=drop,delete=drop,rm=drop",
    "git worktree": "create=add,new=add",
    "go": "add=get,init=mod init,tidy=mod tidy,format=fmt,update=get -u,upgrade=get -u",
    "helm": "add=,update=upgrade",
    "hg": "fetch=pull,switch=update",
    "npm": "create=,new=init",
    "systemctl": "list=list-units,ls=list-units,info=status",
    "terraform": "format=fmt,install=init,list=state list",
    "tmux": "list=list-sessions",
    "uv": "install=add,uninstall=remove,list=pip list,freeze=pip freeze,create=init,new=init,update=,upgrade=",
}


def get_known_names(command_path: list[str]) -> set[str]:
    """Return the subcommands and options that the table lists for `command_path`."""
    return set(_NAMES_BY_COMMAND.get(" ".join(command_path), "").split())


def get_translation(command_path: list[str], verb: str) -> str | None:
    """Return what `command_path` calls `verb`, "" if it has no equivalent, or None if the table does not say."""
    entries = (entry.partition("=") for entry in _TRANSLATIONS.get(" ".join(command_path), "").split(","))
    return next((translation for name, _, translation in entries if name == verb), None)


def list_synonyms(verb: str) -> list[str]:
    return [synonym for group in map(str.split, _VERB_GROUPS) if verb in group for synonym in group if synonym != verb]
