"""The deep model's part of a reply."""
