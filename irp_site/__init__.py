"""The site: settings, URLs, the server, and the pages that join the two apps."""
