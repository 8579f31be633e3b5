"""The one error that callers of the models have to handle."""


class ModelsUnavailable(Exception):
    """The models gave no answer. The text is a clause for users, such as "the models are busy."."""
