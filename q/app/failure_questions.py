"""Decides whether a question plainly asks about a failure in the user's terminal.

A false positive sends terminal output to a provider, so the rule is strict. A question qualifies if it refers
explicitly to the failure ("this error", "the last command"), or if it has a failure cue and no word that could name
another topic.
"""

from __future__ import annotations

import re
from collections.abc import Collection

_MAX_WORD_COUNT = 30
_ERROR_NOUN = (
    r"(?:errors?|failures?|crash|traceback|stack ?trace|backtrace|exception|segfault|panic|exit (?:code|status))"
)
_FAILURE_VERB = (
    r"(?:fail(?:s|ed|ing)?|crash(?:es|ed|ing)?|breaking|broken?|error(?:s|ed|ing)?|die[sd]?|dying|aborted|blo?ew up"
    r"|blow(?:ing)? up|segfault(?:ed|ing)?|choked?|bomb(?:ed)?|bail(?:ed)?|exited|rejected|denied|killed|refused"
    r"|complain(?:s|ed|ing)?|yelling|unhappy|barf(?:ed)?|fall over|fell over|panic(?:ked)?|timed out|refusing"
    r"|mistyped?|stopped|hung|hanging|threw|missing)"
)
# These also name a task, as in "stop the container", so they are a cue only after "why".
_AMBIGUOUS_VERB = r"(?:stop|exit|abort|breaks?|rejects?|refuses?|hangs?|time out|red)"
_REPAIR_VERB = (
    r"(?:fix|debug|diagnose|troubleshoot|resolve|repair|solve|correct|recover|get (?:past|around|rid)"
    r"|(?:make|get) (?:it|that|this|the [a-z]+) (?:to )?(?:work|pass|compile|build|run|succeed)[a-z]*)"
)
_FAILURE_CUE = (
    rf"\b(?:why\b.*\b(?<!to ){_AMBIGUOUS_VERB}|^why does not i \w+|this warning"
    rf"|{_FAILURE_VERB}|{_ERROR_NOUN}|wrong|happen(?:ed|ing)?|problem|issue|mess(?:ed)? up|screw(?:ed)? up"
    r"|(?:fix|debug|diagnose|troubleshoot|resolve|repair)\b|correct(?:ed)? (?:my |that |the )?(?:last "
    r"|version of that )?command|not found|no such|typo"
    r"|caused? (?:of )?(?:it|that|this)|(?:getting|seeing) (?:this|that)|should have work\w+|so (?:that )?it works"
    r"|(?:why|what) (?:is|does|did) it (?:say|saying|mean by|want)|not (?:it )?(?:find|like)|wtf|(?:output"
    r"|message) above"
    r"|not\b.*\b(?:work|run|build|compil|start|install|pass|succeed|go through|finish)\w*"
    r"|(?:make|get) (?:it|that|this|the \w+) (?:to )?(?:work|pass|compile|build|run|succeed)\w*|stop(?:ped)? working)\b"
)
# The question is general or hypothetical, or contains the error itself.
_EXCLUSION = (
    r"\b(?:would|if|whenever|usually|typically|sometimes|in general|ever|examples?|difference"
    rf"|(?<!got )(?<!threw )an? {_ERROR_NOUN}"
    r"|(?:will|might|could|can|should) (?:it|that|this) (?:\w+ )?(?:fail|break|crash|error|happen))\b"
    r"|^(?:write|create|generate|draft|add|list)\b|\byour?\b.*\b(?:said|gave|wrote|suggested|answer)"
)
# Unless it asks for a repair, such a question is about a task: "how do I show the stack trace".
_TASK_FORM = (
    r"\bhow (?:to|(?:do|can|could|should|does) (?:i|we|you|one))\b|\b(?:way|command|flag|option) (?:to|for)\b"
    r"|^(?:and )?(?:can i |please )?(?:(?:show|get|give)(?! me (?:why|what|the (?:fix|correct)))"
    r"|log|print|find(?! out)|make|run|see|return|throw|stop|exit|abort|read)\b"
)
# After a noun, "that" starts a clause instead: "lines that contain error".
_DEMONSTRATIVE_THAT = (
    r"(?:^|\b(?:is|was|does|did|about|of|with|by|for|from|to|why|what|explain|fix|debug|understand|diagnose|resolve"
    r"|decode|read|solve|get|got|getting|seeing|cause[sd]?|causing|at|through|past|out) )that"
)
_EXPLICIT_REFERENCE = (
    rf"(?:\b(?:this|these|those|last|previous|above)|{_DEMONSTRATIVE_THAT}) (?:\w+ )?{_ERROR_NOUN}\b(?! (?:hand"
    r"|type|class|page|rate|in ))"
    rf"|\b{_ERROR_NOUN} (?:messages? |output )?(?:above|i just (?:got|saw|hit))\b"
    rf"|\b(?:last|previous) command\b.*\b(?:{_FAILURE_VERB}|wrong|not work)|\bwrong with (?:the|my) (?:last"
    r"|previous) command"
    rf"|\bjust {_FAILURE_VERB}\b|\b{_FAILURE_VERB} just now\b|\b(?:i|it) just (?:ran|typed|reported|printed)\b"
    rf"|^why (?:did|has) (?:it|that|this)(?: command)? (?:just )?(?:{_FAILURE_VERB}|{_AMBIGUOUS_VERB}|not work)\b"
)
_FUNCTION_WORDS = """
    a about above after again all am an and any anything are as at be been but by can cannot come could did do does
    doing done even exactly first for from get gets getting give go goes going gone got had has have having here how
    huh i in into is it its just keep keeps last me mean means meaning my no not now of off oh ok okay on one out over
    please previous really right so still that the them then there these this those through time to ugh up us was we
    well went were what whats where which who why with wtf hell heck earth hmm hey damn you actual actually around
    away past pls plz wat something made gives before luck such taht tht same take like so end by need should supposed
    want try next instead way simple simply plain english terms words briefly short quick
    """
_REQUEST_WORDS = """
    explain tell help understand figure look see read decode interpret summarize summarise show walk suggest find know
    idea ideas clue thoughts cause caused causes causing reason root make sense solve recover say says saying seeing
    throw throws threw throwing hit return returned ran typed miss missed missing corrected correct stop stopped
    rewrite translate fix debug diagnose troubleshoot resolve repair happen happened happening wrong problem issue
    mess messed screw screwed work works worked working pass passing succeed finish start starting blow blew fall fell
    timed
    """
_SUBJECT_WORDS = """
    command commands output message messages log text line step thing stuff code status exit non zero nonzero stack
    trace terminal shell script program build building test tests suite install installing installation compile
    compiling compilation compiler linker lint linter deploy deployment push pull merge rebase commit migration run
    running job task request download update upgrade container server permission flag flags option options argument
    arguments module file package dependency typo warning warnings syntax connection found invalid process fatal
    version directory
    """
_NEUTRAL_WORDS = frozenset((_FUNCTION_WORDS + _REQUEST_WORDS + _SUBJECT_WORDS).split())
# Without one of these, a question such as "how to fix errors" is about no particular failure.
_DEFINITE_REFERENCE = (
    r"\b(?:it|that|this|these|those|the|my|here|there|above|just|did|went|happened|failed|broke|crashed|still|same)\b"
    r"|^why (?:permission|command|does not i)|^got\b"
    r"|^(?:\w+ )?(?:what is (?:wrong|broken|failing)|what am i (?:doing wrong|missing)|fix|why is \w+ (?:not|\w+ing))\b"
)
# Programs whose names are also English words that these questions contain, as in "make it work" and "this time".
AMBIGUOUS_PROGRAMS = frozenset(("make", "test", "time", "which"))
_PROGRAM_MENTION = (
    # A subject or an object that takes no object itself: "why did make fail", "what is wrong with make".
    r"\b(?:(?:did|does|is|was|has)(?: not)?|with|from|in|about|ran|running|fix|debug) (make|test|time|which)\b"
    r"(?! (?:an?|it|me|my|one|out|sense|that|the|them|these|this|those)\b)"
    # "make failed, why", "the make error". After a determiner, "test" and "time" are ordinary nouns.
    rf"|(?:^|\b(?:why|and|but) )(make|test|time) (?:{_FAILURE_VERB}|{_ERROR_NOUN}|did|does|is|just|keeps)\b"
    rf"|\b(?:the|my) (make)\b|\b(make) (?:{_FAILURE_VERB}|{_ERROR_NOUN})\b|\b(make|test|time) command\b"
)


def is_failure_question(question: str, command_words: Collection[str] = ()) -> bool:
    """`command_words` are the words of the failed commands, so that `why did terraform fail` names no other topic."""
    if not has_failure_cue(question) or re.search(r"[:`\"]\s*\S", question):  # the latter quotes its own subject
        return False
    text = _normalize_question(question)
    words = text.split()
    if len(words) > _MAX_WORD_COUNT or re.search(_EXCLUSION, text):
        return False
    if re.search(_TASK_FORM, text) and not re.search(rf"\b(?:{_REPAIR_VERB}|why)\b|^\w+ failed", text):
        return False
    if re.search(_EXPLICIT_REFERENCE, text):
        return True
    known_word = re.compile(f"{_FAILURE_VERB}|{_AMBIGUOUS_VERB}|{_ERROR_NOUN}")
    has_other_topic = any(
        word not in _NEUTRAL_WORDS and word not in command_words and not known_word.fullmatch(word) for word in words
    )
    specific_words = (set(words) - _NEUTRAL_WORDS) | find_ambiguous_programs(question)
    names_failed_command = any(word in command_words for word in specific_words)
    return not has_other_topic and (names_failed_command or re.search(_DEFINITE_REFERENCE, text) is not None)


def has_failure_cue(question: str) -> bool:
    """A necessary condition for `is_failure_question`, which spares other questions from reading the history."""
    return len(question) <= 20 * _MAX_WORD_COUNT and re.search(_FAILURE_CUE, _normalize_question(question)) is not None


def find_ambiguous_programs(question: str) -> set[str]:
    """Return the AMBIGUOUS_PROGRAMS that the grammar of `question` shows to be programs."""
    return {"".join(groups) for groups in re.findall(_PROGRAM_MENTION, _normalize_question(question))}


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _normalize_question(question: str) -> str:
    text = question.lower().replace("’", "'")
    text = re.sub(r"\b(?:won'?t|can'?t|couldn'?t)\b", "does not", text)
    text = re.sub(r"\b(did|does|do|is|was|are|has)n'?t\b", r"\1 not", text)
    text = re.sub(r"'s\b|(?<=\bwhat)s\b", " is", text)
    return " ".join(split_words(re.sub(r"'(?:m|re|ve)\b", "", text.replace("'d", " did"))))
