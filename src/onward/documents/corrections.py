from onward.documents.update import follow_inbox, renew_rows  # FORWARD

__all__ = ["follow_inbox", "renew_rows"]
