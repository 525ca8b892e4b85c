from onward.site.drift import drifted_sources  # FORWARD

__all__ = ["drifted_sources"]
