# shellcheck shell=bash disable=SC2034
# Generated from q/cli/grammar.py by `make generate`. Each list has a | on both sides of every entry.
_q_valued='|--command|--status|--key|-m|--model|-s|--system|--format|--role|--resume|--shell|--name|'
_q_subcommands='|explain|last|reset|ask|chat|sessions|setup|shell|init|doctor|model|config|feature|role|tools|help|'
_q_pairs='|sessions list|sessions show|sessions rm|model list|model set|config get|config set|config list|config path|config clear|feature list|feature stream|feature web|feature think|feature tools|feature regexPhraseWithLLM|feature format|role list|role show|role set|role rm|tools list|tools enable|tools disable|tools remove|shell zsh|shell bash|init zsh|init bash|help pipes|help key|help models|help keys|help tools|'
