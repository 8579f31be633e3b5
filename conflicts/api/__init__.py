from conflicts.api import inbox, proposals, sweeps, tuning

ROUTERS = (proposals.router, inbox.router, sweeps.router, tuning.router)
