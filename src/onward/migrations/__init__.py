"""Opening what earlier releases stored. No other code knows an old format."""
