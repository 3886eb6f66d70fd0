"""From results to the terminal, pages and other systems' files."""
