import pytest

from tests.tuning.test_tuning import judged


@pytest.fixture
def history(api):
    api.configure(check_method="keyword", window_size=1)
    return [
        judged(api, "API errors are JSON", "API docs are public", "false_positive", "Platform"),
        judged(api, "API keys rotate", "API status page", "false_positive", "Platform"),
        judged(api, "Backups run daily", "Backups run weekly", "confirmed", "Platform"),
        judged(api, "API is free", "Charge for the API", "confirmed", "Pricing"),
    ]


@pytest.fixture
def third_dismissal(api, history):
    return judged(api, "API tokens expire", "API changelog", "false_positive", "Platform")
