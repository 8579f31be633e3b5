from conflicts.api import proposals, tuning

ROUTERS = (proposals.router, tuning.router)
