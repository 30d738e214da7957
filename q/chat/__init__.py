"""The interactive front end, and the display of saved sessions."""
