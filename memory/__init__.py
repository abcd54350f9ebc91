"""What Clarion remembers, and how it finds it again."""
