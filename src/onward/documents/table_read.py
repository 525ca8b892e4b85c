from onward.documents.table import read_continuity  # FORWARD

__all__ = ["read_continuity"]
