"""The story of a session or a weekend, as one self-contained HTML file."""
