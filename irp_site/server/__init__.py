"""Running the site: processes, middleware, request limits and error pages."""
