"""What pages say about the methods, and about turning `meaning` on."""

from typing import Any

from conflicts.methods import method_for
from decisions.installed import models_fault, models_installed, models_on_their_way
from decisions.models import Project
from decisions.pretrained.catalogue import has_runtime

METHODS = {
    "meaning": "Meaning: also read other wordings",
    "ranked": "Ranked: warn when a rule finds a reason",
    "keyword": "Keyword: warn on any shared word",
}


def method_context(project: Project) -> dict[str, Any]:
    installed, fault = models_installed(), models_fault()
    return {
        "models_installed": installed,
        "models_fault": fault,
        "lacks_runtime": not installed and not has_runtime(),
        "models_on_their_way": (not installed or bool(fault)) and models_on_their_way(),
        "falls_back": method_for(project).name != project.check_method,
        "offers_meaning": installed and not fault and project.check_method == "ranked",
    }
