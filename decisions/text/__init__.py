"""Languages and their default stopwords. A released migration imports this package."""
