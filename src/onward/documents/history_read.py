from onward.documents.history import own_entries  # FORWARD

__all__ = ["own_entries"]
