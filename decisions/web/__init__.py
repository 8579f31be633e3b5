"""Guards, form fields and rendering that all pages and API routes share."""
