"""Detects a command line at the end of a question, so that `q how do I use curl --json` keeps its last word."""

from __future__ import annotations

import os
import re
import shutil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment

_MAX_COMMAND_WORDS = 24
_MAX_BARE_OPERANDS = 4  # `gh run view build`; a longer run of plain words is a sentence


def _parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The next two sets name programs that are recognized even if they are not installed.
_PROGRAMS_WITH_SUBCOMMANDS = _parse_word_set("""
    ansible-galaxy apk apt argocd aws az bazel brew bun bundle cargo cdk composer conda consul deno dnf docker
    docker-compose doctl dotnet dvc expo firebase flatpak flutter fly flyctl gcloud gem gh git glab go gradle hatch
    helm heroku hg ip jj jupyter kubectl lerna mamba micromamba minikube mise mvn netlify ng nix nomad npm npx nx oc
    ollama op pdm pip pip3 pipenv pipx pixi pnpm podman poetry prisma pulumi rails rclone restic rustup sf snap snyk
    stripe supabase svn systemctl tailscale terraform tofu trivy turbo uv vault vercel wrangler yarn
""")
_OTHER_PROGRAMS = _parse_word_set("""
    ansible ansible-playbook borg cloc cmake curl eslint exiftool fd ffmpeg ffprobe findmnt http httpie hyperfine
    iperf3 jest journalctl jq llm lsblk lscpu lshw mocha mongosh mtr mypy mysql nmap node playwright psql pylint
    pyright pytest python python3 redis-cli rg ripgrep rsync ruff semgrep shellcheck smartctl speedtest sqlite3 tsc
    vite vitest webpack wget xh yq yt-dlp
""")

# A plain word after one of these names a topic, as in `python decorators`, and is not a subcommand.
_LANGUAGES = _parse_word_set("awk bash java lua node perl php python python3 ruby sh zsh")

# Programs that are also everyday words. One counts as a program only after an introducing word or before an option.
_AMBIGUOUS_PROGRAMS = _parse_word_set("""
    apt banner base bridge bundle cal calendar cancel cat clear code column compare compose convert cut date dig dir
    display dot echo edit editor eject expand expect factor false file find finger fish fly fold free go groups hatch
    head hello help history host id identify import info install join kill last less link locate login look mail make
    man more mount nice open pass paste patch ping play poetry print rails rename reset route say screen script
    see service shell size sleep snap sort split stream strings strip sum sync tail tee test time timeout top touch
    tree true users vault view w wait wall watch which who write yarn yes zip
""")

# Words that introduce a command line, as in `use make`, `does go test` and `explain sort`.
_INTRODUCING_WORDS = _parse_word_set(
    "about call calling does explain is of ran run running sudo use used using versus vs vs. what's with"
)

# Words that continue a sentence, and so cannot be a program or its operand.
_SENTENCE_WORDS = _parse_word_set("""
    a about an and are as at be but by can did do does for from has have how i if in into is it me mean means my not
    of on or please should than that the these this to versus vs was what when where why will with without work works
    you your
""")

_OPTION_SUBJECT_WORDS = (
    _SENTENCE_WORDS - {"a", "an", "how", "my", "please", "the", "these", "this", "what", "why"}
) | {*("argument", "flag", "flags", "option", "options", "switch", "vs.")}


def is_program(word: str, env: Environment) -> bool:
    """Return True if `word` names a well-known or installed program, or is the path of an executable."""
    if word in _PROGRAMS_WITH_SUBCOMMANDS or word in _OTHER_PROGRAMS:
        return True
    return shutil.which(os.path.join(env.cwd, word) if "/" in word else word, path=env.search_path) is not None


def ends_with_command_line(words: list[str], env: Environment) -> bool:
    """Return True if `words` end with a program's name, followed only by its subcommands, options and operands."""
    for index in reversed(range(max(len(words) - _MAX_COMMAND_WORDS, 0), len(words))):
        word, previous_word = words[index], words[index - 1].lower() if index else ""
        if word.endswith(("?", "!")) or word.lower() in _SENTENCE_WORDS:
            return False
        if _is_invocation(word, words[index + 1 :], previous_word) and is_program(word, env):
            return True
    return False


def follows_option_in_sentence(word: str) -> bool:
    """Return True if `word` shows that the option before it is the subject, as in `explain -n in echo`."""
    return word.lower().rstrip("?") in _OPTION_SUBJECT_WORDS


def _is_invocation(name: str, argument_words: list[str], previous_word: str) -> bool:
    """Return True if `name` and `argument_words` read as a command line, given that `name` is a program."""
    is_introduced = previous_word in _INTRODUCING_WORDS
    has_option = any(word.startswith("-") for word in argument_words)
    takes_subcommands = name in _PROGRAMS_WITH_SUBCOMMANDS
    starts_with_subcommand = takes_subcommands and bool(argument_words) and not previous_word
    if name in _AMBIGUOUS_PROGRAMS and not (is_introduced or has_option or starts_with_subcommand):
        return False
    operand_count = _count_bare_operands(argument_words)
    if operand_count > _MAX_BARE_OPERANDS:
        return False
    if not operand_count or has_option or takes_subcommands:
        return True
    return name not in _LANGUAGES and (is_introduced or not previous_word)


def _count_bare_operands(argument_words: list[str]) -> int:
    """Count the plain words that are not an option's value. Paths, URLs and the like cannot be part of a sentence."""
    return sum(
        bool(re.fullmatch(r"[^\W\d][\w ,'-]*\.?", word)) and not previous_word.startswith("-")
        for previous_word, word in zip(["", *argument_words], argument_words, strict=False)
    )
