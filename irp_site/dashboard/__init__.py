"""The pages that show decisions and conflicts together."""
