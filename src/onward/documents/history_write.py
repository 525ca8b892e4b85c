from onward.documents.history import PREAMBLE  # FORWARD

__all__ = ["PREAMBLE"]
