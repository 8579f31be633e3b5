from conflicts.api import inbox, proposals, tuning

ROUTERS = (proposals.router, inbox.router, tuning.router)
