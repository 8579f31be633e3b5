from decisions.api import documents, projects, reading

ROUTERS = (projects.router, reading.router, documents.router)
