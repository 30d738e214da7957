"""q: an assistant that lives in zsh and bash."""

__version__ = "0.3.0"
