from decisions.api import projects, reading

ROUTERS = (projects.router, reading.router)
