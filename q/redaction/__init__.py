"""Secret redaction: by value where q knows the secret, and otherwise by format, structure and name."""

from q.redaction.redactor import Redactor

__all__ = ["Redactor"]
