"""From an LMS download and a roster to one submission per student."""
