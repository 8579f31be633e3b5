"""Ways for other tools to reach the site: MCP and recipes."""
