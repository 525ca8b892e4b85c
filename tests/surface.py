from tests.samples import place_sample  # noqa: F401  # FORWARD
